#include "tests/support/maker.h"

#include "libcommon/base/utf8.h"
#include "tests/support/expect.h"

enum { DEEPEST = 5, LONGEST_RUN = 300, COMMON_KEYS = 4 };

/* The first few come up most, so that objects have duplicates and wanted fields nest. */
static const char *const wanted_keys[] = {"a",
                                          "b",
                                          "ab",
                                          "request",
                                          "é",
                                          "eight888",
                                          "nine99999",
                                          "sixteen-16-bytes",
                                          "x y",
                                          "{:,]",
                                          "the-head-1-the-tail",
                                          "a-long-head-and-then-1-and-a-long-tail"};

static const char *const other_keys[] = {"",
                                         "A",
                                         "q",
                                         "aa",
                                         "abc",
                                         "reques",
                                         "requests",
                                         "è",
                                         "eight889",
                                         "nine99998",
                                         "日本",
                                         "sixteen-16-byteS",
                                         "the-head-2-the-tail",
                                         "a-long-head-and-then-2-and-a-long-tail"};

static const char *const string_pieces[] = {"a",
                                            "GET /index",
                                            " ",
                                            "0",
                                            "{",
                                            "}",
                                            "[",
                                            "]",
                                            ":",
                                            ",",
                                            "true",
                                            "\x7F",
                                            "u0041",
                                            "\\\"",
                                            "\\\\",
                                            "\\/",
                                            "\\b",
                                            "\\f",
                                            "\\n",
                                            "\\r",
                                            "\\t",
                                            "\\u0000",
                                            "\\u00e9",
                                            "\\uFFFF",
                                            "\\ud83d\\uDE00",
                                            "\\\"a\\\":1",
                                            "é",
                                            "日本",
                                            "😀",
                                            "\xC2\x80",
                                            "\xE0\xA0\x80",
                                            "\xED\x9F\xBF",
                                            "\xEF\xBB\xBF",
                                            "\xF0\x90\x80\x80",
                                            "\xF4\x8F\xBF\xBF"};

static const char *const damage[] = {
    "{",    "}",    "[",        "]",    ":",       ",",           "\"",       "\\",
    " ",    "\t",   "\r",       "\n",   "0",       "1",           "-",        "+",
    ".",    "e",    "E",        "null", "\"a\"",   "\"a\":",      ",\"a\":0", "{}",
    "[]",   "}}",   "]]]",      "\\u",  "\\ud800", "\\udc00",     "\x01",     "\x1F",
    "\x80", "\xC3", "\xE2\x82", "\xF0", "\xFF",    "\xEF\xBB\xBF"};

struct maker maker_new(struct buffer *out) {
    struct random seeds = seeded_random();
    const uint64_t layout = random_next(&seeds), content = random_next(&seeds);
    return (struct maker){.layout = {layout}, .content = {content}, .out = out};
}

static void put(struct maker *maker, const char *string) {
    buffer_append_text(maker->out, text_of(string));
}

static uint32_t run_length(const struct maker *maker, struct random *random) {
    return maker->odd && one_in(random, 16) ? random_below(random, LONGEST_RUN) : 0;
}

static void make_space(struct maker *maker) {
    static const char *const spaces[] = {" ", " ", "  ", "\t", "\r", " \t\r "};
    if (!one_in(&maker->layout, 6))
        return;
    put(maker, PICK(&maker->layout, spaces));
    append_repeated(maker->out, " ", run_length(maker, &maker->layout));
}

static void make_digits(struct maker *maker, uint32_t count) {
    while (count-- > 0)
        buffer_append_byte(maker->out, (char)('0' + random_below(&maker->content, 10)));
}

/* Stays within the range of a double, which is all that jansson takes. */
static void make_number(struct maker *maker) {
    static const char *const marks[] = {"e", "E", "e+", "e-", "E+", "E-"};
    struct random *random = &maker->content;
    if (one_in(random, 4))
        put(maker, "-");
    const uint32_t first = random_below(random, 10);
    buffer_append_byte(maker->out, (char)('0' + first));
    if (first > 0)
        make_digits(maker, random_below(random, one_in(random, 8) ? 20 : 4) +
                               run_length(maker, random) / 2);
    if (one_in(random, 3)) {
        put(maker, ".");
        make_digits(maker, 1 + random_below(random, 6) + run_length(maker, random));
    }
    if (one_in(random, 6)) {
        put(maker, PICK(random, marks));
        make_digits(maker, 1 + random_below(random, 2));
    }
}

