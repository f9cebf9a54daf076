/* Finds names among 5,000 kernels: short ones in made-up PTX, then the long ones of cuSPARSE.
 *
 * A round asks for each kernel once, in a scattered order, so the index comes from outside the
 * nearer caches. "100 in turn" goes round a few. A loose spelling is one that has to be compared as
 * C++; here it is the signature with "::" in front. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SM = 90,
    SHORT_KERNELS = 5000,
    SHORT_VARIABLES = 100,
    MOST = 16384, /* kernels or variables; more are left out */
    MOST_PARAM_BYTES = 32768,
    FEW = 100,
    SCATTER = 100003 /* a prime above MOST */
};

typedef enum spelling { SYMBOL, SIGNATURE, LOOSE, SPELLINGS } spelling;

typedef struct question {
    char *names[SPELLINGS];
    size_t kernel; /* among those of the subject */
    cw_match place;
    cw_value *args;
    size_t arg_count;
} question;

typedef struct variable {
    char *name;
    const char *symbol;
} variable;

/* Some code, and the questions to ask about it. */
typedef struct subject {
    const char *title;
    const char *path; /* or else `text` */
    char *text;
    cw_context *context;
    cw_image *image;
    cw_module *module;
    cw_match places[MOST]; /* of the kernels, in the image's order */
    size_t kernel_count;
    const char *symbols[MOST]; /* of those kernels, for the baseline */
    question questions[MOST];  /* one for each */
    variable variables[MOST];
    size_t variable_count;
} subject;

typedef struct way {
    subject *of;
    spelling spelling;
    size_t among;    /* how many different kernels are asked for; 0 for all */
    cw_image *fresh; /* asked in place of the subject's image, if there is one */
    cw_graph *graph;
    int right; /* answers in the latest run */
} way;

static void *must(void *memory) {
    if (!memory)
        bench_give_up("names", "out of memory");
    return memory;
}

static char *join(const char *first, const char *second) {
    char *text = must(malloc(strlen(first) + strlen(second) + 1));
    (void)stpcpy(stpcpy(text, first), second);
    return text;
}

/* ---- The questions --------------------------------------------------------------------------- */

/* fx::step0000(float*) and fx::gain0000, and so on. */
static char *short_names_ptx(void) {
    char *text;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    (void)fputs(".version 8.0\n.target sm_75\n.address_size 64\n", out);
    for (int i = 0; i < SHORT_VARIABLES; i++)
        (void)fprintf(out, ".const .align 4 .f32 _ZN2fx8gain%04dE;\n", i);
    for (int i = 0; i < SHORT_KERNELS; i++)
        (void)fprintf(out, ".visible .entry _ZN2fx8step%04dEPf(.param .u64 p) { ret; }\n", i);
    return must(fclose(out) == 0 ? text : NULL);
}

static cw_image *open_image(const subject *s) {
    cw_image *image;
    if (s->path)
        TRY(cw_image_open_file(s->path, CW_DESC(image, .sm = SM), &image));
    else
        TRY(cw_image_open_memory(s->text, strlen(s->text), CW_DESC(image, .sm = SM), &image));
    return image;
}

static cw_kernel_info kernel_at(const subject *s, cw_match place) {
    cw_kernel_info info = {.struct_size = sizeof info};
    TRY(cw_image_get_kernel(s->image, place.unit, place.index, &info));
    return info;
}

static void add_kernel(subject *s, size_t unit, size_t index) {
    const cw_match place = {.unit = unit, .index = index, .kind = CW_MATCH_KERNEL};
    const cw_kernel_info info = kernel_at(s, place);
    size_t copies;
    if (cw_image_resolve(&s->image, 1, info.signature, NULL, &copies) != CW_OK || copies > 1)
        return; /* several units have it, so there is no one right answer */
    s->places[s->kernel_count] = place;
    s->symbols[s->kernel_count++] = info.symbol;
}

static question question_about(const subject *s, size_t kernel) {
    static const char zeros[MOST_PARAM_BYTES];
    const cw_kernel_info info = kernel_at(s, s->places[kernel]);
    cw_value *args = must(calloc(info.param_count + 1, sizeof *args));
    for (size_t i = 0; i < info.param_count; i++)
        args[i] = cw_bytes(zeros, info.params[i].size);
    return (question){
        .kernel = kernel, .place = s->places[kernel], .args = args, .arg_count = info.param_count};
}

