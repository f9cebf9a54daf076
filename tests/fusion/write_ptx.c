/* Writes the kernels of a pool as PTX.
 *
 * Instructions come from templates, in which a letter stands for a register or a label. `=x` gives
 * x a new register from the end of that instruction on, as a compiler would, and `$x` is its
 * present one. `#` is the kernel's arithmetic type, and `$G` is the guard of a predicated kernel.
 *
 *     a b q r s t u v w         elements
 *     c d i j k m n x y z       32-bit integers: j indexes the outputs, and k the inputs
 *     W J K S                   the width, the two pitches, and the stride of the grid
 *     e f g h I R Q A B         64-bit integers: I is a wide index, and the rest are the operands
 *     p P                       predicates: P is true for a thread that has an item
 *     l L E                     labels: E is the end of the kernel
 */
#include "pool.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LANES = 4, MAX_REGISTERS = 400 };

typedef struct name {
    char text[24];
} name;

typedef struct writer {
    FILE *out;
    const pool_kernel *kernel;
    unsigned defined;
    name names[128];
} writer;

static const char operand_letters[OPERANDS] = {'R', 'Q', 'A', 'B'};

static const char *arithmetic_type(const writer *w) {
    return w->kernel->type == F32 ? "f32" : w->kernel->type == F64 ? "f64" : "u32";
}

static name new_name(writer *w, char letter) {
    const char *prefix = "%r";
    if (strchr("abqrstuvw", letter) && w->kernel->type <= F64)
        prefix = w->kernel->type == F32 ? "%f" : "%fd";
    else if (strchr("efghIRQAB", letter))
        prefix = "%rd";
    else if (strchr("pP", letter))
        prefix = "%p";
    else if (strchr("lLE", letter))
        prefix = "$L__BB0_";
    name fresh;
    cr_assert_lt(++w->defined, MAX_REGISTERS);
    (void)snprintf(fresh.text, sizeof fresh.text, "%s%u", prefix, w->defined);
    return fresh;
}

static void emit(writer *w, const char *text) {
    unsigned char letter = 0;
    name fresh = {""};
    for (; *text; text++) {
        if (*text == '=') {
            letter = (unsigned char)*++text;
            fresh = new_name(w, *text);
            (void)fputs(fresh.text, w->out);
        } else if (*text == '$') {
            (void)fputs(w->names[(unsigned char)*++text].text, w->out);
        } else if (*text == '#') {
            (void)fputs(arithmetic_type(w), w->out);
        } else if (*text == ';' || *text == ':') {
            (void)fprintf(w->out, "%c\n\t", *text);
            w->names[letter] = fresh;
            text += text[1] == ' ';
        } else {
            (void)fputc(*text, w->out);
        }
    }
}

static __attribute__((format(printf, 2, 3))) void emitf(writer *w, const char *format, ...) {
    char text[512];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    emit(w, text);
}

static void write_parameters(writer *w) {
    const pool_kernel *kernel = w->kernel;
    const char *entry = kernel->name;
    const char *scalar = kernel->type == F64 ? "f64" : "f32";
    (void)fprintf(w->out, "\n.visible .entry %s(\n", entry);
    if (kernel->has_struct)
        (void)fprintf(w->out, "\t.param .align 8 .b8 %s_param_0[32],\n", entry);
    for (int i = 0; i < OPERANDS && !kernel->has_struct; i++)
        (void)fprintf(w->out, "\t.param .u64 %s_param_%d,\n", entry, i);
    const int first = kernel->has_struct ? 1 : OPERANDS;
    for (int i = 0; i < 7; i++)
        (void)fprintf(w->out, "\t.param .%s %s_param_%d%s\n", i < 5 ? "u32" : scalar, entry,
                      first + i, i < 6 ? "," : "");
    (void)fputs(")\n{\n\t", w->out);
    emitf(w, ".reg .pred %%p<%d>; .reg .f32 %%f<%d>; .reg .b32 %%r<%d>;", MAX_REGISTERS,
          MAX_REGISTERS, MAX_REGISTERS);
    emitf(w, ".reg .f64 %%fd<%d>; .reg .b64 %%rd<%d>;", MAX_REGISTERS, MAX_REGISTERS);
    if (kernel->pattern == BLOCK_SUM || kernel->pattern == EARLY_EXIT ||
        (kernel->pattern == SHARED_TILE && !kernel->has_dynamic_shared))
        emitf(w, ".shared .align 4 .b8 tile[%d];", TILE_BYTES);

    for (int i = 0; i < OPERANDS; i++) {
        if (!kernel->uses[i])
            continue;
        if (kernel->has_struct)
            emitf(w, "ld.param.u64 =e, [%s_param_0+%d];", entry, 8 * i);
        else
            emitf(w, "ld.param.u64 =e, [%s_param_%d];", entry, i);
        emitf(w, "cvta.to.global.u64 =%c, $e;", operand_letters[i]);
    }
    for (int i = 0; i < (kernel->type <= F64 ? 7 : 5); i++)
        emitf(w, "ld.param.%s =%c, [%s_param_%d];", i < 5 ? "u32" : scalar, "nWJKmst"[i], entry,
              first + i);
}

