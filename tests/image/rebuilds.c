/* Files that are written again while or after they are read, as a build does. */
#include "common.h"

#include "image/scan.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const files[] = {"sample.ptx", "sample.cubin", "sample_lz4.fatbin", "sample.so",
                                    "sample.a"};

static scratch_file copy_of(const char *name) {
    size_t size;
    char *bytes = read_file(fixture(name), &size);
    const scratch_file file = make_file(bytes, size);
    free(bytes);
    return file;
}

/* Releases the image. */
static void expect_sample(cw_image *image) {
    cw_catalog got;
    cw_catalog wanted;
    OK(cw_catalog_read(&image, 1, &(cw_catalog_request){.sm = 90}, &got));
    OK(READ(&wanted, 90, "sample.cubin"));
    SAME_TEXT(summary(&got.units[0].code), summary(&wanted.units[0].code));
    cw_catalog_free(&got);
    cw_catalog_free(&wanted);
    OK(cw_image_release(image));
}

Test(rebuilds, an_open_image_needs_its_file_no_more) {
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        const scratch_file file = copy_of(files[i]);
        cw_image *image;
        OK(cw_image_scan_file(file.path, NULL, &image));
        cr_assert_eq(ftruncate(file.descriptor, 0) | close(file.descriptor), 0);
        expect_sample(image);
    }
}

Test(rebuilds, a_file_cut_short_under_its_reader_is_an_error) {
    for (size_t i = 0; i < CW_COUNT_OF(files); i++) {
        const scratch_file file = copy_of(files[i]);
        cw_reader reader;
        OK(cw_reader_open(file.path, &reader));
        cr_assert_eq(ftruncate(file.descriptor, (off_t)reader.size / 2), 0);
        cw_contents contents = {0};
        cr_assert_neq(cw_contents_scan(&reader, &contents), CW_OK, "%s", files[i]);
        cr_assert(cw_reader_has_changed(&reader));
        cw_contents_free(&contents);
        cw_reader_close(&reader);
        close(file.descriptor);
    }
}

typedef struct writer {
    scratch_file file;
    atomic_bool stop;
} writer;

/* It changes no byte, so the only failure can be that the change was noticed. */
static void *keep_touching(void *self) {
    writer *w = self;
    for (time_t second = 1; !w->stop; second++)
        (void)futimens(w->file.descriptor, (struct timespec[]){{second, 0}, {second, 0}});
    return NULL;
}

Test(rebuilds, a_file_written_to_while_it_is_read_is_refused, .timeout = 120) {
    writer w = {.file = copy_of("sample.so")};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, keep_touching, &w), 0);
    cw_image *image;
    cw_status status;
    while ((status = cw_image_scan_file(w.file.path, NULL, &image)) == CW_OK)
        OK(cw_image_release(image));
    FAILS(status, CW_E_IO, w.file.path, "changed while it was being read");
    w.stop = true;
    cr_assert_eq(pthread_join(thread, NULL), 0);

    OK(cw_image_scan_file(w.file.path, NULL, &image));
    expect_sample(image);
    close(w.file.descriptor);
}
