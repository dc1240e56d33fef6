/* Random streams through every kind of window, against a model that keeps every event and works out
 * each window from nothing. It checks the rows, their order, when they come, and what is late. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "libcommon/json/number.h"
#include "libcommon/json/walk.h"
#include "libcommon/time/clock.h"
#include "tests/support/rig.h"

enum { TRIALS = 250, MOST_EVENTS = 80, KEYS = 4, NO_VALUE = 99 };
static const int64_t START = INT64_C(1700000000003);

static const char AGGREGATES[] =
    "count(*), count(v), sum(v), min(v), max(v), avg(v), stddev(v), first(v), last(v), p25(v), "
    "median(v), list(v), count(distinct v) as a, sum(distinct v) as b, list(distinct v) as c";

struct event {
    int64_t time;
    int key, value;
    bool wanted, late;
};

struct row {
    struct text values; /* As a JSON array. */
    int written_at;     /* The event that brings it out, or their count for the end of input. */
    int64_t tie;        /* Neighbours that share one, other than 0, may come in any order. */
    bool found;
};

struct trial {
    enum { QUERY, REDUCE, FOLD } form;
    struct window_shape shape;
    bool keyed, by_clock, fill;
    int64_t late, ttl;

    struct event events[MOST_EVENTS];
    int count;

    struct arena arena;
    struct row *rows;
    size_t row_count;
};

/* Some of a trial's events: whether each is in. */
struct members {
    bool has[MOST_EVENTS];
};

struct bounds {
    int64_t start, end;
};

/* The model's aggregates. */

static void write_number(struct buffer *out, bool exists, double number) {
    if (exists)
        buffer_printf(out, ",%.17g", number);
    else
        buffer_printf(out, ",null");
}

