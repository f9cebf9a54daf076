#include "restricted.h"

#include <glob.h>
#include <stdio.h>

cw_status reload_restricted(const char *file) {
    const char *paths[2] = {built("modules/restricted/%s", file)};
    glob_t found = {0};
    if (strncmp(file, "nested.", strlen("nested.")) == 0) {
        if (glob(CUDA_ROOT "/lib*/libcudadevrt.a", 0, NULL, &found) != 0)
            cr_skip_test("needs libcudadevrt.a in " CUDA_ROOT);
        paths[1] = found.gl_pathv[0];
    }
    const cw_status status =
        cw_module_reload(mod, CW_DESC(reload, .paths = paths, .path_count = paths[1] ? 2 : 1));
    globfree(&found);
    return status;
}

void load_restricted(const char *file) {
    mod = load_module("scalar.ptx");
    OK(reload_restricted(file));
}

void load_plain(const char *kernel) {
    char text[256];
    (void)snprintf(text, sizeof text,
                   ".version 7.0\n.target sm_75\n.address_size 64\n"
                   ".visible .entry %s(.param .u64 out) {\n"
                   ".reg .b64 a; ld.param.u64 a, [out]; st.u32 [a], 1; ret; }\n",
                   kernel);
    mod = load_module("scalar.ptx");
    OK(cw_module_reload(mod, CW_DESC(reload, .data = text, .size = strlen(text))));
}

cw_status add_restricted(cw_graph *owner, const char *kernel, cw_value out) {
    return cw_graph_add_kernel(owner, PROBE(kernel, ONE_THREAD, CW_ARGS(out)), NULL);
}
