/* What the user is told about a bad line. */
#include "libcommon/event/scanner.h"
#include "tests/support/expect.h"

static void expect_cause(struct text line, const char *expected) {
    struct error cause;
    scanner_explain(line, (struct event_limits){.max_bytes = 20, .max_depth = 3}, &cause);
    assert_string_equal(cause.message, expected);
}

TEST(test_a_fault_is_named_and_placed) {
    expect_cause(TEXT("hello"), "not JSON: expected a value at byte 1");
    expect_cause(TEXT("{a:1}"), "not JSON: expected a key in double quotes at byte 2");
    expect_cause(TEXT("{\"a\" 1}"), "not JSON: expected a colon at byte 6");
    expect_cause(TEXT("{\"a\":1]"), "not JSON: expected a comma or } at byte 7");
    expect_cause(TEXT("{\"a\":[1}"), "not JSON: expected a comma or ] at byte 8");
    expect_cause(TEXT("{\"a\":1.}"), "not JSON: a malformed number at byte 6");
    expect_cause(TEXT("{\"a\":\"b}"), "not JSON: an unclosed quote at byte 6");
    expect_cause(TEXT("{\"a\":\"\t\"}"), "not JSON: a control character in a string at byte 7");
    expect_cause(TEXT("{\"a\":\"\\ud800\"}"), "not JSON: a bad escape or lone surrogate at byte 7");
    expect_cause(TEXT("{\"a\":\"\xFF\"}"), "not JSON: invalid UTF-8 at byte 7");
    expect_cause(TEXT("{\"a\":NaN}"), "not JSON: NaN or Infinity at byte 6");
    expect_cause(TEXT("{\"a\":1, }"), "not JSON: a bracket after a comma at byte 9");
    expect_cause(TEXT("# note"), "not JSON: a comment at byte 1");
    expect_cause(TEXT("{} {}"), "not JSON: more text after the value at byte 4");
}

TEST(test_a_line_that_is_cut_short) {
    expect_cause(TEXT("{\"a\":"), "not JSON: the line ends too soon (expected a value)");
    expect_cause(TEXT("{\"a\":1\r"), "not JSON: the line ends too soon (expected a comma or })");
}

TEST(test_a_value_that_is_not_an_object) {
    expect_cause(TEXT("[1]"), "an array, where an event must be an object");
    expect_cause(TEXT("\"a\""), "a string, where an event must be an object");
    expect_cause(TEXT("12"), "a number, where an event must be an object");
    expect_cause(TEXT("true"), "a boolean, where an event must be an object");
    expect_cause(TEXT("\xEF\xBB\xBFnull\r"), "null, where an event must be an object");
}

TEST(test_a_limit_is_named_with_its_flag) {
    expect_cause(TEXT("{\"a\":\"0123456789abc\"}"),
                 "longer than 20 bytes, the limit set by --max-event");
    expect_cause(TEXT("{\"a\":[[[]]]}"), "nested deeper than 3, the limit set by --max-depth");
}

TEST(test_other_formats_come_with_a_remedy) {
    const char *utf16 =
        "not newline JSON: this looks like UTF-16; convert it with iconv -f UTF-16 -t UTF-8";
    const char *indented = "not newline JSON: this looks like indented JSON; "
                           "put each object on one line, as jq -c does";
    expect_cause(TEXT("\x1F\x8B\x08"),
                 "not newline JSON: this looks like gzip; unpack it with zcat");
    expect_cause(TEXT("\x28\xB5\x2F\xFD"),
                 "not newline JSON: this looks like zstd; unpack it with zstdcat");
    expect_cause(TEXT("\xFF\xFE{\0"), utf16);
    expect_cause(TEXT("\xFE\xFF\0{"), utf16);
    expect_cause(TEXT("{\0\"\0a\0"), utf16);
    expect_cause(TEXT("\0{\0\"\0a"), utf16);
    expect_cause(TEXT("{"), indented);
    expect_cause(TEXT("[\r"), indented);
    expect_cause(TEXT("{}\r{}\r"),
                 "not newline JSON: lines end in CR alone; convert them with tr '\\r' '\\n'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_fault_is_named_and_placed),
        cmocka_unit_test(test_a_line_that_is_cut_short),
        cmocka_unit_test(test_a_value_that_is_not_an_object),
        cmocka_unit_test(test_a_limit_is_named_with_its_flag),
        cmocka_unit_test(test_other_formats_come_with_a_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
