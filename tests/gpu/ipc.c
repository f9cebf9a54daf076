/* A buffer that another process opens. */
#include "../support/scene.h"
#include "driver/api.h"

#include <sys/wait.h>
#include <unistd.h>

/* Gives the first byte of the memory whose handle arrives. */
static int read_as_peer(int pipe_end) {
    CUipcMemHandle handle;
    if (read(pipe_end, &handle, sizeof handle) != (ssize_t)sizeof handle ||
        cw_context_create(NULL, &ctx) != CW_OK)
        return 1;
    PFN_cuIpcOpenMemHandle_v11000 open_handle;
    find_driver_function("cuIpcOpenMemHandle_v2", &open_handle);
    CUdeviceptr address;
    unsigned char byte;
    if (cw_cuda.cuCtxPushCurrent(ctx->handle) ||
        open_handle(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) ||
        cw_cuda.cuMemcpyDtoHAsync(&byte, address, 1, NULL) || cw_cuda.cuStreamSynchronize(NULL))
        return 2;
    return byte;
}

Test(process, a_peer_reads_an_ipc_buffer_with_cw_check_set, .fini = close_scene) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    const pid_t peer = fork();
    cr_assert_geq(peer, 0);
    if (!peer) {
        close(ends[1]);
        _exit(read_as_peer(ends[0]));
    }
    cr_assert_eq(setenv("CW_CHECK", "1", 1), 0);
    open_gpu_scene();
    cw_buffer *shared = new_buffer(4, CW_BUFFER_IPC);
    OK(ADD_PROBE("store", CW_ARGS(cw_buf(shared), cw_i32(42))));
    run(instantiate(graph));
    SAME_TEXT(warnings, "");

    PFN_cuIpcGetMemHandle_v4010 get_handle;
    find_driver_function("cuIpcGetMemHandle", &get_handle);
    CUipcMemHandle handle;
    OK(CW_CU(cuCtxPushCurrent, ctx->handle));
    cr_assert_eq(get_handle(&handle, cw_buffer_address(shared)), CUDA_SUCCESS);
    cr_assert_eq(write(ends[1], &handle, sizeof handle), (ssize_t)sizeof handle);
    int status;
    cr_assert_eq(waitpid(peer, &status, 0), peer);
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == 42, "%#x", status);
}

Test(ipc, the_flag_excludes_the_others, .init = open_planned_scene, .fini = close_scene) {
    cw_buffer *buffer;
    for (uint32_t other = CW_BUFFER_HOST; other <= CW_BUFFER_GUARDED; other++)
        FAILS(cw_buffer_create(ctx, CW_DESC(buffer, .size = 4, .flags = CW_BUFFER_IPC | other),
                               &buffer),
              CW_E_INVALID, "CW_BUFFER_IPC");
}
