/* The library's contract: errors, handlers, counters, and running out of memory. */
#include <stdlib.h>

#include "mql/mql.h"
#include "tests/support/expect.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define MAY_LEAK(call) (__lsan_disable(), (call), __lsan_enable())
#else
#define MAY_LEAK(call) (call)
#endif

/* This program has allocators of its own, built from the usual source, which fail when told to. */
static long allocations_left = -1;

static bool may_allocate(void) {
    return allocations_left < 0 || (allocations_left > 0 && allocations_left-- > 0);
}

#define malloc(size) (may_allocate() ? malloc(size) : NULL)
#define calloc(count, size) (may_allocate() ? calloc(count, size) : NULL)
#define reallocarray(old, count, size) (may_allocate() ? reallocarray(old, count, size) : NULL)
#include "libcommon/base/alloc.c" /* NOLINT(bugprone-suspicious-include) */

struct listener {
    int64_t clock, delay;                         /* Each row takes so long to handle. */
    int rows, losses, hints, last_row, last_loss; /* To stop at, unless 0. */
    char row[100], record[100];
    enum mql_loss loss;
};

static int take_row(void *context, const char *json, size_t length) {
    struct listener *listener = context;
    snprintf(listener->row, sizeof listener->row, "%.*s", (int)length, json);
    listener->clock += listener->delay;
    return ++listener->rows == listener->last_row;
}

static int take_loss(void *context, enum mql_loss kind, const char *record, size_t length,
                     const char *cause UNUSED) {
    struct listener *listener = context;
    snprintf(listener->record, sizeof listener->record, "%.*s", (int)length, record);
    listener->loss = kind;
    return ++listener->losses == listener->last_loss;
}

static void take_hint(void *context, const char *message UNUSED) {
    ((struct listener *)context)->hints++;
}

static int64_t read_clock(void *context) {
    return ((struct listener *)context)->clock;
}

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct mql *compile(const char *text, const char *const *options,
                           struct listener *listener) {
    const struct mql_handlers handlers = {listener, take_row, take_loss, take_hint, read_clock};
    struct mql_error error;
    struct mql *query = mql_compile(text, options, &handlers, &error);
    if (!query)
        FAIL("%s", error.message);
    assert_int_equal(error.status, MQL_OK);
    return query;
}

static enum mql_status push(struct mql *query, const char *lines) {
    return mql_push(query, lines, strlen(lines));
}

static void expect_refusal(const char *text, const char *const *options, const char *words) {
    struct mql_error error;
    assert_null(mql_compile(text, options, NULL, &error));
    assert_int_equal(error.status, MQL_REFUSED);
    if (!strstr(error.message, words))
        FAIL("\"%s\" is not in: %s", words, error.message);
    assert_null(mql_compile(text, options, NULL, NULL));
}

TEST(test_refusals_are_returned) {
    expect_refusal("select * window ten", NULL, "^");
    expect_refusal(NULL, NULL, "select");
    expect_refusal("select *", OPTIONS("--wrong"), "--wrong");
    expect_refusal("select *", OPTIONS("--late"), "--late");
    expect_refusal("select *", OPTIONS("--max-keys", "0"), "--max-keys");
    expect_refusal("select *", OPTIONS("file"), "not an option");
    expect_refusal("select *", OPTIONS("--help"), "--help");
    expect_refusal("select count(*) window 1", OPTIONS("--time", "("), "--time");
    expect_refusal("select count(*) window 1h 1s", OPTIONS("--max-windows", "9"), "--max-windows");
}

TEST(test_handlers_are_optional) {
    struct mql *query = mql_compile("select missing", NULL, NULL, NULL);
    assert_int_equal(mql_push(query, NULL, 0), MQL_OK);
    assert_int_equal(push(query, "{}\nbad"), MQL_OK);
    assert_int_equal(mql_tick(query, NULL), MQL_OK);
    assert_int_equal(mql_finish(query, 0), MQL_OK);
    assert_int_equal(mql_count(query, "out"), 1);
    mql_free(query);
    mql_free(NULL);
}

TEST(test_what_is_passed_need_not_outlast_the_call) {
    char text[] = "select arg('a') as a, count(*) as n window 1", time[] = "t", arg[] = "a=b";
    struct listener listener = {0};
    struct mql *query = compile(text, OPTIONS("--time", time, "--arg", arg), &listener);
    char line[] = "{\"t\":1}";
    memset(text, '?', sizeof text);
    memset(time, '?', sizeof time);
    memset(arg, '?', sizeof arg);
    push(query, line);
    memset(line, '?', sizeof line);
    mql_finish(query, MQL_CUT_SHORT);
    assert_string_equal(listener.row, "{\"a\":\"b\",\"n\":1,\"window_partial\":true}");
    mql_free(query);
}

