#include "job/text/data.h"

#include "job/text/npy.h"

/* ---- Shapes ---- */

void cw_job_suggest_type(cw_nearest *nearest) {
    static const char *const synonyms[][2] = {
        {"float", "f32"},    {"double", "f64"},  {"half", "f16"},    {"int", "i32"},
        {"unsigned", "u32"}, {"float32", "f32"}, {"float64", "f64"}, {"int32", "i32"}};
    for (size_t i = 0; i < CW_JOB_TYPE_COUNT; i++)
        cw_nearest_try(nearest, cw_job_types[i].name);
    for (size_t i = 0; i < CW_COUNT_OF(synonyms); i++)
        if (cw_text_is(nearest->given, synonyms[i][0]))
            nearest->word = synonyms[i][1];
}

static cw_status scan_type(cw_scanner *s, const cw_job_type **out) {
    const char *start = cw_scan_position(s);
    const cw_text name = {start, (size_t)(cw_skip_word(start) - start)};
    if (!name.length)
        return cw_scan_unexpected(s, "a type, such as f32,");
    s->at += name.length;
    *out = cw_job_type_named(name);
    if (*out)
        return CW_OK;
    cw_nearest nearest = {.given = name};
    cw_job_suggest_type(&nearest);
    return cw_scan_fail(s, start, "'%.*s' is not a type%s", (int)name.length, name.start,
                        cw_label_nearest(&nearest).text);
}

cw_status cw_scan_shape(cw_scanner *s, cw_job_name *inputs[3], cw_job_shape *out) {
    const uint64_t most_bytes = UINT64_C(1) << 44;
    uint64_t sizes[CW_JOB_MAX_RANK + 1];
    *out = (cw_job_shape){.count = 1};
    CW_TRY(scan_type(s, &out->type));
    CW_TRY(cw_scan_expect(s, "["));
    size_t input_count = 0;
    do {
        const char *start = cw_scan_position(s);
        cw_job_name *input;
        CW_TRY(cw_scan_declared(s, inputs ? CW_JOB_INPUT : 0, &input));
        if (input ? input_count == 3 : out->rank == CW_JOB_MAX_RANK)
            return cw_scan_fail(
                s, start,
                "there can be at most %d dimensions, of which at most three can be inputs",
                CW_JOB_MAX_RANK);
        if (input && inputs) {
            inputs[input_count++] = input;
            continue;
        }
        CW_TRY(cw_scan_count(s, 1, UINT64_MAX, &sizes[out->rank]));
        if (sizes[out->rank] > most_bytes / out->type->size / out->count)
            return cw_scan_at(s, start,
                              cw_fail(CW_E_LIMIT, "the size is over the limit of 16 TiB"));
        out->count *= sizes[out->rank++];
    } while (cw_scan_take(s, ","));
    sizes[out->rank] = 0;
    out->sizes = cw_arena_copy(s->arena, sizes, (out->rank + 1) * sizeof *sizes);
    return out->sizes ? cw_scan_expect(s, "]") : CW_E_NO_MEMORY;
}

/* ---- Files ---- */

cw_status cw_scan_path(cw_scanner *s, const char *directory, const char **out) {
    const char *given;
    CW_TRY(cw_scan_template(s, &given));
    directory = *given == '/' ? "" : directory;
    char *path = cw_arena_alloc(s->arena, strlen(directory) + strlen(given) + 1, 1);
    if (!path)
        return CW_E_NO_MEMORY;
    stpcpy(stpcpy(path, directory), given);
    *out = path;
    return CW_OK;
}

static cw_status check_raw_file(const cw_reader *reader, const cw_job_shape *shape) {
    if (shape->type && reader->size == shape->count * shape->type->size)
        return CW_OK;
    char start[2] = {0};
    CW_TRY(cw_reader_read(reader, 0, reader->size < sizeof start ? 0 : sizeof start, start));
    if (memcmp(start, "PK", sizeof start) == 0)
        return cw_fail(CW_E_BAD_JOB, "it is a zip archive, as from numpy.savez or torch.save; save "
                                     "the one array with numpy.save");
    if (!shape->type)
        return cw_fail(CW_E_BAD_JOB, "it is not an .npy file, so give its type and shape, as in "
                                     "f32[n] = @file");
    return cw_fail(CW_E_BAD_JOB,
                   "it is not an .npy file, and it has %" PRIu64 " bytes where %s[%" PRIu64
                   "] needs %" PRIu64,
                   reader->size, shape->type->name, shape->count, shape->count * shape->type->size);
}

