#include "contained_generator.h"
#include "../support/random.h"
#include "../support/support.h"

#include <stdio.h>

enum { SMALL_ARRAY = 64 /* the bytes of the local array, and of each variable */ };

/* ---- Choosing ---- */

static uint64_t first_state(unsigned seed, unsigned stream) {
    uint64_t state = 0x9e3779b97f4a7c15U * (2 * (uint64_t)seed + stream + 1);
    (void)random_from(&state, 1);
    return state ^ state >> 29;
}

static bool one_in(uint64_t *state, unsigned count) {
    return random_from(state, count) == 0;
}

static void split_index(uint32_t index, const uint32_t *sizes, uint32_t *out) {
    for (int axis = 0; axis < 3; axis++) {
        out[axis] = index % sizes[axis];
        index /= sizes[axis];
    }
}

static void choose_shape(uint64_t *state, faulty_kernel *k) {
    do {
        for (int axis = 0; axis < 3; axis++) {
            k->grid[axis] = 1 + random_from(state, axis ? 2 : 5);
            k->block[axis] = axis ? 1 + random_from(state, 3) : 4 * (2 + random_from(state, 31));
        }
        k->block_threads = k->block[0] * k->block[1] * k->block[2];
        k->threads = k->block_threads * k->grid[0] * k->grid[1] * k->grid[2];
    } while (k->threads > MAX_THREADS);
    k->culprit = one_in(state, 8) ? (k->threads - 1) * random_from(state, 2)
                                  : random_from(state, k->threads);
    split_index(k->culprit / k->block_threads, k->grid, k->culprit_block);
    split_index(k->culprit % k->block_threads, k->block, k->culprit_thread);
}

static bool is_shared(memory_kind memory) {
    return memory == IN_STATIC_SHARED || memory == IN_DYNAMIC_SHARED;
}

static memory_kind choose_memory(uint64_t *state, mistake_kind mistake) {
    switch (mistake) {
    case SHARED_OVERRUN:
        return IN_STATIC_SHARED + random_from(state, 2);
    case LOCAL_OVERRUN:
        return IN_LOCAL;
    case VARIABLE_OVERRUN:
        return IN_VARIABLE + random_from(state, 2);
    case WRITE_TO_INPUT:
        return IN_INPUT;
    case MISALIGNMENT:
    case TRAP:
    case DEEP_RECURSION:
        return random_from(state, IN_LOCAL + 1);
    default:
        return random_from(state, IN_INPUT + 1);
    }
}

/* A thread may touch only its own word of memory that others write. */
static void choose_access(uint64_t *state, faulty_kernel *k) {
    k->memory = choose_memory(state, k->mistake);
    const bool is_read_only = k->memory == IN_INPUT || k->memory >= IN_VARIABLE;
    if (k->mistake == WRITE_TO_INPUT)
        k->access = STORE + random_from(state, 2);
    else if (!is_read_only)
        k->access = random_from(state, k->memory == IN_LOCAL ? 2 : 3);
    const unsigned widths = k->access == LOAD && (is_read_only || k->memory == IN_LOCAL) ? 5 : 3;
    k->width = k->access == ATOMIC_ADD ? 4 : 1U << random_from(state, widths);
    if (k->mistake == MISALIGNMENT && k->width == 1)
        k->width = 4;
    k->is_in_function = k->memory < IN_VARIABLE && one_in(state, 3);
    k->is_generic = k->is_in_function || one_in(state, 4);
    k->shared_bytes = k->memory == IN_DYNAMIC_SHARED ? 4 * k->block_threads : 0;
}

static uint32_t memory_size(const faulty_kernel *k) {
    return k->memory <= IN_INPUT  ? 4 * k->threads
           : is_shared(k->memory) ? 4 * k->block_threads
                                  : SMALL_ARRAY;
}

/* A function's pointer may be in any memory of the thread, so it has to miss shared and local
 * memory by more than their size. */
