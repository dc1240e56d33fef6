#include "libcommon/time/timestamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tests/unit/unit.h"

#define UNREADABLE INT64_MIN

static const int64_t moment = 1700000000000; /* 2023-11-14T22:13:20Z */

static void assert_time(struct value value, int64_t expected) {
    struct buffer spare = {0};
    int64_t ms;
    if (!timestamp_read(value, &spare, &ms))
        ms = UNREADABLE;
    buffer_free(&spare);
    if (ms != expected)
        fail_msg("%.*s gave %" PRId64 ", not %" PRId64, TEXT_FORMAT(value_span(value)), ms,
                 expected);
}

static void assert_string_time(const char *body, int64_t expected) {
    char quoted[128];
    snprintf(quoted, sizeof quoted, "\"%s\"", body);
    assert_time(json(quoted), expected);
}

static void assert_epoch(const char *numeral, int64_t expected) {
    assert_time(json(numeral), expected);
    assert_string_time(numeral, expected);
}

TEST(test_the_size_of_a_number_gives_its_unit) {
    assert_epoch("0", 0);
    assert_epoch("1.7e9", moment);
    assert_epoch("99999999999", 99999999999000);
    assert_epoch("100000000000", 100000000000);
    assert_epoch("99999999999999", 99999999999999);
    assert_epoch("100000000000000", 100000000000);
    assert_epoch("99999999999999999", 99999999999999);
    assert_epoch("100000000000000000", 100000000000);
    assert_epoch("9223372036854775807", 9223372036854);
    assert_epoch("18446744073709551615", 18446744073709);
    assert_epoch("9.9e19", 99000000000000);
    assert_epoch("1e20", UNREADABLE);
    assert_epoch("-1e999", UNREADABLE);
}

TEST(test_times_round_down_also_before_the_epoch) {
    assert_epoch("1700000000.1239", moment + 123);
    assert_epoch("1700000000123.9", moment + 123);
    assert_epoch("1700000000123999", moment + 123);
    assert_epoch("1700000000123999999", moment + 123);
    assert_epoch("-0.0001", -1);
    assert_epoch("-1700000000000.5", -moment - 1);
    assert_epoch("-1700000000000001", -moment - 1);
    assert_epoch("-9223372036854775808", -9223372036855);
    assert_string_time("1969-12-31T23:59:59.9999Z", -1);
}

TEST(test_a_whole_millisecond_survives_being_a_double_in_any_unit) {
    struct random random = {11};
    for (int i = 0; i < 8000; i++) {
        const int64_t ms = (i / 4 % 2 ? moment : -moment) + random_below(&random, UINT32_MAX);
        char numeral[32];
        snprintf(numeral, sizeof numeral, "%" PRId64 "e%d", ms, 3 * (i % 4) - 3);
        assert_epoch(numeral, ms);
    }
}

TEST(test_the_spellings_that_logs_have) {
    assert_string_time("2023-11-14T22:13:20Z", moment);                      /* Kubernetes */
    assert_string_time("2023-11-14T18:13:20.463-04:00", moment + 463);       /* MongoDB */
    assert_string_time("2023-11-14T18:13:20.850960153-04:00", moment + 850); /* go test */
    assert_string_time("2023-11-14T22:13:20.5+0000", moment + 500);          /* strftime */
    assert_string_time("2023-11-14 22:13:20,123", moment + 123);             /* Python */
    assert_string_time("2023-11-14 23:13:20.12+01", moment + 120);           /* PostgreSQL */
    assert_string_time("2023-11-14 22:13:20 UTC", moment);
    assert_string_time("2023-11-15 03:43:20 +0530", moment); /* Ruby */
    assert_string_time("2023/11/14 22:13:20", moment);       /* nginx errors */
    assert_string_time("2023\\/11\\/14 22:13:20", moment);   /* PHP */
    assert_string_time("20231114T221320Z", moment);          /* AWS */
    assert_string_time("2023-11-14t22:13:20z", moment);
    assert_string_time("2023-11-15 00:13:20 GMT+02:00", moment);
    assert_string_time("2023-11-14T22:13Z", moment - 20000);
    assert_string_time("2023-11-14", moment - 80000000);
}

