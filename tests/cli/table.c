/* The table that `inspect` prints: its columns, its filters and its shortened names. */
#include "run.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

TestSuite(table, .init = enter_fixtures);

/* A file in memory, which the command inherits. The path lasts until the next call. */
static const char *file_of(const void *bytes, size_t size) {
    static char path[32];
    const int file = memfd_create("image", 0);
    cr_assert_eq(write(file, bytes, size), (ssize_t)size);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

static const char *ptx_of(const char *declarations) {
    char text[4096];
    const int size = snprintf(text, sizeof text,
                              ".version 7.0\n.target sm_75\n.address_size 64\n%s", declarations);
    return file_of(text, (size_t)size);
}

#define KERNEL(symbol) ".entry " symbol "() {}\n"
#define ROW(name) "  kernel       0  " name "\n"

/* Leaves this many columns for names. */
static void set_room(size_t room) {
    char columns[32];
    (void)snprintf(columns, sizeof columns, "%zu", room + strlen(ROW("")) - 1);
    cr_assert_eq(setenv("COLUMNS", columns, 1), 0);
}

Test(table, has_a_row_for_each_kernel_and_variable) {
    RUN(DONE, "inspect", "unlinked.a", "--sm", "sm_90");
    SAME_TEXT(out, "unit 0: unlinked.a (user.o), relocatable\n"
                   "  targets  [sm_90] compute_90\n"
                   "  KIND     BYTES  NAME\n"
                   "  kernel       8  sim::step(float*)\n"
                   "                    0  read, written     float*\n"
                   "  global       4  sim::steps\n"
                   "  constant     4  sim::twin<int>\n"
                   "\n"
                   "unit 1: unlinked.a (owner.o), relocatable\n"
                   "  targets  [sm_90] compute_90\n"
                   "  KIND     BYTES  NAME\n"
                   "  constant     4  sim::dt\n"
                   "  global       4  sim::steps\n"
                   "  constant     4  sim::twin<int>\n"
                   "\n"
                   "1 kernel and 5 variables in 2 units.\n");
    cr_assert_str_empty(err);
}

Test(table, full_adds_symbols_and_parameters_and_shortens_nothing) {
    set_room(10);
    RUN(DONE, "inspect", "sample.cubin", "--full");
    HAS(out, "  kernel      12  fx::fill<double>(double*, unsigned int)\n"
             "                    symbol _ZN2fx4fillIdEEvPT_j\n"
             "                    params 8 at 0, 4 at 8\n"
             "                    0  unknown           double*\n"
             "                    1  -                 unsigned int\n"
             "                    analysis incomplete: it has no PTX\n"
             "  kernel       0  greet\n"
             "                    analysis incomplete: it has no PTX\n"
             "  kernel ");
    LACKS(out, "...");
}

Test(table, a_kernel_without_types_shows_what_its_ptx_does) {
    RUN(DONE, "inspect",
        ptx_of(".entry k(.param .u64 a, .param .align 4 .b8 b[12]) {\n"
               ".reg .u64 %p; ld.param.u64 %p, [a]; ld.global.u64 %p, [%p]; st.u32 [%p], 1; }\n"));
    HAS(out, "  kernel      20  k\n"
             "                    0  at least read     (pointer, 8 bytes)\n"
             "                    1  unknown           (struct, 12 bytes)\n"
             "                    cannot run concurrently with other nodes: it dereferences a "
             "pointer that it loads from memory\n");
}

Test(table, a_long_type_is_shortened) {
    set_room(40);
    RUN(DONE, "inspect",
        ptx_of(".entry _Z1kP3BoxI17AVeryLongArgument10AnotherOneE(.param .u64 a) {}"));
    HAS(out, "  0  unused            Box<...>*\n");
}

Test(table, a_long_listing_is_analysed_only_on_request) {
    char text[8192] = ".version 7.0\n.target sm_75\n.address_size 64\n";
    size_t size = strlen(text);
    for (int i = 0; i <= 200; i++)
        size +=
            (size_t)snprintf(text + size, sizeof text - size, ".entry k%d(.param .u8 a) {}\n", i);
    const char *path = file_of(text, size);
    RUN(DONE, "inspect", path);
    HAS(out,
        "Over 200 kernels are listed, so their parameters are not; use --filter or --access.\n");
    LACKS(out, "1 byte)");
    RUN(DONE, "inspect", path, "--json");
    HAS(out, "\"analysis\": null");
    RUN(DONE, "inspect", path, "--access");
    HAS(out, "1 byte)");
    LACKS(out, "--access");
    RUN(DONE, "inspect", path, "--filter", "k1");
    HAS(out, "1 byte)");
}

Test(table, a_large_size_widens_the_column_in_every_unit) {
    RUN(DONE, "inspect", "user.o", ptx_of(".global .b8 pool[12345678];\n"));
    HAS(out, "  KIND        BYTES  NAME\n  kernel          8  sim::step(float*)\n");
    HAS(out, "  KIND        BYTES  NAME\n  global   12345678  pool\n");
}

Test(table, numbers_sort_by_value) {
    RUN(DONE, "inspect",
        ptx_of(KERNEL("_Z1kILi128EEvv") KERNEL("_Z1kILi64EEvv") KERNEL("_Z1kILi16EEvv")
                   KERNEL("_Z1kILi19EEvv")));
    HAS(out, ROW("k<16>()") ROW("k<19>()") ROW("k<64>()") ROW("k<128>()"));
}

Test(table, empty_units_that_are_alike_are_shown_once) {
    /* Fatbins in a row are the units of one image. The first three have nothing for sm_90. */
    static const char *const parts[] = {"owner_lto.fatbin", "owner_lto.fatbin", "owner_lto.fatbin",
                                        "sample_zstd.fatbin", "sample_zstd.fatbin"};
    char *bytes;
    size_t size;
    FILE *joined = open_memstream(&bytes, &size);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        size_t part_size;
        char *part = read_file(parts[i], &part_size);
        cr_assert_eq(fwrite(part, 1, part_size, joined), part_size);
        free(part);
    }
    cr_assert_eq(fclose(joined), 0);
    const char *path = file_of(bytes, size);
    free(bytes);

    RUN(DONE, "inspect", path, "--sm", "90");
    HAS(out, "units 0 to 2: ");
    HAS(out, "(none is used)\n\nunit 3: ");
    HAS(out, "\nunit 4: ");
    HAS(out, " in 5 units.\n");
    RUN(BAD_INPUT, "inspect", path, "--sm", "90", "--filter", "absent");
    HAS(err, "Not searched: 3 units");
}

