#include "libcommon/json/canonical.h"

#include <math.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/number.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

/* Where a member was written, before sorting. */
struct member {
    size_t start, key_length, length;
};

static void write_number(struct buffer *out, struct value number) {
    if (number.kind != VALUE_DOUBLE)
        number_write(out, number);
    else if (isinf(number.real))
        buffer_append_text(out, number.real < 0 ? TEXT("-1e999") : TEXT("1e999"));
    else
        number_write(out, number_of_exact(number.real));
}

static struct text key_of(const struct member *member, const char *written) {
    return (struct text){written + member->start, member->key_length};
}

static int by_key_then_place(const void *left, const void *right, void *written) {
    const struct member *a = left, *b = right;
    const int order = text_compare(key_of(a, written), key_of(b, written));
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

/* Rewrites the members that end the buffer, in order and without the overridden ones. */
static void sort_members(struct buffer *out, struct member *members, size_t count) {
    const size_t start = members[0].start, unsorted_end = out->length;
    qsort_r(members, count, sizeof *members, by_key_then_place, out->data);
    buffer_reserve(out, unsorted_end - start);
    for (const struct member *m = members; m < members + count; m++)
        if (m + 1 == members + count ||
            !text_equals(key_of(m, out->data), key_of(m + 1, out->data)))
            buffer_append(out, out->data + m->start, m->length);
    memmove(out->data + start, out->data + unsorted_end, out->length - unsorted_end);
    out->length -= unsorted_end - start;
}

static const char *write_json(struct buffer *out, const char *at, const char *end);

/* Leaves a comma after each member. Returns the closing brace. */
static const char *write_members(struct buffer *out, const char *at, const char *end) {
    struct member *members = NULL;
    size_t count = 0, capacity = 0;
    while (*(at = json_skip_separators(at)) != '}') {
        const size_t start = out->length;
        at = write_json(out, at, end);
        const size_t key_length = out->length - start;
        buffer_append_byte(out, ':');
        at = write_json(out, json_skip_separators(at), end);
        buffer_append_byte(out, ',');
        members = xgrow(members, &capacity, count + 1, sizeof *members);
        members[count++] = (struct member){start, key_length, out->length - start};
    }
    if (count > 1)
        sort_members(out, members, count);
    free(members);
    return at;
}

/* Leaves a comma after each element. Returns the closing bracket. */
static const char *write_elements(struct buffer *out, const char *at, const char *end) {
    while (*(at = json_skip_separators(at)) != ']') {
        at = write_json(out, at, end);
        buffer_append_byte(out, ',');
    }
    return at;
}

/* Returns the end of the value at `at`, so that nested text is read only once. */
static const char *write_json(struct buffer *out, const char *at, const char *end) {
    if (*at != '[' && *at != '{') {
        const char *after = json_skip_value(at, end);
        canonical_write(out, value_of_json(text_between(at, after)));
        return after;
    }
    buffer_append_byte(out, *at);
    at = *at == '[' ? write_elements(out, at + 1, end) : write_members(out, at + 1, end);
    if (out->data[out->length - 1] == ',')
        out->length--;
    buffer_append_byte(out, *at);
    return at + 1;
}

void canonical_write(struct buffer *out, struct value value) {
    if (value_is_string(value))
        string_rewrite(out, value);
    else if (value_is_number(value))
        write_number(out, number_of(value));
    else if (value_is_container(value))
        write_json(out, value.json, value.json + value.length);
    else
        value_write(out, value);
}

/* Of the characters in a numeral, only the digits have this bit. */
static bool is_all_digits(struct text numeral) {
    const uint64_t bits = UINT64_C(0x1010101010101010);
    if (numeral.length >= 8)
        return (load_word(numeral.data) & load_word(numeral.data + numeral.length / 2 - 4) &
                load_word(text_end(numeral) - 8) & bits) == bits;
    char all = (char)bits;
    for (size_t i = 0; i < numeral.length; i++)
        all &= numeral.data[i];
    return all;
}

/* An integer that may be past 64 bits is not, since it stands for the nearest double. */
static bool is_canonical(struct value value) {
    if (value.kind == VALUE_NUMERAL)
        return value.length < strlen("18446744073709551615") && is_all_digits(value_span(value));
    return value_is_string(value) && !string_has_escapes(value);
}

struct text canonical_key(const struct value *values, size_t count, struct buffer *spare) {
    if (count == 1 && is_canonical(values[0]))
        return value_span(values[0]);
    spare->length = 0;
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_append_byte(spare, ',');
        canonical_write(spare, values[i]);
    }
    return buffer_text(spare);
}

static bool containers_equal(struct value a, struct value b, struct buffer *spare) {
    spare->length = 0;
    canonical_write(spare, a);
    const size_t half = spare->length;
    canonical_write(spare, b);
    return text_equals((struct text){spare->data, half}, text_from(buffer_text(spare), half));
}

bool value_equals(struct value a, struct value b, struct buffer *spare) {
    if (value_is_string(a) && value_is_string(b) && !string_has_escapes(a) &&
        !string_has_escapes(b))
        return text_equals(value_span(a), value_span(b));
    if (value_is_container(a))
        return a.kind == b.kind && containers_equal(a, b, spare);
    return value_order(a, b) == 0;
}

int value_order(struct value a, struct value b) {
    enum { NUMBERS = 3, STRINGS, CONTAINERS };
    static const int8_t ranks[] = {[VALUE_MISSING] = 0,        [VALUE_NULL] = 0,
                                   [VALUE_FALSE] = 1,          [VALUE_TRUE] = 2,
                                   [VALUE_INT] = NUMBERS,      [VALUE_UINT] = NUMBERS,
                                   [VALUE_DOUBLE] = NUMBERS,   [VALUE_NUMERAL] = NUMBERS,
                                   [VALUE_STRING] = STRINGS,   [VALUE_ESCAPED_STRING] = STRINGS,
                                   [VALUE_ARRAY] = CONTAINERS, [VALUE_OBJECT] = CONTAINERS};
    if (ranks[a.kind] != ranks[b.kind])
        return ranks[a.kind] - ranks[b.kind];
    if (ranks[a.kind] == NUMBERS)
        return number_compare(number_of(a), number_of(b));
    return ranks[a.kind] == STRINGS ? string_compare(a, b) : 0;
}
