/* Bytes that grow at the end. A zeroed buffer is an empty one. */
#ifndef LIBCOMMON_BASE_BUFFER_H
#define LIBCOMMON_BASE_BUFFER_H

#include <stdarg.h>

#include "libcommon/base/text.h"

struct buffer {
    char *data;
    size_t length, capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_free(struct buffer *buffer); /* Leaves it empty and usable. */

/* Empties the buffer, and gives back memory that only an unusually large content needed. */
void buffer_reset(struct buffer *buffer);

/* These leave a NUL after the content. */
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Returns the end of the content, with room for `extra` bytes; the caller adds to `length`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra) {
    if (buffer->capacity - buffer->length <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t length) {
    memcpy(buffer_reserve(buffer, length), bytes, length);
    buffer->length += length;
}

static inline void buffer_append_text(struct buffer *buffer, struct text text) {
    buffer_append(buffer, text.data, text.length);
}

static inline void buffer_append_byte(struct buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

/* Valid until the buffer next changes. */
static inline struct text buffer_text(const struct buffer *buffer) {
    return (struct text){buffer->data ? buffer->data : "", buffer->length};
}

#endif