Test(table, a_filter_leaves_out_the_units_with_no_match) {
    RUN(DONE, "inspect", "unlinked.a", "--filter", "::DT");
    SAME_TEXT(out, "unit 1: unlinked.a (owner.o), relocatable\n"
                   "  targets  [sm_90] compute_90\n"
                   "  KIND     BYTES  NAME\n"
                   "  constant     4  sim::dt\n"
                   "\n"
                   "0 of 1 kernel and 1 of 5 variables in 1 of 2 units.\n");
}

Test(table, every_filter_must_match) {
    RUN(DONE, "inspect", "sample.ptx", "--filter", "int*", "--filter", "tile");
    HAS(out, "tiled(char, Tile, int*)\n");
    HAS(out, "\n\n1 of ");
    RUN(BAD_INPUT, "inspect", "unlinked.a", "--filter", "twin", "--filter", "step");
    cr_assert_str_empty(out);
    SAME_TEXT(err,
              "cuwright: no name contains \"twin\" and \"step\", among 1 kernel and 5 variables\n");
}

Test(table, a_filter_takes_the_start_of_a_symbol_but_not_its_inside) {
    RUN(DONE, "inspect", "sample.ptx", "--filter", "_ZN2fx4fill");
    HAS(out, "fx::fill<double>");
    RUN(BAD_INPUT, "inspect", "sample.ptx", "--filter", "2fx4fill");
}

/* gemm<lib::Shape<128, 64, DEPTH>, lib::Layout, lib::Epilogue<lib::Identity>, LAST>(float*) */
#define GEMM(depth, last)                            \
    KERNEL("_Z4gemmIN3lib5ShapeILi128ELi64ELi" depth \
           "EEEN3lib6LayoutEN3lib8EpilogueIN3lib8IdentityEEE" last "EvPf")

Test(table, a_name_is_shortened_only_as_far_as_it_must_be) {
    static const char whole[] =
        "gemm<lib::Shape<128, 64, 8>, lib::Layout, lib::Epilogue<lib::Identity>, int>(float*)";
    static const char *const steps[] = {
        whole,
        "gemm<Shape<128, 64, 8>, Layout, Epilogue<Identity>, int>(...)",
        "gemm<Shape<128, 64, 8>, Layout, Epilogue<...>, ...>(...)",
        "gemm<Shape<128, 64, 8>, Layout, ...>(...)",
        "gemm<Shape<128, ...>, ...>(...)",
        "gemm<...>(...)",
    };
    const char *path = ptx_of(GEMM("8", "i"));
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        char row[128];
        (void)snprintf(row, sizeof row, ROW("%s"), steps[i]);
        set_room(strlen(steps[i]));
        RUN(DONE, "inspect", path);
        HAS(out, row);
        cr_assert_eq(strstr(out, "1 name is shortened with \"...\"; --full") != NULL, i > 0, "%s",
                     out);
    }
}

Test(table, shortened_names_keep_their_differences) {
    set_room(1);
    RUN(DONE, "inspect",
        ptx_of(GEMM("8", "i") GEMM("8", "d") GEMM("8", "f") GEMM("32", "i") KERNEL("_Z5scaleyPf")
                   KERNEL("_Z5scaleyPd") KERNEL("plain")));
    HAS(out,
        ROW("gemm<Shape<_, _, 8>, _, _, double>(...)") ROW("gemm<Shape<_, _, 8>, _, _, float>(...)")
            ROW("gemm<Shape<_, _, 8>, _, _, int>(...)") ROW("gemm<Shape<_, _, 32>, ...>(...)")
                ROW("plain") ROW("scale(_, double*) ...") ROW("scale(_, float*) ..."));
    HAS(out, "6 names are shortened");
}