static int64_t choose_offset(uint64_t *state, faulty_kernel *k) {
    const int64_t width = k->width;
    const int64_t size = memory_size(k);
    if (k->mistake == MISALIGNMENT) {
        k->has_offset = !k->is_in_function || k->memory <= IN_INPUT;
        return width * random_from(state, (size_t)(size / width - 1)) + 1 +
               random_from(state, k->width - 1);
    }
    const int64_t excess =
        one_in(state, 2) ? 0 : width * random_from(state, MAX_OVERRUN / k->width);
    const int64_t sign = one_in(state, 3) ? -1 : 1;
    if (k->mistake == WILD_POINTER) {
        k->has_offset = !k->is_in_function;
        return sign * ((int64_t)(1 + random_from(state, 1000)) << 32) + excess;
    }
    if (k->is_in_function && k->memory > IN_INPUT) {
        k->has_offset = false;
        return (k->memory == IN_LOCAL ? -1 : 1) * (16384 + excess);
    }
    return sign < 0 ? -width - excess : size + excess;
}

static void choose_trigger(uint64_t *state, faulty_kernel *k) {
    const int64_t own = INT64_C(4) * k->culprit % memory_size(k) / k->width * k->width;
    k->trigger = 1;
    switch (k->mistake) {
    case TRAP:
        k->kind = CW_FAULT_TRAP;
        break;
    case DEEP_RECURSION:
        k->kind = CW_FAULT_STACK;
        k->trigger = 100000 + random_from(state, 1000000);
        break;
    case NULL_POINTER:
        k->kind = CW_FAULT_OUT_OF_BOUNDS;
        break;
    case WRITE_TO_INPUT:
        k->kind = CW_FAULT_READ_ONLY;
        k->has_offset = true;
        k->offset = own;
        break;
    default:
        k->kind = k->mistake == MISALIGNMENT ? CW_FAULT_MISALIGNED : CW_FAULT_OUT_OF_BOUNDS;
        k->has_offset = true;
        k->offset = choose_offset(state, k);
        k->trigger = k->offset - own;
    }
}

faulty_kernel generate_faulty_kernel(unsigned seed) {
    uint64_t state = first_state(seed, 0);
    faulty_kernel k = {.seed = seed, .mistake = seed % MISTAKE_KINDS};
    (void)snprintf(k.name, sizeof k.name, "seed%u", seed);
    choose_shape(&state, &k);
    choose_access(&state, &k);
    if (one_in(&state, 3)) {
        k.passes = 1 + random_from(&state, one_in(&state, 8) ? 1500 : 12);
        k.bad_pass = random_from(&state, k.passes);
    }
    choose_trigger(&state, &k);
    return k;
}

/* ---- Writing PTX ----
 *
 * %index is the thread's index in the grid, and %rank that in its block. %value is what it will
 * store. %base is the memory of the access, %own the thread's offset in it, and %error the trigger
 * where the mistake is due and 0 elsewhere. */

#define EMIT(...) (void)fprintf(out, __VA_ARGS__)

/* As in a compiler's output, no register holds addresses of two pieces of memory. */
static const char registers[] =
    ".reg .pred %p;\n"
    ".reg .b32 %index, %rank, %value, %own, %pass, %r<4>, %tile, %word, %neighbour;\n"
    ".reg .b64 %given<2>, %out, %in, %trigger, %error, %array, %base, %wide, %scaled;\n"
    ".reg .b64 %right, %address, %source, %item, %result;\n"
    ".reg .f32 %f<3>;\n";

static const char *const spaces[] = {"global", "global", "shared", "shared",
                                     "local",  "global", "const"};

static void write_load(FILE *out, const char *space, const char *address, unsigned width) {
    if (width > 4)
        EMIT("ld%s.v%u.u32 {%%r0, %%r1%s}, [%s];\nxor.b32 %%r0, %%r0, %%r%u;\n", space, width / 4,
             width == 16 ? ", %r2, %r3" : "", address, width / 4 - 1);
    else
        EMIT("ld%s.u%u %%r0, [%s];\n", space, 8 * width, address);
    EMIT("mad.lo.u32 %%value, %%value, 33, %%r0;\n");
}

/* With CUDA 13.0, a barrier after recursion to uneven depths lets threads through early, in the
 * reference that has no containment. So a kernel has one or the other. */
