#include "libcommon/base/utf8.h"

#include <jansson.h>

#include "tests/unit/unit.h"

TEST(test_every_code_point_but_the_surrogates_reads_back) {
    struct buffer out = {0};
    for (uint32_t code = 0; code <= 0x110000; code++, out.length = 0) {
        utf8_append(&out, code);
        const bool valid = code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF);
        const char *at = out.data, *end = at + out.length;
        assert_int_equal(utf8_check(at, end), valid ? out.length : 0);
        assert_true(out.length == 1 || utf8_check(at, end - 1) == 0);
        assert_true(!valid || (utf8_next(&at) == code && at == end));
    }
    buffer_free(&out);
}

TEST(test_all_runs_of_borderline_bytes_are_judged_as_jansson_does) {
    static const char edges[] = "\x00\x7F\x80\x8F\x90\x9F\xA0\xBF\xC0\xC1\xC2\xDF"
                                "\xE0\xED\xEF\xF0\xF4\xF5\xF8\xFF";
    const size_t n = sizeof edges - 1;
    for (size_t i = 0; i < n * n * n * n; i++) {
        const char bytes[] = {edges[i % n], edges[i / n % n], edges[i / n / n % n],
                              edges[i / n / n / n]};
        json_t *string = json_stringn(bytes, sizeof bytes);
        assert_int_equal(!utf8_find_invalid((struct text){bytes, sizeof bytes}), string != NULL);
        json_decref(string);
    }
}

TEST(test_the_first_bad_byte_is_found) {
    const struct text text = TEXT("aé\xE2\x82z\xFF");
    assert_ptr_equal(utf8_find_invalid(text), text.data + 3);
    assert_null(utf8_find_invalid(TEXT("")));
}

TEST(test_characters_are_counted_and_located) {
    const struct text text = TEXT("aé€😀\0");
    const size_t offsets[] = {0, 1, 3, 6, 10, 11, 11};
    assert_int_equal(utf8_count(text), 5);
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        assert_int_equal(utf8_offset(text, i), offsets[i]);
    assert_int_equal(utf8_offset(text, SIZE_MAX), text.length);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_code_point_but_the_surrogates_reads_back),
        cmocka_unit_test(test_all_runs_of_borderline_bytes_are_judged_as_jansson_does),
        cmocka_unit_test(test_the_first_bad_byte_is_found),
        cmocka_unit_test(test_characters_are_counted_and_located),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