static const char *index_type(const writer *w) {
    const pool_kernel *kernel = w->kernel;
    const bool is_unsigned = kernel->idiom == UNSIGNED_INDEX ||
                             (kernel->idiom != SIGNED_INDEX && kernel->is_alternative);
    return is_unsigned ? "u32" : "s32";
}

/* Defines i and P, where P is inverted unless the kernel is predicated. */
static void write_index(writer *w) {
    const pool_kernel *kernel = w->kernel;
    const char *type = index_type(w);
    const char *test = kernel->is_predicated ? "lt" : "ge";
    emit(w, "mov.u32 =x, %ctaid.x; mov.u32 =y, %ntid.x; mov.u32 =z, %tid.x;");
    if (kernel->idiom == WIDE_INDEX) {
        emit(w, "mul.wide.u32 =e, $x, $y; cvt.u64.u32 =f, $z; add.s64 =I, $e, $f;");
        emitf(w, "cvt.u32.u64 =i, $I; cvt.s64.s32 =g, $n; setp.%s.u64 =P, $I, $g;", test);
    } else if (kernel->idiom == PITCHED_2D) {
        emit(w, "mad.lo.s32 =x, $x, $y, $z; mov.u32 =c, %ctaid.y; mov.u32 =d, %ntid.y;"
                "mov.u32 =z, %tid.y; mad.lo.s32 =y, $c, $d, $z; mad.lo.s32 =i, $y, $W, $x;");
        emitf(w, "setp.%s.%s =p, $x, $W; setp.%s.%s =P, $y, $n; %s.pred =P, $p, $P;", test, type,
              test, type, kernel->is_predicated ? "and" : "or");
    } else {
        if (kernel->idiom == LINEAR_2D)
            emit(w, "mov.u32 =c, %ctaid.y; mov.u32 =d, %nctaid.x; mad.lo.s32 =x, $c, $d, $x;");
        emitf(w, "mad.lo.s32 =i, $x, $y, $z; setp.%s.%s =P, $i, $n;", test, type);
    }
    if (kernel->is_predicated)
        (void)snprintf(w->names['G'].text, sizeof(name), "@%.16s", w->names['P'].text);
    else
        emit(w, "@$P bra =E;");
    if (kernel->idiom == GRID_STRIDE)
        emit(w, "mov.u32 =c, %nctaid.x; mul.lo.s32 =S, $y, $c; =L:");
}

/* Defines j and k. */
static void write_positions(writer *w) {
    const index_idiom idiom = w->kernel->idiom;
    w->names['j'] = w->names['k'] = w->names['i'];
    if (idiom == RECOMBINED || idiom == DIVIDED_ROWS) {
        emitf(w, "div.%s =y, $i, $W;", index_type(w));
        if (w->kernel->module)
            emitf(w, "rem.%s =x, $i, $W;", index_type(w));
        else
            emit(w, "mul.lo.s32 =c, $y, $W; sub.s32 =x, $i, $c;");
    }
    if (idiom == RECOMBINED)
        emit(w, "mad.lo.s32 =k, $y, $W, $x; mov.u32 =j, $k;");
    else if (idiom == STRIDED)
        emit(w, "mul.lo.s32 =j, $i, $J; mul.lo.s32 =k, $i, $K;");
    else if (has_rows(w->kernel))
        emit(w, "mad.lo.s32 =j, $y, $J, $x; mad.lo.s32 =k, $y, $K, $x;");
}