static cw_status check_file(const cw_reader *reader, cw_arena *arena, cw_job_shape *shape,
                            cw_job_data *out) {
    cw_npy_header header;
    CW_TRY(cw_npy_read_header(reader, arena, &header));
    out->offset = header.size;
    if (!header.size)
        return check_raw_file(reader, shape);
    const cw_job_type *bf16 = cw_job_type_named(cw_text_of("bf16"));
    header.shape.type = header.shape.type ? header.shape.type : bf16;
    if (!shape->type)
        *shape = header.shape;
    if (shape->type == bf16 ? header.item_size != bf16->size : shape->type != header.shape.type)
        return cw_fail(CW_E_BAD_JOB, "it holds %s, and %s is needed; convert it with astype",
                       header.shape.type->name, shape->type->name);
    if (!header.shape.count)
        return cw_fail(CW_E_BAD_JOB, "its array is empty");
    if (shape->count != header.shape.count)
        return cw_fail(CW_E_BAD_JOB, "it has %" PRIu64 " items, and %" PRIu64 " are needed",
                       header.shape.count, shape->count);
    return CW_OK;
}

static cw_status read_file(cw_scanner *s, const char *directory, cw_job_shape *shape,
                           cw_job_data *out) {
    const char *start = cw_scan_position(s);
    out->kind = CW_DATA_FILE;
    CW_TRY(cw_scan_path(s, directory, &out->path));
    cw_reader reader;
    cw_status status = cw_reader_open(out->path, &reader);
    if (status == CW_OK) {
        status = check_file(&reader, s->arena, shape, out);
        cw_reader_close(&reader);
    }
    if (status != CW_OK)
        cw_error_prefix("%s", out->path);
    out->type = shape->type;
    return cw_scan_at(s, start, status);
}

static cw_status get_from_file(const cw_job_data *data, uint64_t first, size_t count, void *out) {
    cw_reader reader;
    CW_TRY_AT(cw_reader_open(data->path, &reader), "%s", data->path);
    const cw_status status = cw_reader_read(&reader, data->offset + first * data->type->size,
                                            count * data->type->size, out);
    cw_reader_close(&reader);
    if (status != CW_OK)
        cw_error_prefix("%s", data->path);
    return status;
}

/* ---- Computed items ---- */

static cw_job_number iota_at(const cw_job_data *data, uint64_t index) {
    const cw_job_number first = data->numbers[0], step = data->numbers[1];
    return first.is_real || step.is_real
               ? cw_job_number_of_real(first.real + step.real * (double)index)
               : cw_job_number_of_integer(first.integer + step.integer * index);
}

static cw_job_integer round_down(double value) {
    const cw_job_integer whole = (cw_job_integer)value;
    return whole - ((double)whole > value);
}

/* The generator is SplitMix64. */
static double random_real(const cw_job_data *data, uint64_t index) {
    uint64_t z = data->seed + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    z ^= z >> 31;
    const double low = data->numbers[0].real, high = data->numbers[1].real;
    return low + (high - low) * ((double)(int64_t)(z >> 11) * 0x1p-53);
}

static cw_job_number random_at(const cw_job_data *data, uint64_t index) {
    const cw_job_number low = data->numbers[0], high = data->numbers[1];
    const double value = random_real(data, index);
    if (data->type->fraction_bits)
        return cw_job_number_of_real(value);
    const cw_job_integer whole = round_down(value); /* doubles may have rounded it out of range */
    return cw_job_number_of_integer(whole < low.integer     ? low.integer
                                    : whole >= high.integer ? high.integer - 1
                                                            : whole);
}

