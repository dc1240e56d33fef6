/* A JSON value in 16 bytes. Whatever came from an event stays as it was written, a span of valid
 * JSON text, until something needs its meaning; only numbers have a computed form as well. */
#ifndef LIBCOMMON_JSON_VALUE_H
#define LIBCOMMON_JSON_VALUE_H

#include "libcommon/base/arena.h"
#include "libcommon/base/buffer.h"

enum value_kind {
    VALUE_MISSING, /* Null to a query. Zeroed memory holds this. */
    VALUE_NULL,
    VALUE_FALSE,
    VALUE_TRUE,
    VALUE_INT,
    VALUE_UINT,   /* Only above INT64_MAX. */
    VALUE_DOUBLE, /* Never NaN. */
    /* The rest are borrowed text. */
    VALUE_NUMERAL,
    VALUE_STRING,         /* With its quotes, and without a backslash. */
    VALUE_ESCAPED_STRING, /* With its quotes; it may hold escapes. */
    VALUE_ARRAY,
    VALUE_OBJECT,
};

struct value {
    union {
        const char *json;
        int64_t integer;
        uint64_t natural;
        double real;
    };
    uint32_t length; /* Of `json`. */
    enum value_kind kind;
};

#define NULL_VALUE ((struct value){.kind = VALUE_NULL})
#define MISSING_VALUE ((struct value){.kind = VALUE_MISSING})

static inline bool value_is_null(struct value value) {
    return value.kind <= VALUE_NULL;
}

static inline bool value_is_number(struct value value) {
    return value.kind >= VALUE_INT && value.kind <= VALUE_NUMERAL;
}

static inline bool value_is_string(struct value value) {
    return value.kind == VALUE_STRING || value.kind == VALUE_ESCAPED_STRING;
}

static inline bool value_is_container(struct value value) {
    return value.kind >= VALUE_ARRAY;
}

static inline bool value_is_borrowed(struct value value) {
    return value.kind >= VALUE_NUMERAL;
}

static inline struct value value_of_bool(bool truth) {
    return (struct value){.kind = truth ? VALUE_TRUE : VALUE_FALSE};
}

static inline struct value value_of_int(int64_t integer) {
    return (struct value){.integer = integer, .kind = VALUE_INT};
}

static inline struct value value_of_span(enum value_kind kind, struct text json) {
    return (struct value){.json = json.data, .length = (uint32_t)json.length, .kind = kind};
}

static inline struct text value_span(struct value borrowed) {
    return (struct text){borrowed.json, borrowed.length};
}

/* An assignment for the hottest paths. The compiler would write a value in three pieces and copy it
 * in one, and a load that spans several fresh stores must wait until they are in the cache. */
static inline void value_put(struct value *place, struct value value) {
    uint64_t words[2];
    memcpy(words, &value, sizeof words);
    __asm__("" : "+r"(words[0]), "+r"(words[1]));
    memcpy(place, words, sizeof words);
}

/* The kind of a valid value from its first byte; every string is taken to hold escapes. */
extern const uint8_t value_kind_by_first_byte[256];

/* `json` is one valid value with no space round it. */
static inline struct value value_of_json(struct text json) {
    return value_of_span(value_kind_by_first_byte[(uint8_t)json.data[0]], json);
}

struct value value_copy(struct value value, struct arena *arena);

/* A copy that owns its text, until value_release() frees that and leaves the value missing. */
struct value value_keep(struct value value);
void value_release(struct value *kept);

/* Appends the value's own text, less any space between tokens; infinity is written as null. */
void value_write(struct buffer *out, struct value value);

/* Appends an event and a newline. Its bytes are kept unless it spans lines. */
void value_write_line(struct buffer *out, struct value event);

/* "a number", "an array" and so on, for messages. */
const char *value_describe(struct value value);

#endif