static void write_list(struct buffer *out, const int *values, int count) {
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%d", i ? "," : ",[", values[i]);
    buffer_printf(out, "%s", count ? "]" : ",null");
}

static double sum_of(const int *values, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static int ascending(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static double percentile_of(const int *values, int count, double fraction) {
    int sorted[MOST_EVENTS];
    memcpy(sorted, values, (size_t)count * sizeof *sorted);
    qsort(sorted, (size_t)count, sizeof *sorted, ascending);
    return count ? sorted[(int)fmin(ceil(fraction * count), count - 1)] : 0;
}

static void write_aggregates(struct buffer *out, int events, const int *values, int count) {
    int distinct[MOST_EVENTS], distinct_count = 0;
    const double mean = count ? sum_of(values, count) / count : 0;
    double squares = 0;
    for (int i = 0; i < count; i++) {
        squares += (values[i] - mean) * (values[i] - mean);
        int first = 0;
        while (values[first] != values[i])
            first++;
        if (first == i)
            distinct[distinct_count++] = values[i];
    }
    buffer_printf(out, ",%d,%d,%g", events, count, sum_of(values, count));
    write_number(out, count, percentile_of(values, count, 0));
    write_number(out, count, percentile_of(values, count, 1));
    write_number(out, count, mean);
    write_number(out, count > 1, count > 1 ? sqrt(squares / (count - 1)) : 0);
    write_number(out, count, count ? values[0] : 0);
    write_number(out, count, count ? values[count - 1] : 0);
    write_number(out, count, percentile_of(values, count, 0.25));
    write_number(out, count, percentile_of(values, count, 0.5));
    write_list(out, values, count);
    buffer_printf(out, ",%d,%g", distinct_count, sum_of(distinct, distinct_count));
    write_list(out, distinct, distinct_count);
}

static const char FOLD_STEP[] = "(h * 3 + v + 10) % 1009 as h";

static void write_fold(struct buffer *out, const int *values, int count) {
    int hash = 1;
    for (int i = 0; i < count; i++)
        hash = (hash * 3 + values[i] + 10) % 1009;
    buffer_printf(out, ",%d", hash);
}

static void add_row(struct trial *trial, int key, struct bounds bounds,
                    const struct members *members, struct row row) {
    int values[MOST_EVENTS], count = 0, events = 0;
    for (int i = 0; i < trial->count; i++) {
        if (members->has[i] && trial->events[i].key == key) {
            events++;
            if (trial->events[i].value != NO_VALUE)
                values[count++] = trial->events[i].value;
        }
    }
    struct buffer out = {0};
    if (trial->keyed)
        buffer_printf(&out, ",%d", key);
    if (trial->shape.kind != WINDOW_COUNT)
        buffer_printf(&out, ",%" PRId64 ",%" PRId64, bounds.start, bounds.end);
    if (trial->form == FOLD)
        write_fold(&out, values, count);
    else
        write_aggregates(&out, events, values, count);
    row.values = arena_printf(&trial->arena, "[%s]", out.data + 1);
    buffer_free(&out);
    *ARENA_PUSH(&trial->arena, trial->rows, trial->row_count) = row;
}

/* Adds a row for each key among the members, in order of first appearance, and marks those keys. */
static void add_groups(struct trial *trial, struct bounds bounds, const struct members *members,
                       struct row row, bool present[KEYS]) {
    for (int i = 0; i < trial->count; i++) {
        if (members->has[i] && !present[trial->events[i].key]) {
            present[trial->events[i].key] = true;
            add_row(trial, trial->events[i].key, bounds, members, row);
        }
    }
}

/* The model's time. */

static int64_t time_at(const struct trial *trial, int event) {
    int64_t time = INT64_MIN;
    for (int i = 0; i <= event; i++)
        time = time_max(time, trial->events[i].time);
    return time;
}

/* The first event has no other to vouch for its time, so it settles nothing. */
static bool has_passed(const struct trial *trial, int event, int64_t end) {
    if (event == trial->count)
        return true;
    return trial->late != NEVER && (event > 0 || trial->by_clock) &&
           time_at(trial, event) >= end + trial->late;
}

static int closed_at(const struct trial *trial, int64_t end) {
    int event = 0;
    while (!has_passed(trial, event, end))
        event++;
    return event;
}

static bool is_filled(const struct trial *trial, struct bounds bounds, int64_t last_seen) {
    if (bounds.start > time_at(trial, trial->count - 1))
        return false;
    if (trial->keyed)
        return trial->fill && last_seen && bounds.end <= time_after(last_seen, trial->ttl);
    const int64_t began =
        trial->by_clock ? START : time_min(trial->events[0].time, trial->events[1].time);
    return (trial->fill || trial->by_clock) && (last_seen || bounds.end > began);
}

static void model_time_windows(struct trial *trial) {
    const int64_t step = trial->shape.step, early = START - 200;
    const int64_t first = trial->by_clock && trial->form == QUERY ? START : early - early % step;
    int64_t last_seen[KEYS] = {0};
    for (int64_t start = first; start <= time_at(trial, trial->count - 1); start += step) {
        const struct bounds bounds = {start, start + trial->shape.length};
        const int closed = closed_at(trial, bounds.end);
        struct members members = {0};
        for (int i = 0; i < trial->count; i++) {
            struct event *event = &trial->events[i];
            const bool within = event->wanted && event->time >= start && event->time < bounds.end;
            event->late |= within && i >= closed;
            members.has[i] = within && i < closed;
            if (members.has[i])
                last_seen[event->key] = time_max(last_seen[event->key], event->time);
        }
        bool present[KEYS] = {0};
        add_groups(trial, bounds, &members, (struct row){.written_at = closed}, present);
        for (int key = 0; key < (trial->keyed ? KEYS : 1); key++)
            if (!present[key] && is_filled(trial, bounds, last_seen[key]))
                add_row(trial, key, bounds, &members,
                        (struct row){.written_at = closed, .tie = start});
    }
}

/* An operator counts for each key, and a query counts all events and then groups them. */
static bool count_together(const struct trial *trial, int a, int b) {
    return trial->events[a].wanted && trial->events[b].wanted &&
           (trial->form == QUERY || trial->events[a].key == trial->events[b].key);
}

/* Returns the event that fills the window which this one opens, or -1 if it opens none. */
static int count_from(const struct trial *trial, int opener, struct members *members) {
    int64_t before = 0, held = 0;
    for (int i = 0; i < opener; i++)
        before += count_together(trial, i, opener);
    if (!trial->events[opener].wanted || before % trial->shape.step != 0)
        return -1;
    for (int i = opener; i < trial->count; i++) {
        members->has[i] = count_together(trial, i, opener);
        if ((held += members->has[i]) == trial->shape.length)
            return i;
    }
    return trial->count;
}

static void model_count_windows(struct trial *trial) {
    for (int closer = 0; closer <= trial->count; closer++) {
        const bool any_order =
            closer == trial->count && trial->keyed && trial->shape.step < trial->shape.length;
        for (int opener = 0; opener <= closer && opener < trial->count; opener++) {
            struct members members = {0};
            if (count_from(trial, opener, &members) == closer)
                add_groups(trial, (struct bounds){0}, &members,
                           (struct row){.written_at = closer, .tie = any_order}, (bool[KEYS]){0});
        }
    }
}

/* Gives the session that an open event is in: all that a chain of short gaps leads to. */
static struct bounds session_of(const struct trial *trial, const struct members *open, int event,
                                struct members *session) {
    const int64_t gap = trial->shape.length;
    struct bounds bounds = {trial->events[event].time, trial->events[event].time + gap};
    for (int i = 0; i < trial->count; i++) {
        const struct event *other = &trial->events[i];
        if (open->has[i] && !session->has[i] && other->key == trial->events[event].key &&
            other->time < bounds.end && other->time + gap > bounds.start) {
            session->has[i] = true;
            bounds = (struct bounds){time_min(bounds.start, other->time),
                                     time_max(bounds.end, other->time + gap)};
            i = -1;
        }
    }
    return bounds;
}

/* Closes the session that ends first, if it is due when this event comes. */
static bool close_a_session(struct trial *trial, int event, struct members *open,
                            int64_t closed_until[KEYS]) {
    struct members first = {0};
    struct bounds first_bounds = {0, NEVER};
    int key = -1;
    for (int i = 0; i < event; i++) {
        struct members session = {0};
        const struct bounds bounds =
            open->has[i] ? session_of(trial, open, i, &session) : first_bounds;
        if (bounds.end < first_bounds.end) {
            first = session;
            first_bounds = bounds;
            key = trial->events[i].key;
        }
    }
    if (key < 0 || !has_passed(trial, event, first_bounds.end))
        return false;
    add_row(trial, key, first_bounds, &first,
            (struct row){.written_at = event, .tie = first_bounds.end});
    for (int i = 0; i < event; i++)
        open->has[i] &= !first.has[i];
    closed_until[key] = first_bounds.end;
    return true;
}

/* An event is late if its session is over, or if it comes before the end of one that has been
 * written. A key that has nothing open for a whole gap forgets what it wrote. */
static void model_sessions(struct trial *trial) {
    struct members open = {0};
    int64_t closed_until[KEYS] = {0};
    for (int i = 0; i <= trial->count; i++) {
        while (close_a_session(trial, i, &open, closed_until))
            continue;
        if (i == trial->count || !trial->events[i].wanted)
            continue;
        struct event *event = &trial->events[i];
        bool idle = true;
        for (int j = 0; j < i; j++)
            idle &= !open.has[j] || trial->events[j].key != event->key;
        if (idle && has_passed(trial, i, closed_until[event->key] + trial->shape.length))
            closed_until[event->key] = 0;
        event->late = event->time < closed_until[event->key] ||
                      has_passed(trial, i, session_of(trial, &open, i, &(struct members){0}).end);
        open.has[i] = !event->late;
    }
}

/* The engine. */

static const char *option(struct trial *trial, const char *name, int64_t ms, const char *endless) {
    return (ms == NEVER ? arena_printf(&trial->arena, "%s %s", name, endless)
                        : arena_printf(&trial->arena, "%s %" PRId64 "ms", name, ms))
        .data;
}

static const char *options_of(struct trial *trial) {
    return arena_printf(&trial->arena, "%s %s %s %s", trial->by_clock ? "" : "--time t",
                        option(trial, "--late", trial->late, "all"),
                        option(trial, "--key-ttl", trial->ttl, "never"),
                        trial->fill ? "--fill" : "")
        .data;
}

static const char *query_of(struct trial *trial) {
    const struct window_shape shape = trial->shape;
    const bool counts = shape.kind == WINDOW_COUNT;
    const struct text window = counts ? arena_printf(&trial->arena, "|%" PRId64 "|", shape.length)
                                      : arena_printf(&trial->arena, "%" PRId64 "ms %" PRId64 "ms",
                                                     shape.length, shape.step);
    return arena_printf(&trial->arena, "select %s%s%s window %s where wanted == 1 %s",
                        trial->keyed ? "k, " : "", counts ? "" : "window_start(), window_end(), ",
                        AGGREGATES, window.data, trial->keyed ? "group by k" : "")
        .data;
}

static struct rig *start_engine(struct trial *trial) {
    if (trial->form == QUERY)
        return rig_query(START, query_of(trial), options_of(trial));
    const struct operators operators = {.filter = "wanted == 1",
                                        .map = "k, at as t, v",
                                        .key_by = trial->keyed ? "k" : NULL,
                                        .window = trial->shape,
                                        .reduce = trial->form == REDUCE ? AGGREGATES : NULL,
                                        .fold = trial->form == FOLD ? FOLD_STEP : NULL,
                                        .init = "1"};
    return rig_operators(START, operators, options_of(trial));
}

static void write_event(struct buffer *out, const struct trial *trial, const struct event *event) {
    buffer_printf(out, "{'%s':%" PRId64 ",'k':%d,'wanted':%d", trial->form == QUERY ? "t" : "at",
                  event->time, event->key, event->wanted);
    if (event->value != NO_VALUE)
        buffer_printf(out, ",'v':%d", event->value);
    buffer_printf(out, "} ");
}

static bool same_values(struct text row, struct text expected) {
    struct walk left = walk_start(value_of_json(row)), right = walk_start(value_of_json(expected));
    struct value key, a, b;
    while (walk_next(&left, &key, &a)) {
        if (!walk_next(&right, &key, &b))
            return false;
        if (value_is_number(a) && value_is_number(b)
                ? fabs(number_real(number_of(a)) - number_real(number_of(b))) > 1e-9
                : !text_equals(value_span(a), value_span(b)))
            return false;
    }
    return !walk_next(&right, &key, &b);
}

static bool find_row(struct trial *trial, size_t place, struct text actual) {
    const int64_t tie = trial->rows[place].tie;
    size_t first = place, last = place;
    while (tie && first > 0 && trial->rows[first - 1].tie == tie)
        first--;
    while (tie && last + 1 < trial->row_count && trial->rows[last + 1].tie == tie)
        last++;
    for (struct row *row = &trial->rows[first]; row <= &trial->rows[last]; row++)
        if (!row->found && same_values(actual, row->values))
            return row->found = true;
    return false;
}

static _Noreturn void fail_trial(struct trial *trial, const struct rig *rig, const char *what) {
    print_error("form %d, length %" PRId64 ", step %" PRId64 ", %s\n", trial->form,
                trial->shape.length, trial->shape.step, options_of(trial));
    for (const struct event *event = trial->events; event < trial->events + trial->count; event++)
        print_error("event at %" PRId64 ", key %d, value %d, wanted %d\n", event->time, event->key,
                    event->value, event->wanted);
    for (size_t i = 0; i < trial->row_count; i++)
        print_error("expected %s\n", trial->rows[i].values.data);
    show_text("got", buffer_text(&rig->rows));
    FAIL("the model and the engine differ in %s", what);
}

static void check_progress(struct trial *trial, const struct rig *rig, int event) {
    int64_t rows = 0, late = 0;
    for (size_t i = 0; i < trial->row_count; i++)
        rows += trial->rows[i].written_at <= event;
    for (int i = 0; i <= event && i < trial->count; i++)
        late += trial->events[i].late;
    if (rig->row_count != rows)
        fail_trial(trial, rig, "how many rows there are so far");
    if (rig->lost[MQL_LATE] != late || rig->lost[MQL_REJECTED] || rig->lost[MQL_DROPPED])
        fail_trial(trial, rig, "what is lost");
}

/* Events are cut into pushes at random, which the model knows nothing of. */
static void check_engine(struct trial *trial, struct random *random) {
    struct rig *rig = start_engine(trial);
    struct buffer lines = {0};
    const uint32_t usual_push = trial->by_clock ? 1 : 1 + random_below(random, 20);
    for (int i = 0; i < trial->count; i++) {
        write_event(&lines, trial, &trial->events[i]);
        if (trial->by_clock)
            rig->clock = trial->events[i].time;
        if (i + 1 == trial->count || one_in(random, usual_push)) {
            rig_push(rig, "%s", lines.data);
            lines.length = 0;
            check_progress(trial, rig, i);
        }
    }
    rig_finish(rig);
    check_progress(trial, rig, trial->count);
    const char *at = rig->rows.data;
    for (size_t i = 0; i < trial->row_count; i++) {
        const char *newline = rawmemchr(at, '\n');
        if (!find_row(trial, i, text_between(at, newline)))
            fail_trial(trial, rig, trial->rows[i].values.data);
        at = newline + 1;
    }
    buffer_free(&lines);
    rig_free(rig);
}

/* The trials. */

static void make_events(struct trial *trial, struct random *random) {
    const uint32_t disorder = trial->by_clock ? 1 : PICK(random, ((uint32_t[]){1, 5, 25, 150}));
    const uint32_t pace = 2 + random_below(random, 5);
    int64_t time = START;
    trial->count = 2 + (int)random_below(random, MOST_EVENTS - 1);
    for (int i = 0; i < trial->count; i++) {
        struct event *event = &trial->events[i];
        time += random_below(random, one_in(random, 20) ? 60 : pace);
        event->time = time - random_below(random, disorder);
        event->key = trial->keyed ? (int)random_below(random, 1 + random_below(random, KEYS)) : 0;
        event->value = one_in(random, 6) ? NO_VALUE : (int)random_below(random, 15) - 5;
        event->wanted = !one_in(random, 6);
    }
}

enum stepping { TUMBLING, HOPPING, SLIDING };

static void choose_settings(struct trial *trial, struct random *random, enum window_kind kind,
                            enum stepping stepping) {
    const int64_t less = 1 + random_below(random, 7), more = less + 1 + random_below(random, 20);
    trial->shape = (struct window_shape){kind, stepping == SLIDING ? more : less,
                                         stepping == HOPPING ? more : less};
    const bool in_mql = kind == WINDOW_TIME || (kind == WINDOW_COUNT && stepping == TUMBLING);
    trial->form = in_mql && one_in(random, 2) ? QUERY : one_in(random, 3) ? FOLD : REDUCE;
    trial->keyed = !one_in(random, 3);
    trial->by_clock = one_in(random, 4);
    trial->late = trial->by_clock ? 0 : one_in(random, 4) ? NEVER : random_below(random, 15);
    trial->fill = kind == WINDOW_TIME && one_in(random, 2);
    trial->ttl = one_in(random, 3) ? NEVER : 1 + random_below(random, 40);
}

static void run_trials(enum window_kind kind, enum stepping stepping,
                       void (*model)(struct trial *trial)) {
    struct random random = seeded_random();
    for (int i = 0; i < TRIALS; i++) {
        struct trial *trial = xcalloc(1, sizeof *trial);
        choose_settings(trial, &random, kind, stepping);
        make_events(trial, &random);
        model(trial);
        check_engine(trial, &random);
        arena_free(&trial->arena);
        free(trial);
    }
}

TEST(test_tumbling_windows) {
    run_trials(WINDOW_TIME, TUMBLING, model_time_windows);
}

TEST(test_hopping_windows) {
    run_trials(WINDOW_TIME, HOPPING, model_time_windows);
}

TEST(test_sliding_windows) {
    run_trials(WINDOW_TIME, SLIDING, model_time_windows);
}

TEST(test_count_windows) {
    run_trials(WINDOW_COUNT, TUMBLING, model_count_windows);
}

TEST(test_hopping_count_windows) {
    run_trials(WINDOW_COUNT, HOPPING, model_count_windows);
}

TEST(test_sliding_count_windows) {
    run_trials(WINDOW_COUNT, SLIDING, model_count_windows);
}

TEST(test_sessions) {
    run_trials(WINDOW_SESSION, TUMBLING, model_sessions);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tumbling_windows),
        cmocka_unit_test(test_hopping_windows),
        cmocka_unit_test(test_sliding_windows),
        cmocka_unit_test(test_count_windows),
        cmocka_unit_test(test_hopping_count_windows),
        cmocka_unit_test(test_sliding_count_windows),
        cmocka_unit_test(test_sessions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