TEST(test_counters_and_losses) {
    struct listener listener = {0};
    struct mql *query = compile("select k, count(*) window 10 group by k",
                                OPTIONS("--time", "t", "--max-keys", "1"), &listener);
    push(query, "{\"t\":101}\n\n{\"t\":102}\nbad\n");
    assert_true(listener.loss == MQL_REJECTED && strcmp(listener.record, "bad") == 0);
    push(query, "{\"t\":1}");
    assert_true(listener.loss == MQL_LATE && strcmp(listener.record, "{\"t\":1}") == 0);
    push(query, "{\"t\":103,\"k\":1}\n{\"t\":103,\"k\":2}");
    assert_int_equal(listener.loss, MQL_DROPPED);
    mql_finish(query, 0);
    const char *const names[] = {"in", "out", "rejected", "late", "dropped", "expired", "other"};
    const int64_t counts[] = {6, 1, 1, 1, 2, 0, -1};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(mql_count(query, names[i]), counts[i]);
    mql_free(query);
}

static void expect_to_stay(struct mql *query, enum mql_status status) {
    int64_t wait = 0;
    assert_int_equal(push(query, "{}"), status);
    assert_int_equal(mql_tick(query, &wait), status);
    assert_int_equal(wait, -1);
    assert_int_equal(mql_finish(query, 0), status == MQL_DONE ? MQL_OK : status);
    mql_free(query);
}

TEST(test_a_row_handler_stops_the_query) {
    const char *const queries[] = {"select *", "select count(*) window |1|",
                                   "select * window |3| order by a"};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct listener listener = {.last_row = 2};
        struct mql *query = compile(queries[i], NULL, &listener);
        assert_int_equal(push(query, "{}\n{}\n{}\nbad\n{}"), MQL_STOPPED);
        expect_to_stay(query, MQL_STOPPED);
        assert_int_equal(listener.rows, 2);
        assert_int_equal(listener.losses, 0);
    }
}

TEST(test_a_loss_handler_stops_the_query_after_the_rows_before_it) {
    struct listener listener = {.last_loss = 1};
    struct mql *query = compile("select *", NULL, &listener);
    assert_int_equal(push(query, "{}\nbad\n{}\nworse"), MQL_STOPPED);
    expect_to_stay(query, MQL_STOPPED);
    assert_int_equal(listener.rows, 1);
    assert_int_equal(listener.losses, 1);
}

TEST(test_a_handler_stops_a_tick_or_the_finish) {
    struct listener ticked = {.last_row = 1}, finished = {.last_row = 1};
    struct mql *query = compile("select count(*) window 1", NULL, &ticked);
    ticked.clock = 5000;
    int64_t wait;
    assert_int_equal(mql_tick(query, &wait), MQL_STOPPED);
    assert_int_equal(wait, -1);
    expect_to_stay(query, MQL_STOPPED);
    query = compile("select k, count(*) group by k", NULL, &finished);
    push(query, "{\"k\":1}\n{\"k\":2}");
    assert_int_equal(mql_finish(query, 0), MQL_STOPPED);
    expect_to_stay(query, MQL_STOPPED);
    assert_true(ticked.rows == 1 && finished.rows == 1);
}

TEST(test_a_limit_or_the_finish_ends_the_query) {
    struct listener limited = {0}, finished = {0};
    struct mql *query = compile("select * limit 2", NULL, &limited);
    assert_int_equal(push(query, "{}\n{}\n{}\nbad"), MQL_DONE);
    assert_int_equal(mql_count(query, "in"), 2);
    expect_to_stay(query, MQL_DONE);
    query = compile("select count(*)", NULL, &finished);
    assert_int_equal(mql_finish(query, 0), MQL_OK);
    expect_to_stay(query, MQL_DONE);
    assert_true(limited.rows == 2 && limited.losses == 0 && finished.rows == 1);
}

TEST(test_freeing_writes_no_rows) {
    struct listener listener = {0};
    struct mql *query = compile("select list(a) window 5 1 order by a", NULL, &listener);
    push(query, "{\"a\":1}");
    assert_non_null(strstr(mql_explain(query), "window of time"));
    mql_free(query);
    assert_int_equal(listener.rows, 0);
}