/* FNV-1a. */
static uint64_t seed_of(const char *name) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    return hash;
}

/* For an integer type, they become integers. */
static cw_status read_two_numbers(cw_scanner *s, cw_job_data *out) {
    for (size_t i = 0; i < 2; i++) {
        const char *start = cw_scan_position(s);
        CW_TRY(cw_scan_expression(s, &out->numbers[i]));
        if (!out->type->fraction_bits) {
            cw_job_integer whole;
            CW_TRY(cw_scan_at(s, start, cw_job_number_to_integer(out->numbers[i], &whole)));
            out->numbers[i] = cw_job_number_of_integer(whole);
        }
        CW_TRY(cw_scan_expect(s, i ? ")" : ","));
    }
    return CW_OK;
}

static cw_status check_computed(const cw_job_data *data, uint64_t count) {
    cw_job_number ends[2] = {data->numbers[0], data->numbers[1]};
    if (data->kind == CW_DATA_IOTA)
        ends[1] = iota_at(data, count ? count - 1 : 0);
    else if (!(ends[0].is_real || ends[1].is_real ? ends[0].real < ends[1].real
                                                  : ends[0].integer < ends[1].integer))
        return cw_fail(CW_E_BAD_JOB, "random(low, high) needs low to be less than high");
    else if (!data->type->fraction_bits)
        ends[1] = cw_job_number_of_integer(ends[1].integer - 1);
    if (!__builtin_isfinite(ends[1].real - ends[0].real))
        return cw_fail(CW_E_BAD_JOB, "the range of the items is not finite");
    uint64_t unused;
    CW_TRY_AT(cw_job_encode(data->type, ends[0], &unused), "the lowest value of its range");
    CW_TRY_AT(cw_job_encode(data->type, ends[1], &unused), "the highest value of its range");
    return CW_OK;
}

/* ---- Any data ---- */

cw_status cw_scan_list(cw_scanner *s, cw_job_data *out) {
    size_t room = 1;
    for (const char *at = s->at; (at = strchr(at, ',')); at++)
        room++;
    char *list = cw_arena_alloc(s->arena, room, out->type->size);
    if (!list)
        return CW_E_NO_MEMORY;
    out->list = list;
    do {
        uint64_t bits;
        CW_TRY(cw_scan_item(s, out->type, &bits));
        memcpy(list + out->list_count++ * out->type->size, &bits, out->type->size);
    } while (cw_scan_take(s, ","));
    return CW_OK;
}

static cw_status read_list(cw_scanner *s, uint64_t count, cw_job_data *out) {
    const char *start = cw_scan_position(s);
    CW_TRY(cw_scan_list(s, out));
    return out->list_count > 1 && out->list_count > count
               ? cw_scan_fail(s, start, "there are %" PRIu64 " numbers for %" PRIu64 " item%s",
                              out->list_count, count, cw_plural(count))
               : CW_OK;
}

/* A wrong word here is more likely a buffer or a generator than a param. */
static cw_status check_first_word(cw_scanner *s) {
    static const char *const words[] = {"iota", "random", "min", "max", "cdiv", "inf", "nan", NULL};
    const char *start = cw_scan_position(s);
    cw_text name;
    CW_TRY(cw_scan_name(s, &name));
    s->at = start;
    for (size_t i = 0; name.start && words[i]; i++)
        if (cw_text_is(name, words[i]))
            return i == 1 && !cw_job_look_up(s->names, name)
                       ? cw_scan_fail(s, start, "random needs a range, as in random(-1, 1)")
                       : CW_OK;
    cw_job_name *unused;
    return name.start ? cw_scan_at(s, start,
                                   cw_job_find(s->names, name, CW_JOB_BUFFER | CW_JOB_PARAM,
                                               "a buffer or a param", words, &unused))
                      : CW_OK;
}