static bool recurses_unevenly(const faulty_kernel *k) {
    return k->mistake == DEEP_RECURSION && !is_shared(k->memory);
}

static void write_recursion(FILE *out, const faulty_kernel *k) {
    EMIT("mov.u32 %%r1, %s;\n", recurses_unevenly(k) ? "%value" : "%ctaid.x");
    EMIT("cvt.u32.u64 %%r0, %%error;\nand.b32 %%r1, %%r1, 3;\nadd.u32 %%r0, %%r0, %%r1;\n"
         "{\n.param .b32 depth;\n.param .b32 result;\nst.param.b32 [depth], %%r0;\n"
         "call (result), descend, (depth);\nld.param.b32 %%r0, [result];\n}\n"
         "add.u32 %%value, %%value, %%r0;\n");
}

static void write_mistake(FILE *out, const faulty_kernel *k) {
    EMIT("setp.ne.s64 %%p, %%error, 0;\n"
         "cvt.u64.u32 %%wide, %%own;\nadd.s64 %%right, %%base, %%wide;\n");
    if (k->mistake == TRAP)
        EMIT("@%%p trap;\n");
    if (k->mistake == DEEP_RECURSION)
        write_recursion(out, k);
    if (k->mistake == NULL_POINTER)
        EMIT("selp.b64 %%address, 0, %%right, %%p;\n");
    else if (k->kind == CW_FAULT_OUT_OF_BOUNDS || k->kind == CW_FAULT_MISALIGNED)
        EMIT("add.s64 %%address, %%right, %%error;\n");
    else
        EMIT("mov.u64 %%address, %%right;\n");

    char space[16] = "";
    if (!k->is_generic)
        (void)snprintf(space, sizeof space, ".%s", spaces[k->memory]);
    const char *guard = k->mistake == WRITE_TO_INPUT ? "@%p " : "";
    if (k->access == LOAD)
        write_load(out, space, "%address", k->width);
    else if (k->access == STORE)
        EMIT("%sst%s.u%u [%%address], %%value;\n", guard, space, 8 * k->width);
    else if (k->seed / MISTAKE_KINDS % 2)
        EMIT("%sred%s.add.u32 [%%address], %%value;\n", guard, space);
    else
        EMIT("%satom%s.add.u32 %%value, [%%address], %%value;\n", guard, space);
}

static void write_function(FILE *out, const faulty_kernel *k) {
    EMIT(".func (.param .b32 next) %s_step(.param .b64 base, .param .b32 own, "
         ".param .b64 error, .param .b32 value)\n{\n%s"
         "ld.param.b64 %%base, [base];\nld.param.b32 %%own, [own];\n"
         "ld.param.b64 %%error, [error];\nld.param.b32 %%value, [value];\n",
         k->name, registers);
    write_mistake(out, k);
    EMIT("st.param.b32 [next], %%value;\nret;\n}\n");
}

static void write_call(FILE *out, const faulty_kernel *k) {
    EMIT("{\n.param .b64 base;\n.param .b32 own;\n.param .b64 error;\n.param .b32 value;\n"
         ".param .b32 result;\nst.param.b64 [base], %%base;\nst.param.b32 [own], %%own;\n"
         "st.param.b64 [error], %%error;\nst.param.b32 [value], %%value;\n"
         "call (result), %s_step, (base, own, error, value);\nld.param.b32 %%value, [result];\n}\n",
         k->name);
}

/* Loads the word of `in` that the register chooses. */
static void write_gather(FILE *out, const faulty_kernel *k, const char *from) {
    EMIT("rem.u32 %%r0, %s, %u;\n"
         "mul.wide.u32 %%scaled, %%r0, 4;\nadd.s64 %%source, %%in, %%scaled;\n",
         from, k->threads);
    write_load(out, ".global", "%source", 4);
}

