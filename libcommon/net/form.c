#include "libcommon/net/form.h"

#include <ctype.h>
#include <stdlib.h>

static char escaped_at(const char *at, const char *end) {
    if (*at != '%' || end - at < 3 || !isxdigit((uint8_t)at[1]) || !isxdigit((uint8_t)at[2]))
        return '\0';
    return (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
}

const char *form_decode(struct arena *arena, struct text text) {
    char *decoded = arena_alloc(arena, text.length + 1), *to = decoded;
    for (const char *at = text.data; at < text_end(text); at++) {
        const char escaped = escaped_at(at, text_end(text));
        *to++ = escaped ? escaped : *at == '+' ? ' ' : *at;
        at += escaped ? 2 : 0;
    }
    return decoded;
}

const char *form_find(struct arena *arena, struct text query, const char *name) {
    for (const char *at = query.data, *end; at < text_end(query); at = end + 1) {
        end = memchr(at, '&', (size_t)(text_end(query) - at));
        end = end ? end : text_end(query);
        const struct text pair = text_between(at, end);
        if (text_equals(pair, text_of(name)))
            return "";
        if (text_starts_with(pair, text_of(name)) && at[strlen(name)] == '=')
            return form_decode(arena, text_from(pair, strlen(name) + 1));
    }
    return NULL;
}

void form_encode(struct buffer *url, struct text text, const char *spared) {
    for (size_t i = 0; i < text.length; i++) {
        const char c = text.data[i];
        const bool plain = is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') ||
                           (c && (strchr("-._~", c) || strchr(spared, c)));
        buffer_printf(url, plain ? "%c" : "%%%02X", (uint8_t)c);
    }
}

void form_add(struct buffer *url, const char *name, struct text value) {
    buffer_printf(url, "%c%s=", memchr(url->data, '?', url->length) ? '&' : '?', name);
    form_encode(url, value, "");
}
