/* What moves time: the clock, events, and silence. */
#include "tests/support/rig.h"

/* Small times in events are seconds, and are long before any of these clocks. */
static const int64_t NOW = INT64_C(1700000000000);

static const char COUNT_10S[] = "select window_start(), count(*) window 10s";
static const struct window_shape TEN_SECONDS = {WINDOW_TIME, 10000, 10000};

TEST(test_a_query_counts_windows_from_its_start_and_writes_empty_ones) {
    struct rig *rig = rig_query(3000, COUNT_10S, "");
    assert_int_equal(rig_wait(rig, 0), 10000);
    rig_push(rig, "{} {}");
    assert_int_equal(rig_wait(rig, 9999), 1);
    assert_rows(rig, "");
    assert_int_equal(rig_wait(rig, 1), 10000);
    assert_rows(rig, "3000,2");
    assert_int_equal(rig_wait(rig, 24000), 6000);
    assert_rows(rig, "13000,0 23000,0");
    rig_push(rig, "{}");
    assert_last_rows(rig, "33000,1");
}

TEST(test_an_operator_aligns_windows_to_the_epoch) {
    struct rig *rig =
        rig_operators(3000, (struct operators){.window = TEN_SECONDS, .reduce = "count(*)"}, "");
    rig_push(rig, "{}");
    assert_int_equal(rig_wait(rig, 0), 7000);
    assert_int_equal(rig_wait(rig, 17000), 10000);
    assert_rows(rig, "0,10000,1 10000,20000,0");
    rig_free(rig);
}

TEST(test_grouped_windows_sleep_while_they_are_empty) {
    struct rig *rig = rig_query(0, "select k, count(*) window 10s group by k", "");
    assert_int_equal(rig_wait(rig, 25000), -1);
    rig_push(rig, "{'k':'a'}");
    assert_int_equal(rig_wait(rig, 0), 5000);
    assert_int_equal(rig_wait(rig, 5000), -1);
    assert_rows(rig, "a,1");
    assert_last_rows(rig, "");
}

TEST(test_a_clock_that_is_set_back_reopens_nothing) {
    struct rig *rig = rig_query(0, COUNT_10S, "");
    rig_wait(rig, 12000);
    rig_wait(rig, -7000);
    rig_push(rig, "{}");
    assert_last_rows(rig, "0,0 10000,1");
}

TEST(test_rps_keeps_the_first_events_of_each_second) {
    struct rig *rig = rig_query(400, "select n sample {'strategy':'RPS','threshold':2}", "");
    rig_push(rig, "{'n':1} {'n':2} {'n':3}");
    rig_wait(rig, 999);
    rig_push(rig, "{'n':4}");
    rig_wait(rig, 1);
    rig_push(rig, "{'n':5} {'n':6} {'n':7}");
    assert_last_rows(rig, "1 2 5 6");
}

static const char ONE_A_SECOND[] = "select t sample {'strategy':'RPS','threshold':1}";

TEST(test_rps_follows_events_across_gaps) {
    struct rig *rig = rig_query(NOW, ONE_A_SECOND, "--time t");
    rig_push(rig, "{'t':0} {'t':0.5} {'t':1} {'t':9000} {'t':9000.5} {'t':20000} {'t':30000}");
    assert_last_rows(rig, "0 1 9000 20000 30000");
}

TEST(test_rps_holds_a_fast_clock_to_the_rate_too) {
    struct rig *rig = rig_query(NOW, ONE_A_SECOND, "--time t");
    rig_push(rig, "{'t':1} {'t':2} {'t':9000} {'t':2.1} {'t':9000.1} {'t':2.2} {'t':3}");
    assert_last_rows(rig, "1 2 9000 3");
}

TEST(test_silence_closes_the_windows_of_a_live_input) {
    struct rig *rig = rig_query(33000, COUNT_10S, "--time t");
    rig_push(rig, "{'t':3}");
    assert_int_equal(rig_wait(rig, 0), 1000);
    assert_int_equal(rig_wait(rig, 1000), 11000); /* The window's end, and then --late. */
    assert_int_equal(rig_wait(rig, 10999), 1);
    assert_rows(rig, "");
    assert_int_equal(rig_wait(rig, 1), -1);
    assert_rows(rig, "0,1");
    rig_push(rig, "{'t':15}");
    assert_last_rows(rig, "10000,1");
}

static void expect_silence_to_close_nothing(int64_t clock, const char *options) {
    struct rig *rig = rig_query(clock, COUNT_10S, options);
    rig_push(rig, "{'t':1} {'t':2}");
    assert_int_equal(rig_wait(rig, 86400000), -1);
    assert_rows(rig, "");
    rig_push(rig, "{'t':3}");
    assert_last_rows(rig, "0,3");
}

