/* What every scenario starts from: the scene, a few objects more, and inputs in its graph. */
#ifndef CW_TESTS_DRIVER_STAGE_H
#define CW_TESTS_DRIVER_STAGE_H

#include "common.h"

enum { WORD_COUNT = 32, MOST_WARNINGS = 16 };

typedef struct stage_props {
    cw_buffer *results; /* this and the next two hold WORD_COUNT ints, no two alike at first */
    cw_buffer *pinned;
    int pageable[WORD_COUNT];
    cw_stream *stream;
    cw_event *event;
    cw_symbol *first; /* of `mod` */
    int host_runs;    /* for host nodes to count in */
    bool done;        /* for polls to answer in */

    /* Inputs. */
    cw_value number; /* an i32 */
    cw_value on;     /* a u32 of 1 */
    cw_value count;  /* a u32 of 2 */
    cw_value bytes;  /* four */
    cw_value memory; /* word 0 of `results` */

    /* Where scenarios put what they make. close_stage releases it. */
    struct {
        cw_image *image;
        cw_context *context;
        cw_stream *stream;
        cw_event *event;
        cw_buffer *buffer;
        cw_module *module;
        cw_symbol *symbol;
        cw_graph *graph;
        cw_exec *exec;
        cw_value value;
        cw_ticket ticket;
    } made;
    cw_stream *captured; /* the stream that the host is capturing, or NULL */
    CUdeviceptr foreign; /* memory of the host's own, or 0; close_stage frees it */
    const char *watched; /* a variable of `made.module`, or NULL */
    bool shows_analysis; /* whether a survey analyses the kernels of `made.image` */

    /* The different warnings of a strict stage, sorted. Each is cut off at its first address. */
    char warnings[MOST_WARNINGS][400];
    size_t warning_count;
} stage_props;

extern stage_props stage;

void open_stage(void);

/* Replaces the stage with one whose context is strict and has a log, and so looks for mistakes. */
void make_stage_strict(void);

/* Makes the inputs anew, in `graph`. */
void add_inputs(void);

/* Begins a capture, which a survey ends and replays. Otherwise end it before close_stage. */
void capture_on_stage(cw_stream *stream);

/* Releases everything. Each callback must then have been destroyed once. */
void close_stage(void);

/* For a descriptor that has a callback. */
#define OWNED .user = new_owner(), .destroy = destroy_owner
void *new_owner(void);
void destroy_owner(void *user);

/* The calls between the two have failed, so the callbacks given to them must never be destroyed. */
size_t mark_owners(void);
void disown_since(size_t mark);

#endif
