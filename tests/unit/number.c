#include "libcommon/json/number.h"

#include <math.h>
#include <stdlib.h>

#include "tests/unit/unit.h"

static struct value parse(const char *numeral) {
    return number_parse(text_of(numeral));
}

static void assert_written(struct value number, const char *expected) {
    struct buffer out = {0};
    number_write(&out, number);
    assert_text(buffer_text(&out), text_of(expected));
    buffer_free(&out);
}

TEST(test_numerals_take_the_narrowest_kind_and_are_written_short) {
    static const struct {
        const char *numeral;
        enum value_kind kind;
        const char *written;
    } cases[] = {
        {"-0", VALUE_INT, "0"},
        {"-000000000000000000000000007", VALUE_INT, "-7"},
        {"9007199254740993", VALUE_INT, "9007199254740993"},
        {"9223372036854775807", VALUE_INT, "9223372036854775807"},
        {"-9223372036854775808", VALUE_INT, "-9223372036854775808"},
        {"9223372036854775808", VALUE_UINT, "9223372036854775808"},
        {"18446744073709551615", VALUE_UINT, "18446744073709551615"},
        {"18446744073709551616", VALUE_DOUBLE, "1.8446744073709552e19"},
        {"-9223372036854775809", VALUE_DOUBLE, "-9.223372036854776e18"},
        {"-0.0", VALUE_DOUBLE, "0"},
        {"1.10", VALUE_DOUBLE, "1.1"},
        {"1E+3", VALUE_DOUBLE, "1000"},
        {"1e15", VALUE_DOUBLE, "1000000000000000"},
        {"1e16", VALUE_DOUBLE, "1e16"},
        {"1e-6", VALUE_DOUBLE, "0.000001"},
        {"0.0000001", VALUE_DOUBLE, "1e-7"},
        {"1e-999", VALUE_DOUBLE, "0"},
        {"-1e999", VALUE_DOUBLE, "null"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_written(parse(cases[i].numeral), cases[i].written);
        assert_int_equal(parse(cases[i].numeral).kind, cases[i].kind);
    }
}

TEST(test_parsing_stops_at_the_end_of_the_text) {
    assert_written(number_parse((struct text){"123", 2}), "12");
    assert_written(number_parse((struct text){"1.25", 3}), "1.2");
    assert_written(number_parse((struct text){"1e25", 3}), "100");
}

static void add_digits(struct buffer *out, struct random *random) {
    for (uint32_t n = 1 + random_below(random, random_below(random, 8) ? 21 : 80); n > 0; n--)
        buffer_printf(out, "%u", random_below(random, 10));
}

TEST(test_random_numerals_agree_with_the_c_library_and_read_back) {
    struct random random = {5};
    struct buffer text = {0};
    for (int i = 0; i < 30000; i++, text.length = 0) {
        buffer_printf(&text, "%s", random_below(&random, 2) ? "-" : "");
        add_digits(&text, &random);
        if (random_below(&random, 3)) {
            buffer_append_byte(&text, '.');
            add_digits(&text, &random);
        }
        if (!random_below(&random, 4))
            buffer_printf(&text, "e%d", (int)random_below(&random, 540) - 340);
        const struct value number = parse(text.data);
        assert_true(number_real(number) == strtod(text.data, NULL));
        assert_true(!number_is_integer(number) || number_exact(number) == strtold(text.data, NULL));
        text.length = 0;
        number_write(&text, number);
        assert_int_equal(number_compare(number_parse(buffer_text(&text)), number), 0);
    }
    buffer_free(&text);
}

TEST(test_comparison_is_exact_across_kinds) {
    static const char *const rising[] = {"-1e999",
                                         "-1e19",
                                         "-9223372036854775808",
                                         "-9223372036854775807",
                                         "-0.5",
                                         "0",
                                         "5e-324",
                                         "9007199254740992.0",
                                         "9007199254740993",
                                         "9007199254740994.0",
                                         "9223372036854775807",
                                         "9223372036854775808.0",
                                         "9223372036854775809",
                                         "18446744073709551615",
                                         "18446744073709551616",
                                         "1e999"};
    for (size_t i = 0; i < COUNT_OF(rising); i++)
        for (size_t j = 0; j < COUNT_OF(rising); j++)
            assert_int_equal(number_compare(parse(rising[i]), parse(rising[j])), (i > j) - (i < j));
    assert_int_equal(number_compare(parse("2.0"), parse("2")), 0);
    assert_int_equal(number_compare(parse("-0.0"), parse("0")), 0);
}

TEST(test_computed_results_are_integers_where_they_fit) {
    assert_written(number_of_wide(UINT64_MAX), "18446744073709551615");
    assert_written(number_of_wide((int128_t)INT64_MIN * 4), "-3.6893488147419103e19");
    assert_written(number_of_exact(0x1p64L - 1), "18446744073709551615");
    assert_written(number_of_exact(-0x1p63L), "-9223372036854775808");
    assert_written(number_of_exact(0x1p64L), "1.8446744073709552e19");
    assert_written(number_of_exact(-2.5L), "-2.5");
    assert_int_equal(number_of_exact(-0.0L).kind, VALUE_INT);
}

TEST(test_what_is_not_a_number_is_null) {
    assert_int_equal(number_of_double(NAN).kind, VALUE_NULL);
    assert_int_equal(number_of_double(-INFINITY).kind, VALUE_NULL);
    assert_int_equal(number_of_exact(NAN).kind, VALUE_NULL);
    assert_int_equal(number_of(json("\"1\"")).kind, VALUE_NULL);
    assert_int_equal(number_of(MISSING_VALUE).kind, VALUE_NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numerals_take_the_narrowest_kind_and_are_written_short),
        cmocka_unit_test(test_parsing_stops_at_the_end_of_the_text),
        cmocka_unit_test(test_random_numerals_agree_with_the_c_library_and_read_back),
        cmocka_unit_test(test_comparison_is_exact_across_kinds),
        cmocka_unit_test(test_computed_results_are_integers_where_they_fit),
        cmocka_unit_test(test_what_is_not_a_number_is_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
