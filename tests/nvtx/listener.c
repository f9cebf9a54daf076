/* A tool for NVTX to load, as it would Nsight Systems. It writes ranges down as "domain:text{}". */
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

char heard[1024];
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

static void note(const char *a, const char *b, const char *c) {
    const size_t used = strlen(heard);
    (void)snprintf(heard + used, sizeof heard - used, "%s%s%s", a, b, c);
}

static nvtxDomainHandle_t create_domain(const char *name) {
    return (nvtxDomainHandle_t)(void *)name;
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *range) {
    note((const char *)domain, ":", range->message.ascii);
    note("{", "", "");
    return 0;
}

static int pop(nvtxDomainHandle_t domain) {
    (void)domain;
    note("}", "", "");
    return 0;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size))
        return 0;
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
