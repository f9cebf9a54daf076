/* A constant in a namespace, which CUDA knows only as _ZN2ns5tableE, is found by any of its names.
 * Device code: modules/table.cu */
#include "example.h"

enum { COUNT = 10 };

int main(int argc, char **argv) {
    static const char *const names[] = {"table", "ns::table", "_ZN2ns5tableE"};
    cw_context *ctx;
    cw_module *mod;
    cw_buffer *sum;
    TRY(cw_context_create(NULL, &ctx));
    TRY(cw_module_load_file(ctx, module_path("table", argc, argv), NULL, &mod));
    TRY(cw_buffer_create(ctx, CW_DESC(buffer, .size = sizeof(float)), &sum));

    bool right = true;
    for (int n = 0; n < 3; n++) {
        float table[COUNT];
        for (int i = 0; i < COUNT; i++)
            table[i] = (float)(n + i);

        cw_symbol *symbol;
        TRY(cw_module_find_symbol(mod, names[n], &symbol));
        TRY(cw_symbol_write(symbol, table, sizeof table));
        TRY(cw_symbol_release(symbol));
        TRY(cw_launch(CW_DESC(kernel, .module = mod, .kernel = "total", .grid = {1}, .block = {1},
                              CW_ARGS(cw_buf(sum))),
                      NULL));

        float result;
        TRY(cw_buffer_read(sum, 0, &result, sizeof result));
        printf("%s: the sum is %g\n", names[n], result);
        right &= result == (float)(45 + COUNT * n);
    }

    TRY(cw_buffer_release(sum));
    TRY(cw_module_release(mod));
    TRY(cw_context_release(ctx));
    return verdict(right);
}