static void make_string(struct maker *maker) {
    struct random *random = &maker->content;
    put(maker, "\"");
    for (uint32_t count = random_below(random, 6); count > 0; count--) {
        const char *piece = one_in(random, 2) ? "text" : PICK(random, string_pieces);
        append_repeated(maker->out, piece, 1 + run_length(maker, random) / 2);
    }
    put(maker, "\"");
}

static void make_escaped_key(struct maker *maker, const char *key) {
    while (*key) {
        const uint32_t code_point = utf8_next(&key);
        if (one_in(&maker->layout, 2))
            buffer_printf(maker->out, "\\u%04x", code_point);
        else
            utf8_append(maker->out, code_point);
    }
}

static void make_key(struct maker *maker) {
    struct random *random = &maker->layout;
    const char *key = one_in(random, 2)   ? wanted_keys[random_below(random, COMMON_KEYS)]
                      : one_in(random, 2) ? PICK(random, wanted_keys)
                                          : PICK(random, other_keys);
    put(maker, "\"");
    if (maker->odd && one_in(random, 8))
        make_escaped_key(maker, key);
    else
        put(maker, key);
    append_repeated(maker->out, "k", run_length(maker, random));
    put(maker, "\"");
}

static void make_nested(struct maker *maker, uint32_t depth);

static void make_container(struct maker *maker, bool object, uint32_t depth) {
    put(maker, object ? "{" : "[");
    make_space(maker);
    for (uint32_t count = random_below(&maker->layout, depth ? 4 : 9); count > 0; count--) {
        if (object) {
            make_key(maker);
            make_space(maker);
            put(maker, ":");
            make_space(maker);
        }
        make_nested(maker, depth + 1);
        make_space(maker);
        if (count > 1) {
            put(maker, ",");
            make_space(maker);
        }
    }
    put(maker, object ? "}" : "]");
}

static void make_nested(struct maker *maker, uint32_t depth) {
    static const char *const literals[] = {"true", "false", "null"};
    const uint32_t choice = random_below(&maker->layout, depth < DEEPEST ? 11 : 7);
    if (choice < 3)
        make_string(maker);
    else if (choice < 6)
        make_number(maker);
    else if (choice < 7)
        put(maker, PICK(&maker->content, literals));
    else
        make_container(maker, choice < 10, depth);
}

void make_object(struct maker *maker) {
    make_container(maker, true, 0);
}

void make_value(struct maker *maker) {
    make_nested(maker, 0);
}

static void splice(struct buffer *out, size_t at, size_t removed, struct text added) {
    const size_t after = out->length - at - removed;
    buffer_reserve(out, added.length);
    memmove(out->data + at + added.length, out->data + at + removed, after);
    memcpy(out->data + at, added.data, added.length);
    out->length = at + added.length + after;
}

void mutate(struct maker *maker, size_t start) {
    struct random *random = &maker->content;
    struct buffer *out = maker->out;
    const size_t at = start + random_below(random, (uint32_t)(out->length - start + 1));
    const uint32_t rest = (uint32_t)(out->length - at), choice = random_below(random, 10);
    if (rest == 0 || choice < 3)
        splice(out, at, 0, text_of(PICK(random, damage)));
    else if (choice < 5)
        splice(out, at, 1, text_of(PICK(random, damage)));
    else if (choice < 7)
        out->data[at] = (char)(out->data[at] ^ 1 << random_below(random, 8));
    else if (choice < 9)
        splice(out, at, one_in(random, 4) ? random_below(random, rest) : 1, TEXT(""));
    else
        out->length = at;
}

static void want_below(struct fields *fields, uint32_t parent, uint32_t levels) {
    const size_t count = parent == WHOLE_EVENT ? COUNT_OF(wanted_keys) : COMMON_KEYS;
    for (size_t i = 0; i < count; i++) {
        const uint32_t field = fields_add(fields, parent, text_of(wanted_keys[i]));
        if (levels > 1 && i < 2)
            want_below(fields, field, levels - 1);
    }
}

void want_made_keys(struct fields *fields) {
    want_below(fields, WHOLE_EVENT, 3);
}