/* Defines h. */
static void write_address(writer *w, int role, char index) {
    const unsigned size = element_size(w->kernel->type) * w->kernel->lanes;
    if (w->kernel->idiom == WIDE_INDEX)
        emitf(w, "shl.b64 =e, $I, %d;", __builtin_ctz(size));
    else if (size == 1)
        emitf(w, "cvt.%c64.%s =e, $%c;", *index_type(w), index_type(w), index);
    else
        emitf(w, "mul.wide.%s =e, $%c, %u;", index_type(w), index, size);
    emitf(w, "add.s64 =h, $%c, $e;", operand_letters[role]);
}

static void write_lanes(writer *w, const name *lanes) {
    const unsigned count = w->kernel->lanes;
    for (unsigned i = 0; i < count; i++)
        (void)fprintf(w->out, "%s%s", i ? ", " : count > 1 ? "{" : "", lanes[i].text);
    (void)fputs(count > 1 ? "}" : "", w->out);
}

static const char *vector_suffix(const writer *w) {
    return w->kernel->lanes == 4 ? ".v4" : w->kernel->lanes == 2 ? ".v2" : "";
}

static void write_load(writer *w, int role, char index, name *lanes) {
    const pool_kernel *kernel = w->kernel;
    write_address(w, role, index);
    for (unsigned i = 0; i < kernel->lanes; i++) {
        lanes[i] = new_name(w, 'u');
        if (kernel->is_predicated)
            emitf(w, "mov.b%d %s, 0;", kernel->type == F64 ? 64 : 32, lanes[i].text);
    }
    const char *byte = kernel->is_alternative ? "s8" : "u8";
    emitf(w, "$G ld.global%s%s.%s ", kernel->is_noncoherent ? ".nc" : "", vector_suffix(w),
          kernel->type == U8 ? byte : "#");
    write_lanes(w, lanes);
    emit(w, ", [$h];");
}

static void write_store(writer *w, int role, const name *lanes) {
    const pool_kernel *kernel = w->kernel;
    write_address(w, role, 'j');
    const bool is_conditional = kernel->stores_if_positive && role == OUTPUT;
    if (is_conditional) {
        static const char *const tests[] = {"f32 =p, $u, 0f00000000",
                                            "f64 =p, $u, 0d0000000000000000", "s32 =p, $u, 0",
                                            "s32 =p, $u, 0"};
        w->names['u'] = lanes[0];
        emitf(w, "setp.gt.%s;", tests[kernel->type]);
        emit(w, kernel->is_predicated ? "and.pred =p, $p, $P;" : "");
    }
    emitf(w, "%s st.global%s.%s [$h], ", is_conditional ? "@$p" : "$G", vector_suffix(w),
          kernel->type == U8 ? "u8" : "#");
    write_lanes(w, lanes);
    emit(w, ";");
}

/* Replaces a with a value that depends on other threads of the block. */
static void write_exchange(writer *w) {
    const access_pattern pattern = w->kernel->pattern;
    if (pattern == SHUFFLE) {
        emitf(w, "mov.b32 =c, $a; shfl.sync.bfly.b32 =d, $c, %d, 31, -1;",
              w->kernel->is_alternative ? 1 : 16);
        emit(w, "mov.b32 =u, $d; sub.# =a, $a, $u;");
        return;
    }
    emitf(w, "mov.u32 =x, %s;", w->kernel->has_dynamic_shared ? "dynamic_tile" : "tile");
    emit(w, "shl.b32 =c, $z, 2; add.s32 =S, $x, $c; st.shared.# [$S], $a; bar.sync 0;");
    if (pattern == BLOCK_SUM) {
        emit(w, "mov.u32 =d, 1; =L: mad.lo.s32 =c, $d, 2, -1; and.b32 =c, $c, $z;"
                "setp.ne.s32 =p, $c, 0; add.s32 =c, $z, $d; setp.ge.or.u32 =p, $c, $y, $p;"
                "@$p bra =l; mad.lo.s32 =c, $d, 4, $S; ld.shared.# =u, [$c]; ld.shared.# =v, [$S];"
                "add.# =w, $u, $v; st.shared.# [$S], $w; $l: bar.sync 0; shl.b32 $d, $d, 1;"
                "setp.lt.u32 =p, $d, $y; @$p bra $L; ld.shared.# =u, [tile]; sub.# =a, $a, $u;");
        return;
    }
    emit(w, pattern == EARLY_EXIT ? "add.s32 =c, $z, -1; max.s32 =d, $c, 0;"
                                  : "not.b32 =c, $z; add.s32 =d, $y, $c;");
    emit(w, "shl.b32 =c, $d, 2; add.s32 =d, $x, $c; ld.shared.# =a, [$d];");
}

