#ifndef LIBCOMMON_BASE_UTF8_H
#define LIBCOMMON_BASE_UTF8_H

#include "libcommon/base/buffer.h"

#define UTF8_BOM TEXT("\xEF\xBB\xBF")

/* The length of the character at `at`, or 0 if it is not well formed before `end`. */
size_t utf8_check(const char *at, const char *end);

/* The first byte that is not part of a well-formed character, or NULL. */
const char *utf8_find_invalid(struct text text);

/* These take text that is known to be valid. */
uint32_t utf8_next(const char **at);
size_t utf8_count(struct text text);
size_t utf8_offset(struct text text, size_t characters); /* At most text.length. */

void utf8_append(struct buffer *out, uint32_t code_point);

static inline bool utf8_is_continuation(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

#endif
