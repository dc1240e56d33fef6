#include "libcommon/cli/units.h"

#include <inttypes.h>

#include "tests/unit/unit.h"

enum { REFUSED = -1 };

typedef bool reader(struct text text, int64_t *amount);

static void assert_reads(reader *read, const char *text, int64_t expected) {
    int64_t amount;
    const bool accepted = read(text_of(text), &amount);
    if (accepted ? expected == REFUSED || amount != expected : expected != REFUSED)
        fail_msg("\"%s\" gave %" PRId64, text, accepted ? amount : REFUSED);
}

TEST(test_counts_are_whole_and_fit_int64) {
    assert_reads(units_read_count, "0", 0);
    assert_reads(units_read_count, "010", 10);
    assert_reads(units_read_count, "9223372036854775807", INT64_MAX);
    assert_reads(units_read_count, "9223372036854775808", REFUSED);
    assert_reads(units_read_count, "18446744073709551617", REFUSED);
    assert_reads(units_read_count, "2.0", REFUSED);
    assert_reads(units_read_count, "2K", REFUSED);
}

TEST(test_sizes_are_powers_of_1024_in_every_spelling) {
    for (int power = 1; power <= 4; power++) {
        const char upper = " KMGT"[power], lower = " kmgt"[power];
        const int64_t worth = INT64_C(1) << 10 * power;
        assert_reads(units_read_size, (char[]){'3', upper, 0}, 3 * worth);
        assert_reads(units_read_size, (char[]){'3', lower, 0}, 3 * worth);
        assert_reads(units_read_size, (char[]){'3', upper, 'B', 0}, 3 * worth);
        assert_reads(units_read_size, (char[]){'3', upper, 'i', 'B', 0}, 3 * worth);
    }
    assert_reads(units_read_size, "512", 512);
    assert_reads(units_read_size, "512B", 512);
    assert_reads(units_read_size, "1.5G", 3 << 29);
    assert_reads(units_read_size, "0.1K", 102);
    assert_reads(units_read_size, "8388607T", INT64_C(8388607) << 40);
    assert_reads(units_read_size, "8388608T", REFUSED);
}

TEST(test_durations_need_a_unit_and_whole_milliseconds) {
    assert_reads(units_read_duration, "0", 0);
    assert_reads(units_read_duration, "500ms", 500);
    assert_reads(units_read_duration, "1.001s", 1001);
    assert_reads(units_read_duration, ".5m", 30000);
    assert_reads(units_read_duration, "2h", 7200000);
    assert_reads(units_read_duration, "1d", 86400000);
    assert_reads(units_read_duration, "10", REFUSED);
    assert_reads(units_read_duration, "0.5ms", REFUSED);
    assert_reads(units_read_duration, "1m30s", REFUSED);
    assert_reads(units_read_duration, "9223372036854775807ms", REFUSED);
}

TEST(test_thousandths_are_exact) {
    assert_reads(units_read_thousandths, "2", 2000);
    assert_reads(units_read_thousandths, "0.25", 250);
    assert_reads(units_read_thousandths, "1.0010", 1001);
    assert_reads(units_read_thousandths, "0.0005", REFUSED);
    assert_reads(units_read_thousandths, "9223372036854775807", REFUSED);
}

TEST(test_no_quantity_is_malformed_or_negative) {
    static reader *const readers[] = {units_read_count, units_read_size, units_read_duration,
                                      units_read_thousandths};
    static const char *const bad[] = {
        "",    ".",     "s",   "K",    ".s",  "1.",
        "1.s", "1.2.3", "-1",  "-1s",  "+1",  " 1",
        "1 ",  "1 s",   "1e3", "0x10", "1,5", "999999999999999999999999999999999999999999T"};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        for (size_t j = 0; j < COUNT_OF(bad); j++)
            assert_reads(readers[i], bad[j], REFUSED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_counts_are_whole_and_fit_int64),
        cmocka_unit_test(test_sizes_are_powers_of_1024_in_every_spelling),
        cmocka_unit_test(test_durations_need_a_unit_and_whole_milliseconds),
        cmocka_unit_test(test_thousandths_are_exact),
        cmocka_unit_test(test_no_quantity_is_malformed_or_negative),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
