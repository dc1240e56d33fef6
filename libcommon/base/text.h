/* A borrowed run of bytes. It may hold NULs, and need not end in one. */
#ifndef LIBCOMMON_BASE_TEXT_H
#define LIBCOMMON_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

struct text {
    const char *data;
    size_t length;
};

#define TEXT(literal) ((struct text){"" literal, sizeof(literal) - 1})
#define TEXT_FORMAT(text) (int)(text).length, (text).data /* The arguments of "%.*s". */

static inline bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

static inline struct text text_between(const char *start, const char *end) {
    return (struct text){start, (size_t)(end - start)};
}

static inline const char *text_end(struct text text) {
    return text.data + text.length;
}

static inline struct text text_from(struct text text, size_t offset) {
    return (struct text){text.data + offset, text.length - offset};
}

static inline bool text_equals(struct text a, struct text b) {
    return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

static inline bool text_equals_ignoring_case(struct text text, const char *word) {
    return text.length == strlen(word) && strncasecmp(text.data, word, text.length) == 0;
}

static inline bool text_starts_with(struct text text, struct text prefix) {
    return text.length >= prefix.length && memcmp(text.data, prefix.data, prefix.length) == 0;
}

static inline bool text_ends_with(struct text text, struct text ending) {
    return text.length >= ending.length &&
           text_equals(text_from(text, text.length - ending.length), ending);
}

/* For a secret: the time that it takes does not tell where they differ. */
static inline bool text_equals_secretly(struct text a, struct text b) {
    volatile int difference = a.length != b.length;
    for (size_t i = 0; i < a.length && i < b.length; i++)
        difference |= a.data[i] ^ b.data[i];
    return difference == 0;
}

/* Less any spaces, tabs and line endings round it. */
static inline struct text text_trim(struct text text) {
    while (text.length > 0 && is_space(text_end(text)[-1]))
        text.length--;
    while (text.length > 0 && is_space(*text.data))
        text = text_from(text, 1);
    return text;
}

static inline size_t text_count(struct text text, char byte) {
    size_t count = 0;
    for (const char *at = text.data; (at = memchr(at, byte, (size_t)(text_end(text) - at))); at++)
        count++;
    return count;
}

/* Orders by bytes, which for UTF-8 is by code point. */
static inline int text_compare(struct text a, struct text b) {
    const int order = memcmp(a.data, b.data, a.length < b.length ? a.length : b.length);
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Unlike isdigit(), takes a plain char and no notice of the locale. */
static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Eight bytes from any address, the first of them lowest. */
static inline uint64_t load_word(const void *at) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read little-endian");
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

#endif
