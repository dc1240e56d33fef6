#include "mantis-source/completeness.h"

#include "tests/support/expect.h"

TEST(test_an_outage_keeps_its_first_cause_until_a_connection) {
    struct completeness upstream = {0};
    assert_false(completeness_connected(&upstream));
    assert_true(completeness_fall_short(&upstream, SHORT_SILENT, 0));
    assert_false(completeness_fall_short(&upstream, SHORT_LOST, 1));
    assert_false(completeness_tick(&upstream, 1000000));
    assert_string_equal(shortfall_name(upstream.shortfall), "silent");
    assert_true(completeness_connected(&upstream));
    assert_int_equal(upstream.shortfall, SHORT_OF_NOTHING);
}

TEST(test_drops_are_over_when_their_notices_stop) {
    struct completeness upstream = {0};
    assert_true(completeness_fall_short(&upstream, SHORT_DROPPED, 0));
    assert_false(completeness_fall_short(&upstream, SHORT_DROPPED, 1000));
    assert_false(completeness_tick(&upstream, 2499));
    assert_true(completeness_tick(&upstream, 2500));
    assert_false(completeness_tick(&upstream, 2501));
}

TEST(test_an_outage_takes_over_from_drops) {
    struct completeness upstream = {0};
    assert_true(completeness_fall_short(&upstream, SHORT_DROPPED, 0));
    assert_true(completeness_fall_short(&upstream, SHORT_LOST, 1));
    assert_false(completeness_tick(&upstream, 1000000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_outage_keeps_its_first_cause_until_a_connection),
        cmocka_unit_test(test_drops_are_over_when_their_notices_stop),
        cmocka_unit_test(test_an_outage_takes_over_from_drops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
