/* Each limit counts what overflows it, names its flag, and is given back when a window closes. */
#include "tests/support/rig.h"

static const int64_t NOW = INT64_C(1700000000000);

static void expect_dropped(const struct rig *rig, int64_t count, const char *flag) {
    assert_int_equal(rig->lost[MQL_DROPPED], count);
    assert_non_null(strstr(rig->causes.data, flag));
}

static struct rig *reducing(struct window_shape window, const char *key, const char *items,
                            const char *options) {
    return rig_operators(NOW, (struct operators){.key_by = key, .window = window, .reduce = items},
                         options);
}

static const struct window_shape TIMED[] = {
    {WINDOW_TIME, 10000, 10000}, {WINDOW_TIME, 20000, 10000}, {WINDOW_SESSION, 10000, 10000}};

TEST(test_max_keys_in_windows_of_time) {
    const char *const rows[] = {
        "a,0,10000,2 b,0,10000,1 c,100000,110000,1 d,100000,110000,1",
        ("a,-10000,10000,2 b,-10000,10000,1 a,0,20000,2 b,0,20000,1 "
         "c,90000,110000,1 d,90000,110000,1 c,100000,120000,1 d,100000,120000,1"),
        "a,0,10000,2 b,0,10000,1 c,100000,110000,1 d,100000,110000,1"};
    for (size_t i = 0; i < COUNT_OF(TIMED); i++) {
        struct rig *rig = reducing(TIMED[i], "k", "count(*)", "--time t --max-keys 2");
        rig_push(rig, "{'k':'a','t':0} {'k':'b','t':0} {'k':'c','t':0} {'k':'a','t':0}");
        rig_push(rig, "{'k':'c','t':100} {'k':'d','t':100}");
        expect_dropped(rig, 1, "--max-keys");
        assert_last_rows(rig, rows[i]);
    }
}

TEST(test_max_keys_in_count_windows) {
    struct rig *rig =
        reducing((struct window_shape){WINDOW_COUNT, 2, 2}, "k", "count(*)", "--max-keys 1");
    rig_push(rig, "{'k':'a'} {'k':'b'} {'k':'a'} {'k':'b'}");
    expect_dropped(rig, 1, "--max-keys");
    assert_last_rows(rig, "a,2 b,1");
}

TEST(test_max_keys_in_a_running_fold) {
    struct rig *rig = rig_operators(NOW, (struct operators){.key_by = "k", .fold = "n + 1 as n"},
                                    "--max-keys 1 --key-ttl 1s");
    rig_push(rig, "{'k':'a'} {'k':'b'} {'k':'a'}");
    rig_wait(rig, 1000);
    rig_push(rig, "{'k':'b'}");
    expect_dropped(rig, 1, "--max-keys");
    assert_last_rows(rig, "a,1 a,2 b,1");
}

TEST(test_max_windows) {
    for (size_t i = 0; i < COUNT_OF(TIMED); i++) {
        struct rig *rig =
            reducing(TIMED[i], NULL, "count(*)", "--time t --late 5m --max-windows 2");
        const int room = TIMED[i].length > TIMED[i].step ? 4 : 2; /* Slices can be half a step. */
        for (int round = 1; round <= 3; round++) {
            for (int event = 0; event <= room; event++)
                rig_push(rig, "{'t':%d}", 1000 * round + 10 * event);
            expect_dropped(rig, round, "--max-windows");
        }
        rig_free(rig);
    }
}

TEST(test_a_gap_of_more_than_max_windows_is_not_filled) {
    struct rig *rig =
        rig_query(NOW, "select count(*) window 1s", "--time t --fill --max-windows 9");
    rig_push(rig, "{'t':0} {'t':2} {'t':3000}");
    rig_finish(rig);
    assert_non_null(strstr(rig->hints.data, "--max-windows"));
    assert_rows(rig, "1 0 1 1");
    rig_free(rig);
}