TEST(test_a_slow_handler_is_not_silence) {
    struct listener listener = {.clock = 20000, .delay = 30000};
    struct mql *query = compile("select count(*) window 10", OPTIONS("--time", "t"), &listener);
    push(query, "{\"t\":1}\n{\"t\":20}");
    mql_tick(query, NULL);
    assert_int_equal(listener.rows, 1);
    mql_free(query);
}

TEST(test_a_push_may_be_larger_than_a_block) {
    struct listener listener = {0};
    struct buffer lines = {0};
    append_repeated(&lines, "{\"v\":2}\n", 100000);
    struct mql *query = compile("select sum(v) as s", NULL, &listener);
    mql_push(query, lines.data, lines.length - 1);
    mql_finish(query, 0);
    assert_string_equal(listener.row, "{\"s\":200000}");
    mql_free(query);
    buffer_free(&lines);
}

#define EVERY_KIND "count(distinct s), list(distinct s) as d, list(s), first(s), p50(t), sum(t)"

static const char *const HUNGRY_QUERIES[] = {
    "select k, " EVERY_KIND " window 2 group by k order by k limit 1",
    "select k, " EVERY_KIND " window 3 2 group by k",
    "select " EVERY_KIND " window |3|",
    "select * from a join b 1 seconds on k order by s desc",
    "select upper(s), k where s ==~ /.+/ window |2| group by k anomaly mad k 1 2",
};

static const char HUNGRY_EVENTS[] =
    "{\"t\":1,\"k\":1.0,\"s\":\"a\"}\n{\"t\":2,\"k\":2,\"s\":\"b\"}\nbad\n"
    "{\"t\":4,\"k\":1,\"s\":[1,2]}\n{\"t\":20,\"k\":1,\"s\":\"c\"}\n{\"t\":0,\"s\":1}";

/* Fails each allocation in turn, after compiling. A sanitizer sees whether the freeing is clean. */
static void starve(const char *text, struct text events) {
    for (long allowed = 0;; allowed++) {
        struct listener listener = {0};
        struct mql *query = compile(text, OPTIONS("--time", "t"), &listener);
        allocations_left = allowed;
        mql_push(query, events.data, events.length);
        const enum mql_status status = mql_finish(query, 0);
        allocations_left = -1;
        expect_to_stay(query, status == MQL_OK ? MQL_DONE : MQL_NO_MEMORY);
        if (status == MQL_OK) {
            assert_true(allowed > 0 && listener.rows > 0);
            return;
        }
    }
}

TEST(test_running_out_of_memory_is_returned) {
    for (size_t i = 0; i < COUNT_OF(HUNGRY_QUERIES); i++)
        starve(HUNGRY_QUERIES[i], text_of(HUNGRY_EVENTS));
    struct buffer many = {0};
    append_repeated(&many, "{\"t\":1}\n{\"t\":2}\n", 1100);
    starve("select p50(t) window 2 1", buffer_text(&many));
    buffer_free(&many);
}

/* What had been built by then is not freed. */
TEST(test_running_out_of_memory_while_compiling_is_returned) {
    for (size_t i = 0; i < COUNT_OF(HUNGRY_QUERIES); i++) {
        struct mql *query = NULL;
        for (long allowed = 0; !query; allowed++) {
            struct mql_error error;
            allocations_left = allowed;
            MAY_LEAK(query = mql_compile(HUNGRY_QUERIES[i], OPTIONS("--time", "t"), NULL, &error));
            allocations_left = -1;
            assert_int_equal(error.status, query ? MQL_OK : MQL_NO_MEMORY);
        }
        mql_free(query);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_refusals_are_returned),
        cmocka_unit_test(test_handlers_are_optional),
        cmocka_unit_test(test_what_is_passed_need_not_outlast_the_call),
        cmocka_unit_test(test_counters_and_losses),
        cmocka_unit_test(test_a_row_handler_stops_the_query),
        cmocka_unit_test(test_a_loss_handler_stops_the_query_after_the_rows_before_it),
        cmocka_unit_test(test_a_handler_stops_a_tick_or_the_finish),
        cmocka_unit_test(test_a_limit_or_the_finish_ends_the_query),
        cmocka_unit_test(test_freeing_writes_no_rows),
        cmocka_unit_test(test_a_slow_handler_is_not_silence),
        cmocka_unit_test(test_a_push_may_be_larger_than_a_block),
        cmocka_unit_test(test_running_out_of_memory_is_returned),
        cmocka_unit_test(test_running_out_of_memory_while_compiling_is_returned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
