/* Joins, sorts and running folds of random streams, against models that hold every event. */
#include <stdlib.h>

#include "tests/support/rig.h"

static const int64_t NOW = INT64_C(1700000000000);

static const char *space(const struct buffer *rows) {
    return rows->length ? " " : "";
}

static void expect_last_rows(struct rig *rig, struct buffer *rows) {
    buffer_append_byte(rows, '\0');
    assert_last_rows(rig, rows->data);
    buffer_free(rows);
}

enum { JOINED_EVENTS = 60, WITHIN = 7, JOIN_LATE = 5 };

struct side {
    int time, key;
    bool right, late;
};

static void model_join(const struct side *events, struct buffer *rows) {
    for (int left = 0; left < JOINED_EVENTS; left++) {
        int partner = 0;
        while (partner < JOINED_EVENTS && (!events[partner].right || events[partner].late ||
                                           events[partner].key != events[left].key))
            partner++;
        if (!events[left].right && !events[left].late && partner < JOINED_EVENTS &&
            abs(events[left].time - events[partner].time) <= WITHIN)
            buffer_printf(rows, "%s%d,%d,%d", space(rows), left, partner, events[left].time);
    }
}

TEST(test_a_join_pairs_left_events_with_the_first_right_one) {
    struct random random = seeded_random();
    for (int trial = 0; trial < 300; trial++) {
        struct rig *rig = rig_query(NOW, "select l, r, t from a join b 7 seconds on k order by l",
                                    "--time t --late 5s");
        struct side events[JOINED_EVENTS];
        int newest = 0, late = 0;
        for (int i = 0; i < JOINED_EVENTS; i++) {
            const int time = i + (int)random_below(&random, 9);
            newest = time > newest ? time : newest;
            events[i] = (struct side){time, i / 8 + (int)random_below(&random, 3),
                                      one_in(&random, 3), time < newest - JOIN_LATE};
            late += events[i].late;
            rig_push(rig, "{'mantisStream':'%s':%d,'t':%d,'k':%d}",
                     events[i].right ? "b','r" : "a','l", i, time, events[i].key);
        }
        struct buffer rows = {0};
        model_join(events, &rows);
        assert_int_equal(rig->lost[MQL_LATE], late);
        expect_last_rows(rig, &rows);
    }
}

TEST(test_a_join_on_the_clock_reaches_as_far_before_as_after) {
    struct rig *rig = rig_query(0, "select l, r from a join b 2 seconds on k", "");
    rig_push(rig, "{'mantisStream':'a','l':1}");
    rig_wait(rig, 1);
    rig_push(rig, "{'mantisStream':'a','l':2}");
    rig_wait(rig, 2000);
    rig_push(rig, "{'mantisStream':'b','r':3} {'mantisStream':'b','r':4}");
    rig_wait(rig, 2000);
    rig_push(rig, "{'mantisStream':'a','l':5}");
    rig_wait(rig, 1);
    rig_push(rig, "{'mantisStream':'b','r':6} {'mantisStream':'a','l':7}");
    assert_last_rows(rig, "2,3 5,3");
}

TEST(test_a_window_waits_for_what_a_join_holds) {
    struct rig *rig = rig_query(NOW, "select count(*) from a join b 30 seconds on k window 10s",
                                "--time t --late 0s");
    rig_push(rig, "{'mantisStream':'a','k':1,'t':1} {'mantisStream':'b','k':2,'t':28} "
                  "{'mantisStream':'a','k':2,'t':29} "
                  "{'mantisStream':'a','k':2,'t':30} {'mantisStream':'b','k':1,'t':31}");
    assert_last_rows(rig, "1 1 1");
}

/* Values are few, so the model can pick out each in turn; that is stable by construction. */
static void model_sort(const uint32_t *values, uint32_t start, uint32_t end, uint32_t limit,
                       struct buffer *rows) {
    for (uint32_t value = 50; value-- > 0;) {
        for (uint32_t i = start; i < end && limit > 0; i++) {
            if (values[i] == value) {
                buffer_printf(rows, "%s%u,%u", space(rows), i, value);
                limit--;
            }
        }
    }
}