/* Correct code, to go around the mistake. */
static void write_filler(FILE *out, uint64_t *state, const faulty_kernel *k, unsigned *labels) {
    for (unsigned left = random_from(state, 3); left; left--) {
        const unsigned label = (*labels)++;
        const unsigned number = 2 + random_from(state, 9);
        switch (random_from(state, 6)) {
        case 0:
            write_gather(out, k, "%value");
            break;
        case 1:
            EMIT("add.u32 %%r1, %%index, %u;\n", number);
            write_gather(out, k, "%r1");
            break;
        case 2:
            EMIT("cvt.rn.f32.u32 %%f0, %%value;\nmul.f32 %%f1, %%f0, 0f3F9E0652;\n");
            write_gather(out, k, "%index");
            EMIT("cvt.rn.f32.u32 %%f2, %%r0;\nsub.f32 %%f1, %%f1, %%f2;\nmov.b32 %%value, %%f1;\n");
            break;
        case 3:
            EMIT("rem.u32 %%r0, %%value, %u;\nsetp.eq.u32 %%p, %%r0, 0;\n@%%p bra L%u;\n", number,
                 label);
            write_gather(out, k, "%rank");
            EMIT("L%u:\n", label);
            break;
        case 4:
            EMIT("rem.u32 %%r1, %%index, %u;\nL%u:\n.pragma \"nounroll\";\n", number, label);
            write_gather(out, k, "%r1");
            EMIT("setp.ne.u32 %%p, %%r1, 0;\nsub.u32 %%r1, %%r1, 1;\n@%%p bra L%u;\n", label);
            break;
        default:
            if (!recurses_unevenly(k))
                EMIT("bar.sync 0;\n");
        }
    }
}

static void write_indices(FILE *out, const faulty_kernel *k) {
    EMIT("mov.u32 %%r0, %%tid.z;\nmov.u32 %%r1, %%tid.y;\nmov.u32 %%r2, %%tid.x;\n"
         "mad.lo.u32 %%rank, %%r0, %u, %%r1;\nmad.lo.u32 %%rank, %%rank, %u, %%r2;\n"
         "mov.u32 %%r0, %%ctaid.z;\nmov.u32 %%r1, %%ctaid.y;\nmov.u32 %%r2, %%ctaid.x;\n"
         "mad.lo.u32 %%index, %%r0, %u, %%r1;\nmad.lo.u32 %%index, %%index, %u, %%r2;\n"
         "mad.lo.u32 %%index, %%index, %u, %%rank;\nmul.lo.u32 %%value, %%index, %u;\n",
         k->block[1], k->block[0], k->grid[1], k->grid[0], k->block_threads, 2654435 + k->seed);
}

static const char *array_name(const faulty_kernel *k) {
    static const char *const names[] = {"%out",  "%in",   "tile",   "dynamic",
                                        "items", "table", "weights"};
    return names[k->memory];
}

/* Sets %base and %own, and gives shared or local memory its first contents. */
static void write_memory(FILE *out, const faulty_kernel *k) {
    EMIT("mov.u64 %%array, %s;\nshl.b32 %%own, %s, 2;\n", array_name(k),
         is_shared(k->memory) ? "%rank" : "%index");
    if (is_shared(k->memory))
        EMIT("mov.u32 %%tile, %s;\nadd.u32 %%word, %%tile, %%own;\nst.shared.u32 [%%word], "
             "%%value;\n",
             array_name(k));
    if (k->memory >= IN_LOCAL)
        EMIT("and.b32 %%own, %%own, %d;\n", SMALL_ARRAY - 1);
    for (int at = 0; k->memory == IN_LOCAL && at < SMALL_ARRAY; at += 16)
        EMIT("st.local.v4.u32 [%%array+%d], {%%index, %%value, %%rank, %%own};\n", at);
    if (k->width > 4)
        EMIT("and.b32 %%own, %%own, %d;\n", -(int)k->width);
    if (k->is_generic)
        EMIT("cvta.%s.u64 %%base, %%array;\n", spaces[k->memory]);
    else
        EMIT("mov.u64 %%base, %%array;\n");
}