/* In a kernel that works by blocks, x, y and z are still %ctaid.x, %ntid.x and %tid.x. */
static void write_input(writer *w, name *lanes, const name *second) {
    const access_pattern pattern = w->kernel->pattern;
    const char *position = "mov.u32 =c, $k;";
    if (pattern == NEIGHBOURS)
        position = "add.s32 =d, $i, -1; max.s32 =c, $d, 0;";
    else if (pattern == REVERSED)
        position = "not.b32 =d, $i; add.s32 =c, $n, $d;";
    else if (pattern == GATHER)
        position = "mov.b32 =d, $b; rem.u32 =c, $d, $n;";
    else if (pattern == BROADCAST)
        position = "mov.u32 =c, 0;";
    else if (pattern == BLOCK_REVERSED)
        position = "mad.lo.s32 =c, $x, $y, $y; sub.s32 =c, $c, $z; min.s32 =d, $c, $n;"
                   "add.s32 =c, $d, -1;";
    w->names['b'] = second[0];
    if (pattern != OWN_ITEM)
        emit(w, position);
    write_load(w, INPUT, pattern == OWN_ITEM ? 'k' : 'c', lanes);

    w->names['a'] = lanes[0];
    if (pattern == NEIGHBOURS) {
        emit(w, "add.s32 =c, $i, 1; add.s32 =d, $n, -1; min.s32 =c, $c, $d;");
        write_load(w, INPUT, 'c', &w->names['u']);
        emit(w, "sub.# =a, $a, $u;");
    } else if (pattern >= SHARED_TILE && pattern <= EARLY_EXIT) {
        write_exchange(w);
    }
    lanes[0] = w->names['a'];
}

static void write_kernel(FILE *out, const pool_kernel *kernel) {
    writer *w = &(writer){.out = out, .kernel = kernel};
    name values[OPERANDS][MAX_LANES] = {0};
    write_parameters(w);
    write_index(w);
    write_positions(w);
    if (kernel->uses[SECOND_INPUT])
        write_load(w, SECOND_INPUT, 'k', values[SECOND_INPUT]);
    if (kernel->uses[INPUT])
        write_input(w, values[INPUT], values[SECOND_INPUT]);
    for (unsigned lane = 0; lane < kernel->lanes; lane++) {
        w->names['a'] = values[INPUT][lane];
        w->names['b'] = values[SECOND_INPUT][lane];
        for (int i = 0; i < 2 && kernel->formulas[i]; i++) {
            emit(w, kernel->formulas[i]);
            w->names['a'] = w->names['r'];
        }
        values[OUTPUT][lane] = w->names['r'];
        values[SECOND_OUTPUT][lane] = w->names['q'];
    }
    if (kernel->uses[SECOND_OUTPUT])
        write_store(w, SECOND_OUTPUT, values[SECOND_OUTPUT]);
    if (kernel->pattern == ATOMIC) {
        emit(w, "min.u32 =c, $n, 37; rem.u32 =d, $r, $c;");
        write_address(w, OUTPUT, 'd');
        emit(w, kernel->is_alternative ? "red.global.add.u32 [$h], $r;"
                                       : "atom.global.add.u32 =u, [$h], $r;");
    } else {
        write_store(w, OUTPUT, values[OUTPUT]);
    }
    if (kernel->idiom == GRID_STRIDE)
        emitf(w, "add.s32 $i, $i, $S; setp.lt.%s =p, $i, $n; @$p bra $L;", index_type(w));
    emit(w, kernel->is_predicated ? "" : "$E:");
    (void)fputs("ret;\n}\n", out);
}

char *write_module_ptx(const kernel_pool *pool, unsigned module) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    cr_assert_not_null(out);
    (void)fprintf(out,
                  ".version 7.4\n.target sm_75\n.address_size 64\n\n"
                  ".const .align 4 .f32 gain;\n.const .align 4 .u32 salt;\n"
                  ".const .align 4 .b8 table[32];\n.const .align 8 .f64 weight;\n"
                  ".global .align 4 .f32 bias;\n.global .align 4 .b8 history[%d];\n"
                  ".extern .shared .align 16 .b8 dynamic_tile[];\n",
                  4 * MAX_COUNT);
    for (size_t i = 0; i < POOL_KERNELS; i++)
        if (pool->kernels[i].module == module)
            write_kernel(out, &pool->kernels[i]);
    cr_assert_eq(fclose(out), 0);
    return text;
}
