#include "libcommon/json/string.h"

#include <jansson.h>
#include <stdlib.h>

#include "libcommon/base/utf8.h"
#include "tests/unit/unit.h"

TEST(test_escapes_are_read_whole_or_not_at_all) {
    static const struct {
        const char *escape;
        uint32_t code_point;
    } cases[] = {{"\\\"", '"'},
                 {"\\\\", '\\'},
                 {"\\/", '/'},
                 {"\\b", '\b'},
                 {"\\f", '\f'},
                 {"\\n", '\n'},
                 {"\\r", '\r'},
                 {"\\t", '\t'},
                 {"\\u0000", 0},
                 {"\\u00eF", 0xEF},
                 {"\\uD7FF", 0xD7FF},
                 {"\\uE000", 0xE000},
                 {"\\ud800\\udc00", 0x10000},
                 {"\\uDBFF\\uDFFF", 0x10FFFF}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct text text = text_of(cases[i].escape);
        uint32_t code_point = 1;
        for (const char *end = text.data + 1; end < text_end(text); end++)
            assert_int_equal(string_read_escape(text.data, end, &code_point), 0);
        assert_int_equal(string_read_escape(text.data, text_end(text), &code_point), text.length);
        assert_int_equal(code_point, cases[i].code_point);
    }
}

TEST(test_bad_escapes_and_lone_surrogates_are_refused) {
    const struct text bad[] = {TEXT("\\a"),
                               TEXT("\\\0"),
                               TEXT("\\U0041"),
                               TEXT("\\u00g0"),
                               TEXT("\\u00@0"),
                               TEXT("\\u00\xC1\xE1"),
                               TEXT("\\udc00\\udc00"),
                               TEXT("\\ud800\\ud800"),
                               TEXT("\\ud800\\ue000"),
                               TEXT("\\ud800\\ndc00")};
    uint32_t code_point;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(string_read_escape(bad[i].data, text_end(bad[i]), &code_point), 0);
}

TEST(test_only_the_escapes_that_json_needs_are_written) {
    struct arena arena = {0};
    const struct value escaped = string_new(&arena, TEXT("\"\\\b\f\n\r\t\0\x1F"));
    assert_text(value_span(escaped), TEXT("\"\\\"\\\\\\b\\f\\n\\r\\t\\u0000\\u001f\""));
    assert_int_equal(escaped.kind, VALUE_ESCAPED_STRING);
    const struct value plain = string_new(&arena, TEXT("/ \x7Fé😀"));
    assert_text(value_span(plain), TEXT("\"/ \x7Fé😀\""));
    assert_int_equal(plain.kind, VALUE_STRING);
    struct buffer spare = {0};
    assert_ptr_equal(string_content(plain, &spare).data, plain.json + 1);
    arena_free(&arena);
}

/* U+FFFF sorts before U+10000 by code point, but after it by UTF-16 unit. */
static struct text random_content(struct arena *arena, struct random *random) {
    static const uint32_t alphabet[] = {0, 1, '\n', '"', '/', '\\', 'u', 0xE9, 0xFFFF, 0x10000};
    struct buffer content = {0};
    for (uint32_t n = random_below(random, 5); n > 0; n--)
        utf8_append(&content, alphabet[random_below(random, COUNT_OF(alphabet))]);
    const struct text copy = arena_copy(arena, buffer_text(&content));
    buffer_free(&content);
    return copy;
}

static struct value spelled_by_jansson(struct arena *arena, struct text content, size_t flags) {
    json_t *string = json_stringn(content.data, content.length);
    char *spelling = json_dumps(string, JSON_ENCODE_ANY | flags);
    const struct value value = value_copy(json(spelling), arena);
    free(spelling);
    json_decref(string);
    return value;
}

TEST(test_random_strings_mean_and_order_the_same_however_escaped) {
    struct random random = {7};
    struct arena arena = {0};
    struct buffer spare = {0};
    for (int i = 0; i < 10000; i++, arena_reset(&arena)) {
        const struct text a = random_content(&arena, &random), b = random_content(&arena, &random);
        const struct value ours = string_new(&arena, a);
        const struct value theirs =
            spelled_by_jansson(&arena, b, i % 2 ? JSON_ENSURE_ASCII | JSON_ESCAPE_SLASH : 0);
        assert_text(string_content(ours, &spare), a);
        assert_text(string_content(theirs, &spare), b);
        assert_int_equal(sign_of(string_compare(ours, theirs)), sign_of(text_compare(a, b)));
        assert_int_equal(string_compare(theirs, string_new(&arena, b)), 0);
    }
    buffer_free(&spare);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_escapes_are_read_whole_or_not_at_all),
        cmocka_unit_test(test_bad_escapes_and_lone_surrogates_are_refused),
        cmocka_unit_test(test_only_the_escapes_that_json_needs_are_written),
        cmocka_unit_test(test_random_strings_mean_and_order_the_same_however_escaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
