/* Between JSON strings and the UTF-8 that they stand for. */
#ifndef LIBCOMMON_JSON_STRING_H
#define LIBCOMMON_JSON_STRING_H

#include "libcommon/json/value.h"

/* Reads the escape whose backslash is at `at`; a surrogate pair is one escape. Returns its length,
 * or 0 if it is not valid before `end`. */
size_t string_read_escape(const char *at, const char *end, uint32_t *code_point);

/* Appends valid UTF-8 as a JSON string, quotes included, with only the escapes that JSON needs. */
void string_write(struct buffer *out, struct text content);
struct value string_new(struct arena *arena, struct text content);

/* What stands between the quotes, as written. */
static inline struct text string_body(struct value string) {
    return (struct text){string.json + 1, string.length - 2};
}

static inline bool string_has_escapes(struct value string) {
    return string.kind == VALUE_ESCAPED_STRING && memchr(string.json, '\\', string.length);
}

/* Appends the string as string_write() would write its content. */
void string_rewrite(struct buffer *out, struct value string);

void string_append_content(struct buffer *out, struct value string);
struct text string_copy_content(struct value string, struct arena *arena); /* A NUL follows it. */

/* The content of a string: its own body if it has no escapes, else `spare`, overwritten. */
static inline struct text string_content(struct value string, struct buffer *spare) {
    if (!string_has_escapes(string))
        return string_body(string);
    spare->length = 0;
    string_append_content(spare, string);
    return buffer_text(spare);
}

/* Orders two strings by code point, whatever their escapes. */
int string_compare(struct value a, struct value b);

#endif
