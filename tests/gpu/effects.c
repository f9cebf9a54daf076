/* examples/effects, driven through its standard input. Each frame that it writes is held against
 * the CPU's. */
#include "../effects/folder.h"
#include "../effects/frames.h"
#include "../effects/reference.h"
#include "../support/scene.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_FRAMES = 32 };

/* What the host should be doing at present. It starts as the plugins' defaults. */
static struct { double enabled, radius; } blur = {1, 2};
static struct { double enabled, exposure, saturation, warmth; } grade = {1, 0, 1.25, 0.1};
static struct {
    double enabled, radius, strength;
    void (*code)(bitmap image, double radius, double strength);
} vignette = {1, 0.4, 0.7, reference_vignette};

static pid_t host;
static FILE *to_host;
static FILE *from_host;
static char said[16384]; /* since the latest frame was sent */

static bitmap expected[MOST_FRAMES];
static int frame_count;

TestSuite(effects, .fini = remove_folder);

static void start(const char *const *arguments) {
    int input[2];
    int output[2];
    cr_assert(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDERR_FILENO);
    cr_assert_eq(posix_spawn(&host, *arguments, &actions, NULL, (char **)arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    to_host = fdopen(input[1], "w");
    from_host = fdopen(output[0], "r");
    cr_assert(to_host && from_host);
}

static void start_with_copies(void) {
    need_gpu();
    enter_folder();
    start(EFFECTS("-p", "blur.so", "-p", "grade.so", "-p", "vignette.so", "-"));
}

/* Reads up to a line that starts with `word`, or with NULL to the end. */
static void listen_until(const char *word) {
    char *line = said;
    for (*line = '\0'; fgets(line, (int)(said + sizeof said - line), from_host);
         line += strlen(line)) {
        cr_assert_lt(line + 1, said + sizeof said, "the host says too much:\n%s", said);
        if (word && strncmp(line, word, strlen(word)) == 0)
            return;
    }
    cr_assert_null(word, "the host ended early:\n%s", said);
}

#define SAID(phrase) cr_assert_not_null(strstr(said, phrase), "no \"%s\" in:\n%s", phrase, said)
#define DID_NOT_SAY(phrase) cr_assert_null(strstr(said, phrase), "\"%s\" is in:\n%s", phrase, said)

#define SET(setting, value) cr_assert_gt(fprintf(to_host, #setting "=%g\n", (setting) = (value)), 0)

/* Writes in-N.png, which is unlike every other frame, and works out what out-N.png must be. */
static void make_frame(int width, int height) {
    cr_assert_lt(frame_count, MOST_FRAMES);
    const bitmap image = new_bitmap(width, height);
    uint32_t noise = (uint32_t)frame_count;
    for (int i = 0; i < width * height; i++) {
        for (int channel = 0; channel < 4; channel++) {
            noise = noise * 1664525 + 1013904223;
            const int ramp = i % width * (channel + 1) + i / width * 3 + frame_count * 37;
            image.pixels[i][channel] = (uint8_t)((uint32_t)ramp % 192 + (noise >> 26));
        }
    }
    write_input_frame(frame_count, image);

    if (blur.enabled != 0)
        reference_blur(image, (int)blur.radius);
    if (grade.enabled != 0)
        reference_grade(image, grade.exposure, grade.saturation, grade.warmth);
    if (vignette.enabled != 0)
        vignette.code(image, vignette.radius, vignette.strength);
    expected[frame_count++] = image;
}

/* Returns once the host has launched the frame. */
static void send_frame(int width, int height) {
    cr_assert_gt(fprintf(to_host, "in-%d.png:out-%d.png\n", frame_count, frame_count), 0);
    make_frame(width, height);
    cr_assert_eq(fflush(to_host), 0);
    listen_until("queued");
}

/* Floats and doubles round a few values apart, by one in each of the two effects that use them. */
static void check_frame(int frame) {
    const bitmap wanted = expected[frame];
    char path[32];
    (void)snprintf(path, sizeof path, "out-%d.png", frame);
    if (!wanted.pixels) {
        cr_expect_neq(access(path, F_OK), 0, "%s was written", path);
        return;
    }
    const bitmap got = read_output_frame(frame, wanted.width, wanted.height);
    const int count = wanted.width * wanted.height * 4;

    int unequal = 0;
    int worst = 0;
    for (int i = 0; i < count; i++) {
        const int error = abs(got.pixels[i / 4][i % 4] - wanted.pixels[i / 4][i % 4]);
        unequal += error != 0;
        worst = error > worst ? error : worst;
    }
    cr_expect(worst <= 2 && unequal <= count / 100, "%s: %d of %d values are off, by up to %d",
              path, unequal, count, worst);
    free(got.pixels);
    free(wanted.pixels);
}

static void check_frames(void) {
    cr_assert_gt(frame_count, 0);
    while (frame_count)
        check_frame(--frame_count);
}

static void finish(int status) {
    cr_assert_eq(fclose(to_host), 0);
    listen_until(NULL);
    (void)fclose(from_host);
    int ending;
    cr_assert_eq(waitpid(host, &ending, 0), host);
    cr_assert(WIFEXITED(ending) && WEXITSTATUS(ending) == status, "ended with 0x%x:\n%s", ending,
              said);
    check_frames();
}

Test(effects, command_line) {
    need_gpu();
    enter_folder();
    make_frame(64, 48);
    blur.radius = 3;
    grade.enabled = 0;
    make_frame(64, 48);
    expect_program(
        EFFECTS("in-0.png:out-0.png", "blur.radius=3", "grade.enabled=0", "in-1.png:out-1.png"), 0,
        LIST("wrote out-0.png\nwrote out-1.png"));
    check_frames();
}

Test(effects, three_frames_in_flight_keep_their_settings) {
    start_with_copies();
    for (int i = 0; i < 3; i++) {
        SET(blur.radius, 3 * i);
        send_frame(200, 120);
        DID_NOT_SAY("wrote");
    }
    SET(vignette.radius, 0.1); /* and blur.radius stays */
    send_frame(200, 120);
    SAID("wrote out-0.png\nqueued in-3.png");
    SET(grade.exposure, 0.3);
    SET(grade.saturation, 0.4);
    send_frame(200, 120);
    SET(grade.warmth, -0.2);
    SET(vignette.strength, 1);
    SET(blur.radius, 1000);
    send_frame(200, 120);
    finish(0);
    SAID("wrote out-3.png\nwrote out-4.png\nwrote out-5.png");
}

Test(effects, every_choice_of_effects) {
    start_with_copies();
    for (int i = 0; i < 16; i++) {
        SET(blur.enabled, i & 1);
        SET(grade.enabled, i >> 1 & 1);
        SET(vignette.enabled, i >> 2 & 1);
        if (i % 4 == 0) { /* while they are off */
            SET(blur.radius, i + 1);
            SET(grade.exposure, i / 50.0);
        }
        send_frame(70 + i / 2 * 9, 50);
    }
    finish(0);
}

Test(effects, resolution_changes) {
    static const int sizes[][2] = {{64, 48}, {64, 48}, {1280, 720}, {33, 7},      {7, 33},
                                   {1, 1},   {1, 300}, {300, 1},    {1920, 1080}, {64, 48}};
    start_with_copies();
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        send_frame(sizes[i][0], sizes[i][1]);
    finish(0);
}

Test(effects, reloads_with_frames_in_flight) {
    start_with_copies();
    SET(vignette.strength, 0.83);
    SET(vignette.radius, 0.27);
    for (int i = 0; i < 3; i++) {
        send_frame(320, 200);
        DID_NOT_SAY("reloaded");
    }

    put("vignette.fatbin", FIXTURES "wash.fatbin");
    vignette.code = reference_wash;
    send_frame(320, 200);
    SAID("reloaded vignette");
    SET(vignette.strength, 0.31);
    send_frame(400, 250);
    DID_NOT_SAY("reloaded");

    /* While it is off, and together with another plugin. */
    SET(vignette.enabled, 0);
    put("vignette.fatbin", PLUGINS "vignette.fatbin");
    put("blur.fatbin", PLUGINS "blur.fatbin");
    vignette.code = reference_vignette;
    send_frame(100, 60);
    SAID("reloaded blur\nreloaded vignette");
    SET(vignette.enabled, 1);
    send_frame(100, 60);
    finish(0);
}

/* The plugins outrun the host's PNG work, so it takes slow code to make launches wait in line. */
Test(effects, changes_behind_a_busy_gpu) {
    need_gpu();
    enter_folder();
    put("vignette.fatbin", FIXTURES "wash.fatbin");
    vignette.code = reference_wash;
    start(EFFECTS("-p", "blur.so", "-p", "grade.so", "-p", "vignette.so", "-"));
    for (int i = 0; i < 10; i++) {
        SET(blur.radius, i);
        SET(grade.enabled, i % 2);
        SET(vignette.radius, 0.271 + i * 0.013);
        SET(vignette.strength, 0.837 - i * 0.051);
        send_frame(i == 7 ? 200 : 100 - 3 * i, 60 - i); /* the eighth needs new buffers */
    }
    put("vignette.fatbin", PLUGINS "vignette.fatbin");
    vignette.code = reference_vignette;
    send_frame(90, 60);
    SAID("reloaded vignette");
    finish(0);
}

static void expect_old_code(const char *cause) {
    send_frame(160, 90);
    SAID("vignette keeps its old code");
    SAID(cause);
    send_frame(160, 90);
    DID_NOT_SAY("old code");
}

Test(effects, unfit_code_leaves_the_old_running) {
    start_with_copies();
    SET(vignette.strength, 0.83);
    SET(vignette.radius, 0.27);
    send_frame(160, 90);
    put("vignette.fatbin", FIXTURES "renamed.fatbin");
    expect_old_code("vignette::apply");
    cr_assert_eq(remove("vignette.fatbin"), 0);
    expect_old_code("No such file");
    put("vignette.fatbin", FIXTURES "widened.fatbin");
    expect_old_code("vignette::apply");
    put_part("vignette.fatbin", FIXTURES "wash.fatbin", 0);
    expect_old_code("vignette.fatbin");
    put_part("vignette.fatbin", FIXTURES "wash.fatbin", 50);
    expect_old_code("vignette.fatbin");

    put("vignette.fatbin", FIXTURES "wash.fatbin");
    vignette.code = reference_wash;
    send_frame(160, 90);
    SAID("reloaded vignette");
    finish(0);
}

Test(effects, runs_without_a_broken_plugin) {
    need_gpu();
    enter_folder();
    put("vignette.fatbin", FIXTURES "widened.fatbin");
    vignette.enabled = 0;
    start(EFFECTS("-p", "blur.so", "-p", "vignette.so", "-p", "grade.so", "-"));
    send_frame(64, 48);
    SAID("skipping vignette.so");
    finish(0);
}

/* Its output must not be written. */
static void send_doomed_frame(void) {
    send_frame(160, 90);
    free(expected[frame_count - 1].pixels);
    expected[frame_count - 1].pixels = NULL;
}

Test(effects, a_plugin_that_faults_is_off_until_it_is_fixed) {
    need_gpu();
    enter_folder();
    put("vignette.fatbin", PLUGINS "broken_vignette.fatbin");
    start(EFFECTS("--contain-faults", "-p", "blur.so", "-p", "grade.so", "-p", "vignette.so", "-"));
    for (int i = 0; i < 3; i++)
        send_doomed_frame();
    vignette.enabled = 0;
    send_frame(160, 90);
    SAID("dropping out-0.png");
    SAID("vignette::apply");
    SAID("broken_vignette.cu:");
    SAID("vignette is switched off");
    SET(blur.radius, 4);
    send_frame(200, 120);
    SAID("dropping out-1.png");
    DID_NOT_SAY("switched off");

    put("vignette.fatbin", PLUGINS "vignette.fatbin");
    vignette.enabled = 1;
    send_frame(160, 90);
    SAID("reloaded vignette");

    /* The fault of a frame that was launched before a reload does not count against the new code.
     */
    put("vignette.fatbin", PLUGINS "broken_vignette.fatbin");
    send_doomed_frame();
    put("vignette.fatbin", PLUGINS "vignette.fatbin");
    for (int i = 0; i < 4; i++) {
        send_frame(160, 90);
        DID_NOT_SAY("switched off");
    }
    finish(1);
}

Test(effects, a_bad_step_ends_the_run_after_the_queued_frames) {
    start_with_copies();
    send_frame(64, 48);
    cr_assert_geq(fputs("blur.so:never.png\n", to_host), 0);
    finish(1);
    SAID("cannot read blur.so");

    start(EFFECTS("-"));
    send_frame(80, 48);
    cr_assert_geq(fputs("blur.radius=wide\n", to_host), 0);
    finish(2);
    SAID("blur.radius takes");

    expect_program(EFFECTS("in-0.png:nowhere/out.png"), 1, LIST("cannot write nowhere/out.png"));
}