TEST(test_max_distinct_spares_the_other_aggregates) {
    struct rig *rig =
        rig_query(NOW, "select count(distinct v), sum(v) window |4|", "--max-distinct 2");
    rig_push(rig, "{'v':1} {'v':2} {'v':3} {'v':1} {'v':4} {'v':5}");
    expect_dropped(rig, 1, "--max-distinct");
    assert_last_rows(rig, "2,7 2,9");
}

static const char THREE_THEN_TWO[] =
    "{'v':1,'t':0} {'v':2,'t':0} {'v':3,'t':0} {'v':4,'t':60} {'v':5,'t':60}";

TEST(test_max_buffer_for_a_list) {
    struct rig *rig = rig_query(NOW, "select list(v) window 1", "--time t --max-buffer 40");
    rig_push(rig, THREE_THEN_TWO);
    expect_dropped(rig, 1, "--max-buffer");
    assert_last_rows(rig, "[1,2] [4,5]");
}

TEST(test_max_buffer_for_a_sort) {
    struct rig *rig =
        rig_query(NOW, "select v window 1 group by v order by v desc", "--time t --max-buffer 120");
    rig_push(rig, THREE_THEN_TWO);
    expect_dropped(rig, 1, "--max-buffer");
    assert_last_rows(rig, "2 1 5 4");
}

TEST(test_max_buffer_for_sliding_windows) {
    struct rig *rig =
        rig_query(NOW, "select count(*) window 2 1", "--time t --late 0s --max-buffer 200");
    rig_push(rig, "{'t':0} {'t':1} {'t':60}");
    expect_dropped(rig, 1, "--max-buffer");
    assert_last_rows(rig, "1 1 1 1");
}

TEST(test_max_buffer_for_a_join) {
    struct rig *rig = rig_query(NOW, "select k from a join b 1 seconds on k", "--max-buffer 40");
    rig_push(rig, "{'k':1} {'k':2}");
    rig_wait(rig, 1001);
    rig_push(rig, "{'k':3}");
    expect_dropped(rig, 1, "--max-buffer");
    assert_last_rows(rig, "1 3");
}

/* Anything that was not given back, by a merge, a subtraction or a close, would add up. */
TEST(test_a_long_stream_fits_in_the_limits_of_a_short_one) {
    const struct window_shape shapes[] = {{WINDOW_TIME, 3000, 3000},
                                          {WINDOW_TIME, 5000, 2000},
                                          {WINDOW_SESSION, 2000, 2000},
                                          {WINDOW_COUNT, 5, 2}};
    struct random random = seeded_random();
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct rig *rig =
            reducing(shapes[i], "k", "count(distinct v), list(distinct v) as l, list(v), p50(v)",
                     "--time t --late 2s --max-keys 30 --max-windows 30 --max-distinct 150 "
                     "--max-buffer 20K");
        for (int event = 0; event < 3000; event++)
            rig_push(rig, "{'t':%d,'v':%d,'k':%d}", event + (int)random_below(&random, 8), event,
                     shapes[i].kind == WINDOW_COUNT ? event % 3 : event / 20);
        assert_int_equal(rig->lost[MQL_DROPPED], 0);
        assert_true(rig->row_count > 300);
        rig_free(rig);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_max_keys_in_windows_of_time),
        cmocka_unit_test(test_max_keys_in_count_windows),
        cmocka_unit_test(test_max_keys_in_a_running_fold),
        cmocka_unit_test(test_max_windows),
        cmocka_unit_test(test_a_gap_of_more_than_max_windows_is_not_filled),
        cmocka_unit_test(test_max_distinct_spares_the_other_aggregates),
        cmocka_unit_test(test_max_buffer_for_a_list),
        cmocka_unit_test(test_max_buffer_for_a_sort),
        cmocka_unit_test(test_max_buffer_for_sliding_windows),
        cmocka_unit_test(test_max_buffer_for_a_join),
        cmocka_unit_test(test_a_long_stream_fits_in_the_limits_of_a_short_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
