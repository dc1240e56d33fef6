#include "libcommon/json/decimal.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/unit.h"

static const struct decimal_style scientific = {.least_plain = 1, .most_plain = 0, .mark = 'e'};

static void assert_written(double real, const struct decimal_style *style, const char *expected) {
    struct buffer out = {0};
    decimal_write(&out, real, style);
    assert_text(buffer_text(&out), text_of(expected));
    buffer_free(&out);
}

/* The oracle: at each length, tries the nearest decimal and then the next one up. */
static void assert_shortest(double positive) {
    char text[48];
    for (int attempt = 0; attempt == 0 || strtod(text, NULL) != positive; attempt++) {
        fesetround(attempt % 2 ? FE_UPWARD : FE_TONEAREST);
        snprintf(text, sizeof text, "%.*e", attempt / 2, positive);
        fesetround(FE_TONEAREST);
    }
    char *exponent = strchr(text, 'e') + 1;
    snprintf(exponent, 8, "%d", (int)strtol(exponent, NULL, 10));
    assert_written(positive, &scientific, text);
}

TEST(test_the_style_places_the_point_and_the_exponent) {
    static const struct decimal_style bare = {-2, 2, 'e', false}, pointed = {-3, 6, 'E', true};
    static const struct {
        double real;
        const char *bare, *pointed;
    } cases[] = {
        {0, "0", "0.0"},
        {-0.0, "-0", "-0.0"},
        {100, "100", "100.0"},
        {-12.5, "-12.5", "-12.5"},
        {1250, "1.25e3", "1250.0"},
        {1e7, "1e7", "1.0E7"},
        {0.01, "0.01", "0.01"},
        {0.0015, "1.5e-3", "0.0015"},
        {1e-4, "1e-4", "1.0E-4"},
        {0.1 + 0.2, "0.30000000000000004", "0.30000000000000004"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_written(cases[i].real, &bare, cases[i].bare);
        assert_written(cases[i].real, &pointed, cases[i].pointed);
    }
}

TEST(test_the_extremes) {
    assert_written(DBL_MAX, &scientific, "1.7976931348623157e308");
    assert_written(DBL_MIN, &scientific, "2.2250738585072014e-308");
    assert_written(DBL_TRUE_MIN, &scientific, "5e-324");
    assert_written(1e23, &scientific, "1e23");
}

TEST(test_of_two_equally_near_spellings_the_even_one_wins) {
    assert_written(562949953421312.25, &scientific, "5.629499534213122e14");
    assert_written(562949953421312.75, &scientific, "5.629499534213128e14");
}

/* Below a power of two the doubles are twice as dense as above it. */
TEST(test_powers_of_two_are_shortest) {
    assert_written(0x1p-44, &scientific, "5.684341886080802e-14");
    for (int power = -1074; power <= 1023; power++)
        assert_shortest(ldexp(1, power));
}

TEST(test_powers_of_ten_and_their_neighbours_are_shortest) {
    for (int power = -30; power <= 30; power++) {
        assert_shortest(nextafter(pow(10, power), 0));
        assert_shortest(pow(10, power));
        assert_shortest(nextafter(pow(10, power), INFINITY));
    }
}

TEST(test_random_doubles_are_shortest) {
    struct random random = {6};
    for (int i = 0; i < 2000; i++) {
        const double mantissa = 1 + random_fraction(&random);
        assert_shortest(ldexp(mantissa, (int)random_below(&random, 2097) - 1074));
        assert_shortest(ldexp(mantissa, (int)random_below(&random, 100) - 40));
        assert_shortest(ldexp((float)mantissa, (int)random_below(&random, 100) - 40));
        assert_shortest((1 + random_below(&random, 1000000)) / 1000.0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_style_places_the_point_and_the_exponent),
        cmocka_unit_test(test_the_extremes),
        cmocka_unit_test(test_of_two_equally_near_spellings_the_even_one_wins),
        cmocka_unit_test(test_powers_of_two_are_shortest),
        cmocka_unit_test(test_powers_of_ten_and_their_neighbours_are_shortest),
        cmocka_unit_test(test_random_doubles_are_shortest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
