/* Random JSON, for tests that compare with jansson. */
#ifndef TESTS_UNIT_DOCUMENTS_H
#define TESTS_UNIT_DOCUMENTS_H

#include <jansson.h>

#include "tests/unit/unit.h"

static inline void add_space(struct buffer *out, struct random *random) {
    while (random_below(random, 4) == 0)
        buffer_append_byte(out, " \t\r\n"[random_below(random, 4)]);
}

/* Keys repeat, under several spellings, and strings hold what looks like structure. */
static inline void add_document(struct buffer *out, struct random *random, uint32_t depth) {
    static const char *const strings[] = {
        "\"\"",     "\"a\"",      "\"\\u0061\"",
        "\"b\"",    "\"é\"",      "\"\\u00e9\"",
        "\"\\\\\"", "\"] , :}\"", "\"a long way to \\\"{[\\\\\\\" and back\""};
    static const char *const atoms[] = {"null", "true", "false", "0", "-12", "0.5", "25E-1"};
    const uint32_t shape = random_below(random, depth ? 6 : 2);
    if (shape < 2) {
        buffer_append_text(out, text_of(shape ? strings[random_below(random, COUNT_OF(strings))]
                                              : atoms[random_below(random, COUNT_OF(atoms))]));
        return;
    }
    const bool object = shape % 2;
    buffer_append_byte(out, object ? '{' : '[');
    for (uint32_t left = random_below(random, 5); left > 0; left--) {
        add_space(out, random);
        if (object) {
            buffer_append_text(out, text_of(strings[random_below(random, COUNT_OF(strings))]));
            add_space(out, random);
            buffer_append_byte(out, ':');
            add_space(out, random);
        }
        add_document(out, random, depth - 1);
        add_space(out, random);
        buffer_append(out, ",", left > 1);
    }
    add_space(out, random);
    buffer_append_byte(out, object ? '}' : ']');
}

/* Kept in memory of its exact size, so that ASan sees any read past the end. */
static inline struct value random_document(struct random *random) {
    struct buffer text = {0};
    add_document(&text, random, 3);
    const struct value kept = value_keep(value_of_json(buffer_text(&text)));
    buffer_free(&text);
    return kept;
}

/* The caller releases the tree. */
static inline json_t *tree_of(struct value value) {
    struct text text = value_span(value);
    if (!value_is_borrowed(value))
        text = text_of(value_is_null(value) ? "null" : value.kind == VALUE_TRUE ? "true" : "false");
    json_t *tree = json_loadb(text.data, text.length, JSON_DECODE_ANY, NULL);
    assert_non_null(tree);
    return tree;
}

static inline void assert_means(struct value value, const json_t *expected) {
    json_t *tree = tree_of(value);
    assert_true(json_equal(tree, expected));
    json_decref(tree);
}

#endif