TEST(test_a_sort_with_a_limit_is_stable_however_it_prunes) {
    enum { COUNT = 3000 };
    static const uint32_t limits[] = {1, 7, 600, 1400, 5000}, windows[] = {COUNT, 1300, 10};
    struct random random = seeded_random();
    for (size_t trial = 0; trial < COUNT_OF(limits) * COUNT_OF(windows); trial++) {
        const uint32_t limit = limits[trial % COUNT_OF(limits)];
        const uint32_t window = windows[trial / COUNT_OF(limits)];
        struct buffer query = {0}, rows = {0};
        buffer_printf(&query, "select i, v ");
        if (window < COUNT)
            buffer_printf(&query, "window |%u| ", window);
        buffer_printf(&query, "order by v desc limit %u", limit);
        struct rig *rig = rig_query(NOW, query.data, "");
        uint32_t values[COUNT];
        for (uint32_t i = 0; i < COUNT; i++) {
            values[i] = i / 100 + random_below(&random, 20);
            rig_push(rig, "{'i':%u,'v':%u}", i, values[i]);
        }
        for (uint32_t start = 0; start < COUNT; start += window)
            model_sort(values, start, start + window < COUNT ? start + window : COUNT, limit,
                       &rows);
        expect_last_rows(rig, &rows);
        buffer_free(&query);
    }
}

TEST(test_a_sort_with_a_small_limit_needs_little_room) {
    struct rig *rig = rig_query(NOW, "select v order by v desc limit 2", "--max-buffer 1K");
    for (int i = 0; i < 500; i++)
        rig_push(rig, "{'v':%d}", i);
    assert_last_rows(rig, "499 498");
}

TEST(test_groups_are_sorted_and_limited_in_each_window) {
    struct rig *rig =
        rig_query(NOW, "select k, count(*) as n window 20s 10s group by k order by n desc limit 1",
                  "--time t");
    rig_push(rig, "{'k':'a','t':1} {'k':'b','t':11} {'k':'b','t':12} {'k':'a','t':21} "
                  "{'k':'a','t':22} {'k':'a','t':23}");
    assert_last_rows(rig, "a,1 b,2 a,3 a,3");
}

TEST(test_equal_keys_share_a_group_under_their_first_spelling) {
    struct rig *rig = rig_query(NOW, "select k, j, count(*) group by k, j", "");
    rig_push(rig, "{'k':2.0} {'k':2,'j':null} {'k':'2'} {'j':{'b':1,'a':2}} {'j':{'a':2,'b':1}}");
    assert_last_rows(rig, "2.0,null,2 2,null,1 null,{b:1,a:2},2");
}

TEST(test_a_running_fold_gives_each_event_its_keys_total) {
    struct random random = seeded_random();
    struct rig *rig =
        rig_operators(NOW, (struct operators){.key_by = "k", .fold = "s + v as s"}, "");
    struct buffer rows = {0};
    uint32_t totals[5] = {0};
    for (int i = 0; i < 200; i++) {
        const uint32_t key = random_below(&random, 5), value = random_below(&random, 100);
        rig_push(rig, "{'k':%u,'v':%u}", key, value);
        buffer_printf(&rows, "%s%u,%u,%u", space(&rows), key, value, totals[key] += value);
    }
    expect_last_rows(rig, &rows);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_join_pairs_left_events_with_the_first_right_one),
        cmocka_unit_test(test_a_join_on_the_clock_reaches_as_far_before_as_after),
        cmocka_unit_test(test_a_window_waits_for_what_a_join_holds),
        cmocka_unit_test(test_a_sort_with_a_limit_is_stable_however_it_prunes),
        cmocka_unit_test(test_a_sort_with_a_small_limit_needs_little_room),
        cmocka_unit_test(test_groups_are_sorted_and_limited_in_each_window),
        cmocka_unit_test(test_equal_keys_share_a_group_under_their_first_spelling),
        cmocka_unit_test(test_a_running_fold_gives_each_event_its_keys_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