TEST(test_silence_leaves_a_replay_alone) {
    expect_silence_to_close_nothing(NOW, "--time t");
    expect_silence_to_close_nothing(62001, "--time t");
}

TEST(test_silence_can_be_told_to_leave_a_live_input_alone) {
    expect_silence_to_close_nothing(2000, "--time t --idle never");
    expect_silence_to_close_nothing(2000, "--time t --late all");
}

TEST(test_idle_ends_a_replay) {
    struct rig *rig =
        rig_query(NOW, "select window_start(), count(*) window 1h 30m", "--time t --idle 2s");
    rig_push(rig, "{'t':1}");
    assert_int_equal(rig_wait(rig, 1500), 500);
    assert_rows(rig, "");
    assert_int_equal(rig_wait(rig, 500), -1);
    assert_rows(rig, "-1800000,1 0,1");
    rig_free(rig);
}

TEST(test_silence_closes_a_session) {
    const struct operators sessions = {.window = {WINDOW_SESSION, 3000, 3000},
                                       .reduce = "count(*)"};
    struct rig *rig = rig_operators(2000, sessions, "--time t --late 1s");
    rig_push(rig, "{'t':1} {'t':2}");
    assert_int_equal(rig_wait(rig, 3999), 1);
    assert_rows(rig, "");
    rig_wait(rig, 1);
    assert_rows(rig, "1000,5000,2");
    rig_free(rig);
}

TEST(test_rows_that_come_during_a_silence_are_not_late_for_the_next_window) {
    const struct operators twice = {.window = TEN_SECONDS,
                                    .reduce = "count(*) as n, window_start() / 1000 as t",
                                    .then = "select window_start(), count(*), sum(n) window 30s"};
    struct rig *rig = rig_operators(2000, twice, "--time t --fill");
    rig_push(rig, "{'t':1} {'t':2}");
    for (int second = 0; second < 110; second++)
        rig_wait(rig, 1000);
    assert_rows(rig, "0,3,2 30000,3,0 60000,3,0");
    assert_int_equal(rig->lost[MQL_LATE], 0);
    rig_free(rig);
}

static void expect_no_harm(const char *events, const char *rows) {
    struct rig *rig = rig_query(NOW, COUNT_10S, "--time t");
    rig_push(rig, "%s", events);
    assert_int_equal(rig->lost[MQL_LATE], 0);
    assert_last_rows(rig, rows);
}

TEST(test_one_fast_clock_harms_nobody) {
    expect_no_harm("{'t':1} {'t':2} {'t':9000} {'t':3} {'t':9001} {'t':4}", "0,4 9000000,2");
    expect_no_harm("{'t':1} {'t':9000} {'t':2} {'t':3}", "0,3 9000000,1");
    expect_no_harm("{'t':9000} {'t':1} {'t':2}", "0,2 9000000,1");
    expect_no_harm("{'t':9000} {'t':1} {'t':9001} {'t':2} {'t':9002} {'t':3}", "0,3 9000000,3");
}

TEST(test_a_real_gap_is_followed_once_it_is_confirmed) {
    struct rig *rig = rig_query(NOW, COUNT_10S, "--time t");
    rig_push(rig, "{'t':1} {'t':2} {'t':3603}");
    assert_rows(rig, "");
    rig_push(rig, "{'t':3604}");
    assert_rows(rig, "0,2");
    rig_push(rig, "{'t':7204}"); /* An hour exactly needs no confirming. */
    assert_rows(rig, "3600000,2");
    rig_push(rig, "{'t':20000} {'t':30000} {'t':40000}");
    assert_rows(rig, "7200000,1 20000000,1");
    assert_last_rows(rig, "30000000,1 40000000,1");
}

TEST(test_filling_does_not_chase_a_fast_clock) {
    struct rig *rig = rig_query(NOW, COUNT_10S, "--time t --fill");
    rig_push(rig, "{'t':1} {'t':9000} {'t':21}");
    assert_last_rows(rig, "0,1 10000,0 20000,1 9000000,1");
}

TEST(test_filtered_events_move_time) {
    const struct operators mapped = {
        .filter = "ok == 1", .map = "ms / 1000 as t", .window = TEN_SECONDS, .reduce = "count(*)"};
    struct rig *rig = rig_operators(NOW, mapped, "--time t");
    rig_push(rig, "{'ms':1000,'ok':1} {'ms':14999} {'ms':'soon'}");
    assert_rows(rig, "");
    rig_push(rig, "{'ms':15000}");
    assert_rows(rig, "0,10000,1");
    assert_int_equal(rig->lost[MQL_REJECTED], 0);
    assert_last_rows(rig, "");
}

