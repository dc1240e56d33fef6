#include "libcommon/json/value.h"

#include "libcommon/json/number.h"
#include "tests/unit/documents.h"

TEST(test_each_kind_is_described_and_written_in_its_own_text) {
    const struct {
        struct value value;
        const char *description, *written;
    } cases[] = {
        {MISSING_VALUE, "null", "null"},
        {json("null"), "null", "null"},
        {json("true"), "a boolean", "true"},
        {value_of_bool(false), "a boolean", "false"},
        {value_of_int(INT64_MIN), "a number", "-9223372036854775808"},
        {number_of_wide(UINT64_MAX), "a number", "18446744073709551615"},
        {number_of(json("1e999")), "a number", "null"},
        {json("1e999"), "a number", "1e999"},
        {json("-0"), "a number", "-0"},
        {json("1.10"), "a number", "1.10"},
        {json("\" \\u0041\""), "a string", "\" \\u0041\""},
        {json("[ 1e3 ,\r\n\t\"\\\\\" , \"\\\" \" ]"), "an array", "[1e3,\"\\\\\",\"\\\" \"]"},
        {json("{ \"b\" : 1, \"b\" : { } }"), "an object", "{\"b\":1,\"b\":{}}"},
    };
    struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++, out.length = 0) {
        value_write(&out, cases[i].value);
        assert_text(buffer_text(&out), text_of(cases[i].written));
        assert_string_equal(value_describe(cases[i].value), cases[i].description);
    }
    buffer_free(&out);
}

TEST(test_copies_outlive_the_original) {
    struct arena arena = {0};
    char text[] = "[12]";
    const struct value copy = value_copy(json(text), &arena);
    struct value kept = value_keep(json(text)), computed = value_keep(value_of_int(7));
    memset(text, 'x', sizeof text);
    assert_text(value_span(copy), TEXT("[12]"));
    assert_text(value_span(kept), TEXT("[12]"));
    assert_int_equal(value_copy(computed, &arena).integer, 7);
    value_release(&kept);
    value_release(&kept);
    value_release(&computed);
    assert_true(kept.kind == VALUE_MISSING && computed.kind == VALUE_MISSING);
    arena_free(&arena);
}

TEST(test_random_documents_are_written_on_one_line_with_the_same_meaning) {
    struct random random = {10};
    struct buffer out = {0};
    for (int i = 0; i < 2000; i++, out.length = 0) {
        struct value document = random_document(&random);
        json_t *tree = tree_of(document);
        value_write(&out, document);
        assert_means(value_of_json(buffer_text(&out)), tree);
        assert_null(memchr(buffer_text(&out).data, '\n', out.length));
        json_decref(tree);
        value_release(&document);
    }
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_kind_is_described_and_written_in_its_own_text),
        cmocka_unit_test(test_copies_outlive_the_original),
        cmocka_unit_test(test_random_documents_are_written_on_one_line_with_the_same_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
