#include "libcommon/base/base64.h"

#include "tests/unit/unit.h"

TEST(test_known_answers_are_written_and_read) {
    static const char *const pairs[][2] = {
        {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"\xFB\xFF\xBF!", "+/+/IQ=="}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct buffer written = {0}, read = {0};
        base64_write(&written, text_of(pairs[i][0]));
        assert_text(buffer_text(&written), text_of(pairs[i][1]));
        assert_true(base64_read(&read, text_of(pairs[i][1])));
        assert_text(buffer_text(&read), text_of(pairs[i][0]));
        buffer_free(&written);
        buffer_free(&read);
    }
}

TEST(test_what_is_not_base64_is_refused_and_adds_nothing) {
    static const char *const wrong[] = {"Zg", "Z===", "Zg==Zg==", "Zm=v", "-m9v", "Zm9\xFF"};
    struct buffer read = {0};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(base64_read(&read, text_of(wrong[i])));
    assert_int_equal(read.length, 0);
    buffer_free(&read);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_known_answers_are_written_and_read),
        cmocka_unit_test(test_what_is_not_base64_is_refused_and_adds_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
