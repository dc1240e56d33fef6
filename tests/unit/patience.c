#include "libcommon/net/patience.h"

#include "libcommon/time/clock.h"
#include "tests/unit/unit.h"

TEST(test_the_wait_doubles_up_to_a_cap_and_chance_takes_off_up_to_half) {
    static const int64_t longest[] = {100, 200, 400, 800, 1600, 3200, 5000, 5000};
    for (uint32_t i = 0; i < COUNT_OF(longest); i++) {
        assert_int_equal(backoff_ms(i, 1), longest[i]);
        assert_int_equal(backoff_ms(i, 0), longest[i] / 2);
    }
    assert_int_equal(backoff_ms(64, 1), 5000);
    assert_int_equal(backoff_ms(UINT32_MAX, 1), 5000);
}

TEST(test_the_last_try_comes_as_the_limit_is_reached) {
    struct patience patience = {.limit_ms = 250};
    assert_int_equal(patience_after_failure(&patience, 1000, 0, 1), 100);
    assert_int_equal(patience_after_failure(&patience, 1100, 0, 1), 150);
    assert_int_equal(patience_after_failure(&patience, 1250, 0, 1), PATIENCE_SPENT);
}

TEST(test_a_success_starts_both_the_limit_and_the_waits_afresh) {
    struct patience patience = {.limit_ms = 1000};
    patience_after_failure(&patience, 0, 0, 1);
    patience_after_failure(&patience, 900, 0, 1);
    patience.failures = 0;
    assert_int_equal(patience_after_failure(&patience, 5000, 0, 1), 100);
    assert_int_equal(patience_after_failure(&patience, 5999, 0, 1), 1);
}

TEST(test_a_wait_that_is_asked_for_is_kept_unless_it_passes_the_limit) {
    struct patience patience = {.limit_ms = 30000};
    assert_int_equal(patience_after_failure(&patience, 0, -5000, 1), 100);
    assert_int_equal(patience_after_failure(&patience, 100, 20000, 1), 20000);
    assert_int_equal(patience_after_failure(&patience, 20100, 9900, 1), 9900);
    assert_int_equal(patience_after_failure(&patience, 20100, 9901, 1), PATIENCE_SPENT);
}

TEST(test_no_limit_never_runs_out_and_a_limit_of_zero_allows_no_retry) {
    struct patience endless = {.limit_ms = NEVER}, none = {0};
    assert_int_equal(patience_after_failure(&endless, 7, 0, 1), 100);
    assert_int_equal(patience_after_failure(&endless, INT64_MAX / 2, 3600000, 1), 3600000);
    assert_int_equal(patience_after_failure(&none, 7, 0, 1), PATIENCE_SPENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_wait_doubles_up_to_a_cap_and_chance_takes_off_up_to_half),
        cmocka_unit_test(test_the_last_try_comes_as_the_limit_is_reached),
        cmocka_unit_test(test_a_success_starts_both_the_limit_and_the_waits_afresh),
        cmocka_unit_test(test_a_wait_that_is_asked_for_is_kept_unless_it_passes_the_limit),
        cmocka_unit_test(test_no_limit_never_runs_out_and_a_limit_of_zero_allows_no_retry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
