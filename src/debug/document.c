#include "debug/document.h"

#include "base/shorten.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LABEL = CW_SHORT_NAME + 8 };

void cw_document_append(cw_document *document, const char *text, size_t length) {
    document->out_of_memory |= cw_vec_append(&document->text, text, length) != CW_OK;
}

void cw_document_print(cw_document *document, const char *format, ...) {
    char text[256];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    cw_document_append(document, text, strlen(text));
}

/* Graphviz also reads entities such as &lt;. */
void cw_document_add_dot(cw_document *document, const char *text) {
    char printable[MAX_LABEL];
    cw_escape(printable, sizeof printable, text);
    for (const char *at = printable; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n')
            cw_document_print(document, "\\%c", *at == '\n' ? 'n' : *at);
        else if (*at == '&')
            cw_document_print(document, "&amp;");
        else
            cw_document_append(document, at, 1);
    }
}

void cw_document_begin_dot(cw_document *document, const char *kind, const char *title) {
    cw_document_print(
        document,
        "digraph %s {\ncompound=true; labelloc=t; labeljust=l; fontname=Helvetica; fontsize=11;\n"
        "node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11];\n"
        "edge [fontname=Helvetica, fontsize=9];\nlabel=\"",
        kind);
    cw_document_add_dot(document, title);
    cw_document_print(document, "\";\n");
}

static cw_status write_file(const cw_document *document, const char *path) {
    if (document->out_of_memory)
        return cw_fail_memory();
    FILE *file = fopen(path, "we");
    bool written =
        file && fwrite(document->text.items, 1, document->text.count, file) == document->text.count;
    if (file)
        written &= fclose(file) == 0;
    char reason[128];
    return written ? CW_OK
                   : cw_fail(CW_E_IO, "cannot write %s: %s", path,
                             strerror_r(errno, reason, sizeof reason));
}

cw_status cw_document_save(cw_document *document, cw_status status, const char *path) {
    if (status == CW_OK)
        status = write_file(document, path);
    cw_vec_free(&document->text);
    return status;
}
