/* A file starts with the magic, two bytes of version, and the length of a Python dictionary such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }. The items follow that. */
#include "job/text/npy.h"

#include "job/text/scanner.h"

static const char magic[] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};

enum { VERSION_END = sizeof magic + 2, MAX_HEADER = 1 << 16 };

typedef struct dictionary {
    cw_text descr;
    uint64_t sizes[CW_JOB_MAX_RANK + 1];
    size_t rank;
    bool is_fortran;
    unsigned keys; /* a bit for each that was found */
} dictionary;

static bool read_string(cw_scanner *s, cw_text *out) {
    const char *quote = cw_scan_position(s);
    const char *end = *quote == '\'' || *quote == '"' ? strchr(quote + 1, *quote) : NULL;
    if (!end)
        return false;
    *out = (cw_text){quote + 1, (size_t)(end - quote - 1)};
    s->at = end + 1;
    return true;
}

static bool read_shape(cw_scanner *s, dictionary *out) {
    if (!cw_scan_take(s, "("))
        return false;
    for (out->rank = 0; cw_is_digit(*cw_scan_position(s)) && out->rank < CW_JOB_MAX_RANK;) {
        char *end;
        out->sizes[out->rank++] = strtoull(s->at, &end, 10);
        s->at = end + (*end == 'L'); /* as Python 2 wrote them */
        (void)cw_scan_take(s, ",");
    }
    return cw_scan_take(s, ")");
}

static bool read_entry(cw_scanner *s, dictionary *out) {
    cw_text key;
    if (!read_string(s, &key) || !cw_scan_take(s, ":"))
        return false;
    if (cw_text_is(key, "descr")) {
        out->keys |= 1;
        return read_string(s, &out->descr);
    }
    if (cw_text_is(key, "shape")) {
        out->keys |= 2;
        return read_shape(s, out);
    }
    out->keys |= 4;
    out->is_fortran = cw_scan_take(s, "True");
    return cw_text_is(key, "fortran_order") && (out->is_fortran || cw_scan_take(s, "False"));
}

static cw_status read_dictionary(const char *text, dictionary *out) {
    cw_scanner s = {.text = text, .at = text};
    bool is_valid = cw_scan_take(&s, "{");
    while (is_valid && !cw_scan_take(&s, "}")) {
        is_valid = read_entry(&s, out);
        (void)cw_scan_take(&s, ",");
    }
    if (is_valid && out->keys == 7)
        return CW_OK;
    return *s.at == '['
               ? cw_fail(CW_E_BAD_JOB, "it holds records; save each field as a file of its own")
               : cw_fail(CW_E_BAD_JOB, "its .npy header is damaged");
}

static cw_status read_type(cw_text descr, cw_npy_header *out) {
    const char *code = descr.start;
    const bool is_plain = descr.length == 3 && strchr("<>|=", code[0]) && cw_is_digit(code[2]);
    out->item_size = is_plain ? (size_t)(code[2] - '0') : 0;
    for (size_t i = CW_JOB_TYPE_COUNT; is_plain && i--;)
        if (cw_job_types[i].numpy_kind == code[1] && cw_job_types[i].size == out->item_size)
            out->shape.type = &cw_job_types[i];
    if (!out->shape.type && !(out->item_size == 2 && code[1] == 'V')) {
        const int kind = descr.length > 1 ? code[1] : 0;
        return cw_fail(CW_E_BAD_JOB,
                       "it holds %s ('%.*s'), which a job has no type for; convert it with astype",
                       kind == 'b'   ? "booleans"
                       : kind == 'c' ? "complex numbers"
                       : kind == 'O' ? "Python objects"
                                     : "items",
                       (int)descr.length, code);
    }
    if (code[0] == '>' && out->item_size > 1)
        return cw_fail(CW_E_BAD_JOB, "it is big-endian; convert it with astype('<%.2s')", code + 1);
    return CW_OK;
}

static cw_status read_layout(const dictionary *found, uint64_t bytes, cw_arena *arena,
                             cw_npy_header *out) {
    uint64_t wanted = out->item_size;
    size_t long_axes = 0;
    for (size_t i = 0; i < found->rank; i++) {
        if (__builtin_mul_overflow(wanted, found->sizes[i], &wanted))
            return cw_fail(CW_E_BAD_JOB, "the shape in its .npy header is too large");
        long_axes += found->sizes[i] > 1;
    }
    if (found->is_fortran && long_axes > 1)
        return cw_fail(CW_E_BAD_JOB,
                       "it is in Fortran order; convert it with numpy.ascontiguousarray");
    if (wanted != bytes)
        return cw_fail(CW_E_BAD_JOB,
                       "it %s: its shape needs %" PRIu64 " bytes, and %" PRIu64
                       " follow the header",
                       bytes < wanted ? "is cut short" : "has more than one array", wanted, bytes);
    out->shape.count = wanted / out->item_size;
    out->shape.rank = found->rank;
    out->shape.sizes = cw_arena_copy(arena, found->sizes, (found->rank + 1) * sizeof(uint64_t));
    return out->shape.sizes ? CW_OK : CW_E_NO_MEMORY;
}

cw_status cw_npy_read_header(const cw_reader *reader, cw_arena *arena, cw_npy_header *out) {
    *out = (cw_npy_header){0};
    uint8_t start[VERSION_END + sizeof(uint32_t)] = {0};
    CW_TRY(cw_reader_read(reader, 0, reader->size < sizeof start ? reader->size : sizeof start,
                          start));
    if (memcmp(start, magic, sizeof magic) != 0)
        return CW_OK;
    const unsigned version = start[sizeof magic];
    const size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    uint32_t length = 0;
    memcpy(&length, start + VERSION_END, length_size);
    out->size = VERSION_END + length_size + length;
    if (out->size > reader->size)
        return cw_fail(CW_E_BAD_JOB, "it is cut short, in its .npy header");
    if (version < 1 || version > 3 || length > MAX_HEADER)
        return cw_fail(CW_E_BAD_JOB, "its .npy header is damaged, or of an unknown version");

    char *text = cw_arena_alloc(arena, (size_t)length + 1, 1);
    if (!text)
        return CW_E_NO_MEMORY;
    CW_TRY(cw_reader_read(reader, VERSION_END + length_size, length, text));
    dictionary found = {0};
    CW_TRY(read_dictionary(text, &found));
    CW_TRY(read_type(found.descr, out));
    return read_layout(&found, reader->size - out->size, arena, out);
}

void cw_npy_write_header(const cw_job_shape *shape, FILE *file) {
    enum { ALIGNMENT = 64, LONGEST_SIZE = sizeof "18446744073709551615, " };
    const cw_job_type *type = shape->type;
    char text[128 + CW_JOB_MAX_RANK * LONGEST_SIZE];
    int length =
        snprintf(text, sizeof text, "{'descr': '%c%c%u', 'fortran_order': False, 'shape': (",
                 type->size > 1 ? '<' : '|',
                 strcmp(type->name, "bf16") == 0 ? 'u' : type->numpy_kind, type->size);
    for (size_t i = 0; i < shape->rank; i++)
        length += snprintf(text + length, LONGEST_SIZE, "%" PRIu64 ", ", shape->sizes[i]);
    const int used = VERSION_END + (int)sizeof(uint16_t) + length + (int)strlen(")}\n");
    const int padding = (ALIGNMENT - used % ALIGNMENT) % ALIGNMENT;
    const int size = used + padding - VERSION_END - (int)sizeof(uint16_t);
    (void)fprintf(file, "%.6s%c%c%c%c%s)}%*s\n", magic, 1, 0, size & 0xff, size >> 8, text, padding,
                  "");
}