/* The questions lie in the order that they are asked, which is not the image's. */
static void write_questions(subject *s) {
    for (size_t i = 0; i < s->kernel_count; i++)
        s->questions[i] = question_about(s, i * SCATTER % s->kernel_count);
    for (spelling how = 0; how < SPELLINGS; how++) {
        for (question *q = s->questions; q < s->questions + s->kernel_count; q++) {
            const cw_kernel_info info = kernel_at(s, q->place);
            q->names[how] =
                join(how == LOOSE ? "::" : "", how == SYMBOL ? info.symbol : info.signature);
        }
    }
}

static void add_variable(subject *s, size_t unit, size_t index) {
    cw_variable_info info = {.struct_size = sizeof info};
    TRY(cw_image_get_variable(s->image, unit, index, &info));
    char selector[32];
    (void)snprintf(selector, sizeof selector, "@%zu", unit);
    s->variables[s->variable_count++] = (variable){join(info.name, selector), info.symbol};
}

static void open_subject(subject *s) {
    s->image = open_image(s);
    TRY(cw_context_create(CW_DESC(context, .plan_for_sm = SM), &s->context));
    TRY(cw_module_load_images(s->context, &s->image, 1, NULL, &s->module));
    cw_image_info image = {.struct_size = sizeof image};
    TRY(cw_image_get_info(s->image, &image));
    for (size_t u = 0; u < image.unit_count; u++) {
        cw_unit_info unit = {.struct_size = sizeof unit};
        TRY(cw_image_get_unit(s->image, u, &unit));
        for (size_t i = 0; i < unit.kernel_count && s->kernel_count < MOST; i++)
            add_kernel(s, u, i);
        for (size_t i = 0; i < unit.variable_count && s->variable_count < MOST; i++)
            add_variable(s, u, i);
    }
    write_questions(s);
}

static void close_subject(subject *s) {
    for (size_t i = 0; i < s->kernel_count; i++) {
        for (spelling each = 0; each < SPELLINGS; each++)
            free(s->questions[i].names[each]);
        free(s->questions[i].args);
    }
    for (size_t i = 0; i < s->variable_count; i++)
        free(s->variables[i].name);
    TRY(cw_module_release(s->module));
    TRY(cw_context_release(s->context));
    TRY(cw_image_release(s->image));
    free(s->text);
}

static const question *question_of(const way *w, int turn) {
    return &w->of->questions[w->among ? (size_t)turn % w->among : (size_t)turn];
}

/* ---- The ways -------------------------------------------------------------------------------- */

static void prepare_nothing(void *self) {
    (void)self;
}

static void prepare_image(void *self) {
    way *w = self;
    w->fresh = open_image(w->of);
}

static void prepare_index(void *self) {
    way *w = self;
    prepare_image(w);
    size_t count;
    TRY(cw_image_resolve(&w->fresh, 1, w->of->symbols[0], NULL, &count));
}

static void prepare_graph(void *self) {
    way *w = self;
    TRY(cw_graph_create(w->of->context, NULL, &w->graph));
}

static void run_linear(void *self, int count) {
    way *w = self;
    for (int turn = 0; turn < count; turn++) {
        const question *q = question_of(w, turn);
        size_t at = 0;
        while (at < w->of->kernel_count && strcmp(w->of->symbols[at], q->names[SYMBOL]) != 0)
            at++;
        w->right += at == q->kernel;
    }
}

static void run_resolve(void *self, int count) {
    way *w = self;
    cw_image *image = w->fresh ? w->fresh : w->of->image;
    for (int turn = 0; turn < count; turn++) {
        const question *q = question_of(w, turn);
        cw_match match;
        size_t matches = 1;
        TRY(cw_image_resolve(&image, 1, q->names[w->spelling], &match, &matches));
        w->right += memcmp(&match, &q->place, sizeof match) == 0;
    }
}

static void run_find_symbol(void *self, int count) {
    way *w = self;
    for (int turn = 0; turn < count; turn++) {
        const variable *v = &w->of->variables[(size_t)turn % w->of->variable_count];
        cw_symbol *symbol;
        cw_symbol_info info = {.struct_size = sizeof info};
        TRY(cw_module_find_symbol(w->of->module, v->name, &symbol));
        TRY(cw_symbol_get_info(symbol, &info));
        w->right += strcmp(info.symbol, v->symbol) == 0;
        TRY(cw_symbol_release(symbol));
    }
}