/* Lets what the access stored show in the result. */
static void write_result(FILE *out, const faulty_kernel *k) {
    if (is_shared(k->memory)) {
        EMIT("bar.sync 0;\nxor.b32 %%r0, %%rank, 1;\nmad.lo.u32 %%neighbour, %%r0, 4, %%tile;\n");
        write_load(out, ".shared", "%neighbour", 4);
    } else if (k->memory == IN_LOCAL) {
        EMIT("and.b32 %%r0, %%value, %d;\nmad.wide.u32 %%item, %%r0, 4, %%array;\n",
             SMALL_ARRAY / 4 - 1);
        write_load(out, ".local", "%item", 4);
    }
    EMIT("mad.wide.u32 %%result, %%index, 4, %%out;\n");
    write_load(out, ".global", "%result", 4);
    EMIT("st.global.u32 [%%result], %%value;\nret;\n}\n");
}

static void write_kernel(FILE *out, const faulty_kernel *k) {
    uint64_t state = first_state(k->seed, 1);
    unsigned labels = 0;
    if (k->is_in_function)
        write_function(out, k);
    EMIT(".visible .entry %s(.param .u64 out, .param .u64 in, .param .u64 trigger)\n{\n%s", k->name,
         registers);
    if (k->memory == IN_STATIC_SHARED)
        EMIT(".shared .align 16 .b8 tile[%u];\n", memory_size(k));
    if (k->memory == IN_LOCAL)
        EMIT(".local .align 16 .b8 items[%d];\n", SMALL_ARRAY);
    EMIT("ld.param.u64 %%given0, [out];\ncvta.to.global.u64 %%out, %%given0;\n"
         "ld.param.u64 %%given1, [in];\ncvta.to.global.u64 %%in, %%given1;\n"
         "ld.param.u64 %%trigger, [trigger];\n");
    write_indices(out, k);
    write_memory(out, k);
    write_filler(out, &state, k, &labels);
    if (k->passes)
        EMIT("mov.u32 %%pass, 0;\nLOOP:\n.pragma \"nounroll\";\n");
    EMIT("setp.eq.u32 %%p, %%index, %u;\n", k->culprit);
    if (k->passes)
        EMIT("setp.eq.and.u32 %%p, %%pass, %u, %%p;\n", k->bad_pass);
    EMIT("selp.b64 %%error, %%trigger, 0, %%p;\n");
    if (k->is_in_function)
        write_call(out, k);
    else
        write_mistake(out, k);
    write_filler(out, &state, k, &labels);
    if (k->passes)
        EMIT("add.u32 %%pass, %%pass, 1;\nsetp.lt.u32 %%p, %%pass, %u;\n@%%p bra LOOP;\n",
             k->passes);
    write_result(out, k);
}

static const char module_start[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".global .align 16 .u32 table[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};\n"
    ".const .align 16 .u32 weights[16] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43};\n"
    ".extern .shared .align 16 .b8 dynamic[];\n"
    ".func (.param .b32 sum) descend(.param .b32 levels)\n{\n"
    ".reg .pred %p;\n.reg .b32 %r<2>;\n"
    "ld.param.b32 %r0, [levels];\nmov.u32 %r1, 0;\nsetp.eq.u32 %p, %r0, 0;\n@%p bra DONE;\n"
    "sub.u32 %r1, %r0, 1;\n"
    "{\n.param .b32 depth;\n.param .b32 result;\nst.param.b32 [depth], %r1;\n"
    "call (result), descend, (depth);\nld.param.b32 %r1, [result];\n}\n"
    "mad.lo.u32 %r1, %r1, %r1, %r0;\n"
    "DONE:\nst.param.b32 [sum], %r1;\nret;\n}\n";

static char *write_text(const char *start, const faulty_kernel *kernels, size_t count) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    cr_assert_not_null(out);
    EMIT("%s", start);
    for (size_t i = 0; i < count; i++)
        write_kernel(out, &kernels[i]);
    cr_assert_eq(fclose(out), 0);
    return text;
}

char *write_faulty_module(const faulty_kernel *kernels, size_t count) {
    return write_text(module_start, kernels, count);
}

char *write_faulty_kernel(const faulty_kernel *kernel) {
    return write_text("", kernel, 1);
}
