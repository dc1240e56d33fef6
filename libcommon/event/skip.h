/* Checks one string or atom, a window at a time. Each function returns the byte after what it has
 * passed, or NULL if that is not valid. The line's newline stops them all. */
#ifndef LIBCOMMON_EVENT_SKIP_H
#define LIBCOMMON_EVENT_SKIP_H

#include "libcommon/base/text.h"
#include "libcommon/event/window.h"

#ifdef VECTOR_NAME

/* Quotes, backslashes, control characters and all that is not ASCII. Flipping one bit swaps the
 * quote with the space, and so puts it next to the control characters. */
VECTOR_INLINE window not_plain(window bytes) {
    return below(bytes ^ all('"' ^ ' '), ' ' + 1) | (bytes == all('\\'));
}

VECTOR_INLINE const char *skip_plain(const char *at) {
    for (;; at += WINDOW) {
        const size_t passed = first_match(not_plain(window_at(at)));
        if (__builtin_expect(passed != WINDOW, 1))
            return at + passed;
    }
}

VECTOR_INLINE const char *skip_digits(const char *at) {
    for (;; at += WINDOW) {
        const size_t passed = first_match(in_range(window_at(at), '9' + 1, '0' - 1));
        if (__builtin_expect(passed != WINDOW, 1))
            return at + passed;
    }
}

VECTOR_INLINE const char *skip_some_digits(const char *at) {
    return is_digit(*at) ? skip_digits(at) : NULL;
}

/* Takes a digit. Of "01" it passes the zero, and leaves the caller to refuse what follows. */
VECTOR_INLINE const char *skip_unsigned(const char *first) {
    const char *at = *first == '0' ? first + 1 : skip_digits(first);
    if (*at == '.' && !(at = skip_some_digits(at + 1)))
        return NULL;
    if (__builtin_expect((*at | 0x20) == 'e', 0))
        return skip_some_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

VECTOR_INLINE const char *skip_atom(const char *at) {
    if (__builtin_expect(is_digit(*at), 1))
        return skip_unsigned(at);
    if (*at == '-')
        return is_digit(at[1]) ? skip_unsigned(at + 1) : NULL;
    if (memcmp(at, "true", 4) == 0 || memcmp(at, "null", 4) == 0)
        return at + 4;
    return memcmp(at, "false", 5) == 0 ? at + 5 : NULL;
}

/* Passes the rest of a string's body, whatever it holds, and stops at the closing quote. The three
 * bytes before `at` must be readable, and known to be UTF-8 that ends there. */
VECTOR const char *skip_body(const char *at);

#endif
#endif