/* A module finds a kernel only as part of this call, which also checks and copies the arguments. */
static void run_add_kernel(void *self, int count) {
    way *w = self;
    for (int turn = 0; turn < count; turn++) {
        const question *q = question_of(w, turn);
        cw_node node;
        TRY(cw_graph_add_kernel(w->graph,
                                CW_DESC(kernel, .module = w->of->module,
                                        .kernel = q->names[w->spelling], .grid = {1}, .block = {1},
                                        .args = q->args, .arg_count = q->arg_count),
                                &node));
        w->right += node == (cw_node)turn + 1;
    }
}

static bool check(void *self, int count) {
    way *w = self;
    const bool all_right = w->right == count;
    TRY(cw_image_release(w->fresh));
    TRY(cw_graph_release(w->graph));
    *w = (way){.of = w->of, .spelling = w->spelling, .among = w->among};
    return all_right;
}

/* ---- The contests ---------------------------------------------------------------------------- */

#define WAY(title, before, work, ...)                                                              \
    {                                                                                              \
        .name = (title), .self = &(way){.of = s, __VA_ARGS__}, .prepare = (before), .run = (work), \
        .check = check                                                                             \
    }
#define CONTEST(contenders, turns) \
    contest(contenders, sizeof(contenders) / sizeof *(contenders), turns)

static void contest(bench_contender *contenders, size_t count, size_t turns) {
    bench_compete(contenders, count, (int)turns);
    bench_report(contenders, count);
}

static size_t mean_length(const subject *s, spelling how) {
    size_t total = 0;
    for (size_t i = 0; i < s->kernel_count; i++)
        total += strlen(s->questions[i].names[how]);
    return total / s->kernel_count;
}

static void measure(subject *s) {
    open_subject(s);
    if (!s->kernel_count || !s->variable_count)
        bench_give_up(s->title, "it has no kernels, or no variables");
    bench_title("%s: %zu kernels, with symbols of %zu characters and signatures of %zu on average",
                s->title, s->kernel_count, mean_length(s, SYMBOL), mean_length(s, SIGNATURE));
    bench_contender usual[] = {
        WAY("strcmp along the raw symbols", prepare_nothing, run_linear, .spelling = SYMBOL),
        WAY("add a kernel node, by signature", prepare_graph, run_add_kernel,
            .spelling = SIGNATURE),
        WAY("add a kernel node, 100 in turn", prepare_graph, run_add_kernel, .spelling = SIGNATURE,
            .among = FEW),
        WAY("find, check and release a variable", prepare_nothing, run_find_symbol,
            .spelling = SYMBOL),
        WAY("resolve a loose spelling again", prepare_nothing, run_resolve, .spelling = LOOSE),
        WAY("resolve a signature not asked before", prepare_index, run_resolve,
            .spelling = SIGNATURE),
        WAY("resolve a signature", prepare_nothing, run_resolve, .spelling = SIGNATURE),
        WAY("resolve a signature, 100 in turn", prepare_nothing, run_resolve, .spelling = SIGNATURE,
            .among = FEW),
        WAY("resolve a symbol", prepare_nothing, run_resolve, .spelling = SYMBOL),
    };
    CONTEST(usual, s->kernel_count);

    bench_title("%s: what is paid once", s->title);
    bench_contender once[] = {
        WAY("an image's first look-up", prepare_image, run_resolve, .spelling = SIGNATURE),
        WAY("a new loose spelling", prepare_index, run_resolve, .spelling = LOOSE),
    };
    CONTEST(once, 1);
    close_subject(s);
}

int main(int argc, char **argv) {
    bench_begin(argc, argv);
    static subject made_up;
    made_up.title = "Short names";
    made_up.text = short_names_ptx();
    measure(&made_up);

    static subject library;
    library.title = "cuSPARSE";
    library.path = CUSPARSE;
    if (access(library.path, R_OK) == 0)
        measure(&library);
    else
        printf("\nLong names were not measured: %s was not found\n", library.path);
    return 0;
}
