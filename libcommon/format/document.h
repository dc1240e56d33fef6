/* A file or an object being read: unpacked if need be, decoded, and able to say where it has got
 * to.
 */
#ifndef LIBCOMMON_FORMAT_DOCUMENT_H
#define LIBCOMMON_FORMAT_DOCUMENT_H

#include "libcommon/format/decoder.h"

struct document {
    const char *name;
    struct unpacker *unpacker;
    struct decoder *decoder;
    uint64_t to_pass; /* Unpacked bytes that an earlier run has dealt with. */
    bool has_codec;   /* Then it may start with any bytes. */
};

/* The name picks the layout, and must outlast the document. */
struct document document_open(struct decoding *decoding, const char *name);
void document_close(struct document *document); /* Also if it is zeroed or closed. */

/* The errors of these name the document. */
int document_feed(struct document *document, struct text bytes, struct error *err);
int document_end(struct document *document, struct error *err);

/* For one that is not packed: it starts so far in. */
void document_start_at(struct document *document, uint64_t offset);
bool document_is_cut(const struct document *document);     /* It stops within a packed member. */
bool document_is_settled(const struct document *document); /* Nothing in it is unfinished. */

/* Appends its place as members of a JSON object. */
void document_write_place(const struct document *document, struct buffer *out);

/* Takes an object with those members. Returns the offset from which it must be fed, or -1. */
int64_t document_resume(struct document *document, struct value place, struct error *err);

#endif