static cw_status read_data(cw_scanner *s, uint64_t count, cw_job_data *out) {
    const char *start = cw_scan_position(s);
    const bool is_iota = cw_scan_take_call(s, "iota");
    if (is_iota || cw_scan_take_call(s, "random")) {
        out->kind = is_iota ? CW_DATA_IOTA : CW_DATA_RANDOM;
        CW_TRY(read_two_numbers(s, out));
        return cw_scan_at(s, start, check_computed(out, count));
    }
    if (cw_scan_take_keyword(s, "iota")) {
        out->kind = CW_DATA_IOTA;
        out->numbers[1] = cw_job_number_of_integer(1);
        return cw_scan_at(s, start, check_computed(out, count));
    }
    cw_job_name *buffer;
    CW_TRY(cw_scan_declared(s, CW_JOB_BUFFER, &buffer));
    s->at = start;
    if (!buffer) {
        CW_TRY(check_first_word(s));
        return read_list(s, count, out);
    }
    out->kind = CW_DATA_BUFFER;
    out->type = buffer->shape.type;
    CW_TRY(cw_scan_items(s, &out->items));
    return out->items.slice.count == count
               ? CW_OK
               : cw_scan_fail(s, start, "this has %" PRIu64 " items, and %" PRIu64 " are needed",
                              out->items.slice.count, count);
}

cw_status cw_scan_data(cw_scanner *s, const char *directory, const char *name, cw_job_shape *shape,
                       cw_job_data *out) {
    *out = (cw_job_data){.type = shape->type, .seed = seed_of(name)};
    if (cw_scan_take(s, "@"))
        return read_file(s, directory, shape, out);
    if (!shape->type)
        return cw_scan_unexpected(s, "an .npy file, as @x.npy,");
    CW_TRY(read_data(s, shape->count, out));
    return cw_scan_end(s);
}

cw_job_data cw_job_unwritten_data(const cw_job_type *type) {
    static const uint64_t ones = UINT64_MAX;
    return (cw_job_data){.kind = CW_DATA_LIST, .type = type, .list = &ones, .list_count = 1};
}

static void get_from_list(const cw_job_data *data, uint64_t first, size_t count, char *out) {
    const size_t size = data->type->size, total = count * size;
    size_t done = 0;
    for (uint64_t i = 0; i < count && i < data->list_count; i++, done += size)
        memcpy(out + done, (const char *)data->list + (first + i) % data->list_count * size, size);
    for (; done < total; done *= 2)
        memcpy(out + done, out, done < total - done ? done : total - done);
}

cw_status cw_job_data_get(const cw_job_data *data, uint64_t first, size_t count, void *out) {
    if (data->kind == CW_DATA_FILE)
        return get_from_file(data, first, count, out);
    if (data->kind == CW_DATA_LIST) {
        get_from_list(data, first, count, out);
        return CW_OK;
    }
    /* The usual input of a benchmark, which a sweep makes again for each point. */
    if (data->kind == CW_DATA_RANDOM && data->type->kind == CW_VALUE_F32) {
        for (size_t i = 0; i < count; i++)
            ((float *)out)[i] = (float)random_real(data, first + i);
        return CW_OK;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        CW_TRY(cw_job_encode(data->type,
                             (data->kind == CW_DATA_IOTA ? iota_at : random_at)(data, first + i),
                             &bits));
        memcpy((char *)out + i * data->type->size, &bits, data->type->size);
    }
    return CW_OK;
}

uint64_t cw_job_data_hash(const cw_job_data *data) {
    uint64_t words[] = {data->kind,
                        data->list ? cw_hash(data->list, data->list_count * data->type->size) : 0,
                        data->path ? cw_hash(data->path, strlen(data->path)) : 0,
                        data->items.buffer ? data->items.buffer->fingerprint : 0,
                        data->items.slice.first,
                        data->seed,
                        (uint64_t)data->numbers[0].integer,
                        (uint64_t)data->numbers[1].integer,
                        0,
                        0};
    memcpy(&words[CW_COUNT_OF(words) - 2], &data->numbers[0].real, sizeof(double));
    memcpy(&words[CW_COUNT_OF(words) - 1], &data->numbers[1].real, sizeof(double));
    return cw_hash(words, sizeof words);
}