/* The filter hides the kernels that make the last argument matter. */
Test(table, a_shortened_name_finds_its_kernel) {
    set_room(1);
    const char *path = ptx_of(GEMM("8", "i") GEMM("8", "d") GEMM("64", "d") GEMM("128", "d"));
    RUN(DONE, "inspect", path, "--filter", "int>");
    HAS(out, ROW("gemm<Shape<_, _, 8>, _, _, int>(...)"));
    RUN(DONE, "resolve", "gemm<Shape<_, _, 8>, _, _, int>(...)", path);
    HAS(out, "ELi8EEE");
    RUN(DONE, "inspect", path, "--filter", "64, 64");
    HAS(out, ROW("gemm<Shape<_, 64, 64>, ...>(...)"));
    RUN(DONE, "resolve", "gemm<Shape<_, 64, 64>, ...>(...)", path);
    HAS(out, "ELi64ELi64EEE");
}

Test(table, a_list_that_ends_sooner_needs_no_parameters) {
    set_room(1);
    RUN(DONE, "inspect", ptx_of(KERNEL("_Z1kI1AIiEEvPfi") KERNEL("_Z1kI1AIiEdEvPfi")));
    HAS(out, ROW("k<A<...>>(...)") ROW("k<A<...>, double>(...)"));
}

Test(table, a_namespace_stays_where_names_first_differ) {
    set_room(1);
    RUN(DONE, "inspect",
        ptx_of(KERNEL("_Z1kIN3lib1a1TEEvi") KERNEL("_Z1kIN3lib1b1TEEvi")
                   KERNEL("_Z1kIN3lib1b1UEEvi")));
    HAS(out, ROW("k<a::T>(...)") ROW("k<b::T>(...)") ROW("k<b::U>(...)"));
}

Test(table, a_name_that_only_loses_namespaces_is_marked_too) {
    set_room(20);
    RUN(DONE, "inspect", ptx_of(".global .b8 _ZN3BoxIN7library4ItemEE5inner5countE;\n"));
    HAS(out, "  Box<...>::inner::count\n");
    set_room(30);
    RUN(DONE, "inspect", ptx_of(".global .b8 _ZN3BoxIN7library4ItemEE5inner5countE;\n"));
    HAS(out, "  Box<Item>::inner::count ...\n");
}

Test(table, a_filter_searches_the_whole_name_and_shows_what_it_found) {
    set_room(1);
    RUN(DONE, "inspect", ptx_of(GEMM("8", "i")), "--filter", "identity", "--filter", "lib::Shape");
    HAS(out, ROW("gemm<lib::Shape<...>, _, Epilogue<Identity>, ...>(...)"));
}

/* sample.cubin, with other bytes for the name of the type in tiled(char, Tile, int*). */
static const char *with_tile_as(const char name[static 4]) {
    size_t size;
    char *bytes = read_file("sample.cubin", &size);
    for (char *at = bytes; (at = memmem(at, size - (size_t)(at - bytes), "4Tile", 5));)
        at = mempcpy(at + 1, name, 4);
    const char *path = file_of(bytes, size);
    free(bytes);
    return path;
}

static void expect_width(const char *type, const char *shown, size_t width) {
    const char *path = with_tile_as(type);
    const size_t others = strlen("tiled(char, , int*)");
    set_room(others + width);
    RUN(DONE, "inspect", path, "--filter", "tiled");
    HAS(out, shown);
    set_room(others + width - 1);
    RUN(DONE, "inspect", path, "--filter", "tiled");
    HAS(out, ", ...)\n");
    RUN(DONE, "inspect", path, "--full");
    cr_assert_null(strpbrk(out, "\x1b"));
}

Test(table, names_are_measured_in_columns_and_stay_text) {
    cr_assert_eq(setenv("LC_ALL", "C", 1), 0);
    expect_width("éè", "(char, éè, int*)\n", 2);
    expect_width("界x", "(char, 界x, int*)\n", 3);
    expect_width("\x1b[2J", "(char, \\x1b[2J, int*)\n", 7);
}

Test(table, a_terminal_gives_the_width) {
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0)
        cr_skip_test("this machine has no pseudo-terminals");
    cr_assert_eq(unlockpt(master), 0);
    cr_assert_eq(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_col = 40}), 0);
    const int terminal = open(ptsname(master), O_WRONLY | O_NOCTTY);
    cr_assert_eq(run_into(terminal, ARGS("inspect", "sample.ptx", "--filter", "fill")), DONE);
    size_t length = 0;
    for (ssize_t got; (got = read(master, out + length, sizeof out - 1 - length)) > 0;)
        length += (size_t)got;
    out[length] = '\0';
    HAS(out, "  fx::fill<double>(...)\r\n");
    close(master);
}