TEST(test_an_unreadable_time_is_rejected_and_not_replaced) {
    struct rig *rig = rig_query(NOW, COUNT_10S, "--time t");
    rig_push(rig, "{'t':1} {} {'t':'soon'} {'t':1e300} {'t':'1970-01-01T01:00:02+01:00'}");
    assert_int_equal(rig->lost[MQL_REJECTED], 3);
    assert_last_rows(rig, "0,2");
}

TEST(test_windows_before_the_epoch_are_aligned) {
    expect_no_harm("{'t':-10.001} {'t':-10} {'t':-0.001} {'t':0}", "-20000,1 -10000,2 0,1");
}

TEST(test_a_filled_key_expires_and_is_counted) {
    struct rig *rig = rig_query(NOW, "select k, window_end(), count(*) window 10s group by k",
                                "--time t --late 0s --fill --key-ttl 25s");
    rig_push(rig, "{'k':'a','t':5} {'k':'b','t':35} {'k':'b','t':45}");
    assert_rows(rig, "a,10000,1 a,20000,0 a,30000,0 b,40000,1");
    assert_int_equal(rig_expired(rig), 1);
    assert_last_rows(rig, "b,50000,1");
}

static struct rig *running_count(const char *options) {
    return rig_operators(NOW, (struct operators){.key_by = "k", .fold = "n + 1 as n"}, options);
}

TEST(test_a_running_fold_forgets_a_key_on_the_clock) {
    struct rig *rig = running_count("--key-ttl 10s");
    rig_push(rig, "{'k':'a'} {'k':'b'}");
    assert_int_equal(rig_wait(rig, 9999), 1);
    rig_push(rig, "{'k':'a'}");
    assert_int_equal(rig_wait(rig, 1), 9999);
    assert_int_equal(rig_expired(rig), 1);
    rig_push(rig, "{'k':'a'} {'k':'b'}");
    assert_last_rows(rig, "a,1 b,1 a,2 a,3 b,1");
}

TEST(test_the_first_event_after_a_gap_is_not_forgotten_by_the_second) {
    struct rig *rig = running_count("--time t --key-ttl 10s");
    rig_push(rig, "{'k':'a','t':1} {'k':'a','t':2} {'k':'b','t':9000} {'k':'b','t':9001}");
    assert_int_equal(rig_expired(rig), 1);
    assert_last_rows(rig, "a,1,1 a,2,2 b,9000,1 b,9001,2");
}

TEST(test_a_fast_clock_keeps_no_key_alive) {
    struct rig *rig = running_count("--time t --key-ttl 10s");
    rig_push(rig, "{'k':'a','t':1} {'k':'a','t':2} {'k':'f','t':9000} {'k':'b','t':3}");
    assert_int_equal(rig_expired(rig), 0);
    rig_push(rig, "{'k':'c','t':13}");
    assert_int_equal(rig_expired(rig), 3);
    rig_free(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_query_counts_windows_from_its_start_and_writes_empty_ones),
        cmocka_unit_test(test_an_operator_aligns_windows_to_the_epoch),
        cmocka_unit_test(test_grouped_windows_sleep_while_they_are_empty),
        cmocka_unit_test(test_a_clock_that_is_set_back_reopens_nothing),
        cmocka_unit_test(test_rps_keeps_the_first_events_of_each_second),
        cmocka_unit_test(test_rps_follows_events_across_gaps),
        cmocka_unit_test(test_rps_holds_a_fast_clock_to_the_rate_too),
        cmocka_unit_test(test_silence_closes_the_windows_of_a_live_input),
        cmocka_unit_test(test_silence_leaves_a_replay_alone),
        cmocka_unit_test(test_silence_can_be_told_to_leave_a_live_input_alone),
        cmocka_unit_test(test_idle_ends_a_replay),
        cmocka_unit_test(test_silence_closes_a_session),
        cmocka_unit_test(test_rows_that_come_during_a_silence_are_not_late_for_the_next_window),
        cmocka_unit_test(test_one_fast_clock_harms_nobody),
        cmocka_unit_test(test_a_real_gap_is_followed_once_it_is_confirmed),
        cmocka_unit_test(test_filling_does_not_chase_a_fast_clock),
        cmocka_unit_test(test_filtered_events_move_time),
        cmocka_unit_test(test_an_unreadable_time_is_rejected_and_not_replaced),
        cmocka_unit_test(test_windows_before_the_epoch_are_aligned),
        cmocka_unit_test(test_a_filled_key_expires_and_is_counted),
        cmocka_unit_test(test_a_running_fold_forgets_a_key_on_the_clock),
        cmocka_unit_test(test_the_first_event_after_a_gap_is_not_forgotten_by_the_second),
        cmocka_unit_test(test_a_fast_clock_keeps_no_key_alive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