/* As Go and Java print times by default. */
TEST(test_a_zone_name_may_follow_an_offset) {
    assert_string_time("2023-11-14 22:13:20 +0000 UTC", moment);
    assert_string_time("2023-11-14 17:13:20.25 -0500 EST", moment + 250);
    assert_string_time("2023-11-14 19:13:20 -0300 -03", moment);
    assert_string_time("2023-11-14 23:13:20 +0100 CET m=+0.000012345", moment);
    assert_string_time("2023-11-14T23:13:20+01:00[Europe/Paris]", moment);
    assert_string_time("2023-11-14T22:13:20Z[UTC]", moment);
    assert_string_time("2023-11-14 17:13:20 EST", UNREADABLE);
    assert_string_time("2023-11-14T23:13:20[Europe/Paris]", UNREADABLE);
    assert_string_time("2023-11-14T23:13:20+01:00[Europe/Paris", UNREADABLE);
    assert_string_time("2023-11-14 23:13:20 +0100 CET and more", UNREADABLE);
    assert_string_time("2023-11-14 23:13:20 +01 30", UNREADABLE);
}

TEST(test_the_edges_of_the_calendar) {
    assert_string_time("0000-01-01T00:00:00Z", -62167219200000);
    assert_string_time("9999-12-31T23:59:59.999Z", 253402300799999);
    assert_string_time("2000-02-29", 951782400000);
    assert_string_time("2016-12-31T23:59:60.5Z", 1483228799999);
    assert_string_time("2016-12-31T24:00:00Z", 1483228800000);
}

TEST(test_anything_else_is_unreadable) {
    static const char *const bad[] = {"",
                                      " ",
                                      "-",
                                      "now",
                                      "true",
                                      "null",
                                      "1700000000s",
                                      "2023-11",
                                      "2023-13-01",
                                      "2023-00-01",
                                      "2023-11-00",
                                      "2023-11-31",
                                      "2023-02-29",
                                      "1900-02-29",
                                      "14/11/2023",
                                      "2023-11-14T",
                                      "2023-11-14T24:00:01",
                                      "2023-11-14T22:60",
                                      "2023-11-14T22:13:61",
                                      "2023-11-14T22:13:20.",
                                      "2023-11-14T22:13:20+",
                                      "2023-11-14T22:13:20+24:00",
                                      "2023-11-14T22:13:20+01:",
                                      "2023-11-14T22:13:20Zx",
                                      "2023-11-14 10:13:20 PM",
                                      "2023-11-14\\u000022:13:20"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_string_time(bad[i], UNREADABLE);
    assert_time(json("null"), UNREADABLE);
    assert_time(json("true"), UNREADABLE);
    assert_time(json("[1700000000]"), UNREADABLE);
}

TEST(test_random_dates_agree_with_timegm_whatever_the_local_zone) {
    setenv("TZ", "EST5", 1);
    tzset();
    struct random random = {12};
    for (int i = 0; i < 20000; i++) {
        const int year = (int)random_below(&random, 10000), day = 1 + i % 31;
        const int month = (int)random_below(&random, 12), ms = (int)random_below(&random, 1000);
        const int second = (int)random_below(&random, 86400);
        const int offset = (int)random_below(&random, 2 * 1439 + 1) - 1439;
        char text[96];
        snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02d.%03d%c%02d:%02d", year,
                 month + 1, day, second / 3600, second / 60 % 60, second % 60, ms,
                 offset < 0 ? '-' : '+', abs(offset) / 60, abs(offset) % 60);
        struct tm date = {.tm_year = year - 1900, .tm_mon = month, .tm_mday = day};
        const int64_t expected = (timegm(&date) + second - 60 * offset) * 1000 + ms;
        assert_string_time(text, date.tm_mday == day ? expected : UNREADABLE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_size_of_a_number_gives_its_unit),
        cmocka_unit_test(test_times_round_down_also_before_the_epoch),
        cmocka_unit_test(test_a_whole_millisecond_survives_being_a_double_in_any_unit),
        cmocka_unit_test(test_the_spellings_that_logs_have),
        cmocka_unit_test(test_a_zone_name_may_follow_an_offset),
        cmocka_unit_test(test_the_edges_of_the_calendar),
        cmocka_unit_test(test_anything_else_is_unreadable),
        cmocka_unit_test(test_random_dates_agree_with_timegm_whatever_the_local_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
