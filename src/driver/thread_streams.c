#include "driver/thread_streams.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct cw_thread_stream {
    uint64_t serial; /* of the thread; unlike its id, no later thread has the same */
    pid_t id;
    cw_stream *stream;
} thread_stream;

static uint64_t own_serial(void) {
    static _Atomic uint64_t last;
    static _Thread_local uint64_t serial;
    if (!serial)
        serial = atomic_fetch_add(&last, 1) + 1;
    return serial;
}

/* Its fences keep it alive for as long as they need it. */
static void drop(cw_stream *borrowed, size_t index) {
    thread_stream *entries = borrowed->threads.items;
    entries[index].stream->released = true;
    cw_release(entries[index].stream);
    entries[index] = entries[--borrowed->threads.count];
}

/* Asking the system needs no destructor in each thread, which could outlive the library's code. */
static void drop_ended_threads(cw_stream *borrowed) {
    for (size_t i = borrowed->threads.count; i-- > 0;)
        if (syscall(SYS_tgkill, getpid(), borrowed->threads.items[i].id, 0) != 0 && errno == ESRCH)
            drop(borrowed, i);
}

cw_status cw_thread_streams_find(cw_stream *borrowed, cw_stream **out) {
    const uint64_t serial = own_serial();
    CW_LOCK(&borrowed->lock);
    for (size_t i = 0; i < borrowed->threads.count; i++) {
        *out = borrowed->threads.items[i].stream;
        if (borrowed->threads.items[i].serial == serial)
            return CW_OK;
    }
    drop_ended_threads(borrowed);
    CW_TRY(cw_vec_reserve(&borrowed->threads, 1));
    CW_TRY(cw_stream_wrap(borrowed->context, borrowed->handle, out));
    (*out)->is_of_one_thread = true;
    cw_vec_put(&borrowed->threads, (thread_stream){serial, (pid_t)syscall(SYS_gettid), *out});
    return CW_OK;
}

void cw_thread_streams_free(cw_stream *borrowed) {
    while (borrowed->threads.count)
        drop(borrowed, 0);
    cw_vec_free(&borrowed->threads);
}
