#include "libcommon/json/canonical.h"

#include <stdlib.h>

#include "libcommon/json/number.h"
#include "tests/unit/documents.h"

TEST(test_equal_values_and_only_they_share_a_spelling) {
    static const char *const rows[][3] = {
        /* The canonical spelling comes first. */
        {"0", "-0", "-0.0e5"},
        {"2", "2.0", "20e-1"},
        {"0.1", "0.10", "1E-1"},
        {"9007199254740992", "9007199254740992.0", "9.007199254740992e15"},
        {"9007199254740993", "9007199254740993", "9007199254740993"},
        {"10000000000000000000", "1e19", "10.0e18"},
        {"1e20", "100000000000000000000", "1.0e+20"},
        {"1e999", "1e400", "2e308"},
        {"-1e999", "-1e400", "-2e308"},
        {"\"2\"", "\"\\u0032\"", "\"2\""},
        {"\"/\\n😀\"", "\"\\/\\u000A😀\"", "\"/\\n\\ud83d\\ude00\""},
        {"[]", "[ ]", "[\n]"},
        {"{}", "{ }", "{\t}"},
        {"[1,\",\"]", "[ 1.0 , \",\" ]", "[1e0,\"\\u002c\"]"},
        {"[\",\",1]", "[\",\", 1]", "[\",\",1.00]"},
        {"{\"a\":null,\"b\":{}}", "{\"b\":{ },\"a\":null}", "{\"a\":1,\"b\":{},\"\\u0061\":null}"},
    };
    struct buffer spare = {0};
    for (size_t i = 0; i < 3 * COUNT_OF(rows); i++) {
        const struct value value = json(rows[i / 3][i % 3]);
        assert_text(canonical_key(&value, 1, &spare), text_of(rows[i / 3][0]));
        for (size_t j = 0; j < 3 * COUNT_OF(rows); j++)
            assert_int_equal(value_equals(value, json(rows[j / 3][j % 3]), &spare), i / 3 == j / 3);
    }
    buffer_free(&spare);
}

TEST(test_a_tuple_key_keeps_its_values_apart) {
    const struct value tuple[] = {json("\"a,b\""), MISSING_VALUE, number_of_double(2),
                                  value_of_bool(true)};
    struct buffer spare = {0};
    assert_text(canonical_key(tuple, COUNT_OF(tuple), &spare), TEXT("\"a,b\",null,2,true"));
    assert_text(canonical_key(tuple, 0, &spare), TEXT(""));
    buffer_free(&spare);
}

TEST(test_values_order_by_type_then_value) {
    static const char *const rising[] = {"null", "false",  "true",        "-1e999", "2",     "10.5",
                                         "\"\"", "\"10\"", "\"\\u0032\"", "\"z\"",  "\"é\"", "[]"};
    for (size_t i = 0; i < COUNT_OF(rising); i++)
        for (size_t j = 0; j < COUNT_OF(rising); j++)
            assert_int_equal(sign_of(value_order(json(rising[i]), json(rising[j]))),
                             (i > j) - (i < j));
    assert_int_equal(value_order(MISSING_VALUE, NULL_VALUE), 0);
    assert_int_equal(value_order(json("[1]"), json("{}")), 0);
}

/* jansson sorts by the bare key and we by its spelling, so only meanings can be compared. */
TEST(test_random_documents_keep_their_meaning_and_equal_their_respelling) {
    struct random random = {9};
    struct buffer out = {0}, spare = {0};
    for (int i = 0; i < 3000; i++, out.length = 0) {
        struct value document = random_document(&random);
        json_t *tree = tree_of(document);
        canonical_write(&out, document);
        assert_means(value_of_json(buffer_text(&out)), tree);
        char *respelled =
            json_dumps(tree, JSON_ENCODE_ANY | JSON_SORT_KEYS | JSON_ENSURE_ASCII | JSON_INDENT(1));
        const struct value other = json(respelled);
        assert_text(canonical_key(&other, 1, &spare), buffer_text(&out));
        assert_true(value_equals(document, other, &spare));
        free(respelled);
        json_decref(tree);
        value_release(&document);
    }
    buffer_free(&out);
    buffer_free(&spare);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equal_values_and_only_they_share_a_spelling),
        cmocka_unit_test(test_a_tuple_key_keeps_its_values_apart),
        cmocka_unit_test(test_values_order_by_type_then_value),
        cmocka_unit_test(test_random_documents_keep_their_meaning_and_equal_their_respelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
