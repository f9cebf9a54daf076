#include "driver/nvtx.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include "base/error.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>

static nvtxDomainHandle_t domain; /* NULL with no tool */

static void create_domain(void) {
    domain = nvtxDomainCreateA("cuwright");
}

bool cw_nvtx_push(const char *verb, const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_domain);
    if (!domain)
        return false;
    char escaped[200];
    char text[256];
    cw_escape(escaped, sizeof escaped, name ? name : "");
    (void)snprintf(text, sizeof text, "%s%s%s", verb, name ? " " : "", escaped);
    const nvtxEventAttributes_t range = {.version = NVTX_VERSION,
                                         .size = sizeof range,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = text};
    (void)nvtxDomainRangePushEx(domain, &range);
    return true;
}

void cw_nvtx_pop(const bool *pushed) {
    if (*pushed)
        (void)nvtxDomainRangePop(domain);
}
#else /* some packages of the toolkit ship that header separately */
bool cw_nvtx_push(const char *verb, const char *name) {
    (void)verb, (void)name;
    return false;
}

void cw_nvtx_pop(const bool *pushed) {
    (void)pushed;
}
#endif
