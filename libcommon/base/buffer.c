#include "libcommon/base/buffer.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"

enum { SPARE_BYTES = 16, USUAL_CAPACITY = 2 << 20 };

void buffer_grow(struct buffer *buffer, size_t extra) {
    if (extra > PTRDIFF_MAX - buffer->length) /* The sum below might wrap round. */
        out_of_memory();
    buffer->data = xgrow(buffer->data, &buffer->capacity, buffer->length + extra + SPARE_BYTES, 1);
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_reset(struct buffer *buffer) {
    if (buffer->capacity > USUAL_CAPACITY)
        buffer_free(buffer);
    buffer->length = 0;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    assert(length >= 0);
    const size_t room = (size_t)length + 1;
    vsnprintf(buffer_reserve(buffer, room), room, format, arguments);
    buffer->length += (size_t)length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}
