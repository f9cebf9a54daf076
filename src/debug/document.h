/* A text file that is assembled in memory first. All zeros is an empty one. */
#ifndef CW_DEBUG_DOCUMENT_H
#define CW_DEBUG_DOCUMENT_H

#include "base/error.h"
#include "base/vec.h"

typedef struct cw_document {
    CW_VEC(char) text;
    bool out_of_memory; /* reported by cw_document_save */
} cw_document;

void cw_document_append(cw_document *document, const char *text, size_t length);

/* Appends markup of up to 255 bytes. */
void cw_document_print(cw_document *document, const char *format, ...) CW_PRINTF(2);

/* Appends a user's text inside a quoted string of DOT, shortened to fit a picture. */
void cw_document_add_dot(cw_document *document, const char *text);

/* Opens a digraph. `kind` is a plain word. */
void cw_document_begin_dot(cw_document *document, const char *kind, const char *title);

/* Writes the file if `status` is CW_OK, frees the document, and yields a status. */
cw_status cw_document_save(cw_document *document, cw_status status, const char *path);

#endif
