/* The index against each of its queries run alone, while subscriptions come and go. */
#include "mql/index/index.h"

#include "mql/code/pattern.h"
#include "mql/index/formula.h"
#include "mql/lang/parse.h"
#include "tests/support/asking.h"
#include "tests/unit/unit.h"

enum { SEATS = 40, EVENTS = 30, ROUNDS = 120 };

#define PICK(random, list) (list)[random_below(random, COUNT_OF(list))]

static const char *const operands[] = {"a", "b", "s", "o.k", "e['o']['k']", "lower(s)", "a + 1"};
static const char *const constants[] = {
    "1",       "2",   "2.0", "2.5",  "-1",  "0", "9007199254740993", "9007199254740992.0",
    "'abcde'", "'x'", "''",  "true", "null"};
static const char *const patterns[] = {
    ".*abcd.*",         ".*bcde",    "abc?de.*",  ".*ab(cd)?e.*",  "x|.*abcd.*", "(?i).*ABCD.*",
    ".*b[c]d[e].*",     ".*a\\.b.*", ".*ab+cd.*", ".*abcdx{0}e.*", "\\d+",       ".*\\x61bcd.*",
    ".*(?!wxyz)abcd.*", ".*éabc.*",  ".*abcé?.*", "2\\.5"};
static const char *const values[] = {"1",
                                     "2",
                                     "2.0",
                                     "25e-1",
                                     "-1",
                                     "-0",
                                     "0.0",
                                     "9007199254740993",
                                     "9007199254740992",
                                     "1e999",
                                     "\"abcde\"",
                                     "\"\\u0061bcde\"",
                                     "\"xabdez\"",
                                     "\"ABCDE\"",
                                     "\"abe\"",
                                     "\"abbcd\"",
                                     "\"a.b\"",
                                     "\"éabc\"",
                                     "\"x\"",
                                     "\"\"",
                                     "true",
                                     "null",
                                     "[1,\"abcd\"]",
                                     "{\"k\":2}"};

static void write_comparison(struct buffer *out, struct random *random) {
    static const char *const signs[] = {"==", "==", "!=", "<", "<=", ">", ">=", "==+"};
    const char *operand = PICK(random, operands), *sign = PICK(random, signs);
    const char *one = PICK(random, constants), *other = PICK(random, constants);
    switch (random_below(random, 9)) {
    case 0:
        buffer_printf(out, "%s %s %s", one, sign, operand);
        break;
    case 1:
        buffer_printf(out, "%s in (%s, %s)", operand, one, other);
        break;
    case 2:
        buffer_printf(out, "%s between %s and %s", operand, one, other);
        break;
    case 3:
        buffer_printf(out, "(%s == %s or %s == %s)", operand, one, PICK(random, operands), other);
        break;
    case 4:
        buffer_printf(out, "%s > %s and %s <= %s", operand, one, operand, other);
        break;
    case 5:
        buffer_printf(out, "%s ==~ /%s/", operand, PICK(random, patterns));
        break;
    case 6:
        buffer_printf(out, "e['a'][*] %s %s", sign, one);
        break;
    default:
        buffer_printf(out, "%s %s %s", operand, sign, one);
    }
}

static void write_query(struct buffer *out, struct random *random) {
    static const char *const starts[] = {
        "select *", "select b", "select count(e['o']['k']) from one", "select s from two, one"};
    out->length = 0;
    buffer_printf(out, "%s where ", PICK(random, starts));
    write_comparison(out, random);
    while (random_below(random, 4) == 0) {
        buffer_printf(out, " and ");
        write_comparison(out, random);
    }
    if (random_below(random, 8) == 0)
        buffer_printf(out, " sample {'strategy':'STICKY','keys':['s'],'threshold':5000}");
}

static void write_event(struct buffer *out, struct random *random) {
    static const char *const tags[] = {"", ",\"mantisStream\":\"one\"",
                                       ",\"mantisStream\":\"two\""};
    const char *a = PICK(random, values), *b = PICK(random, values), *s = PICK(random, values),
               *k = PICK(random, values);
    buffer_printf(out, "{\"a\":%s,\"b\":%s,\"s\":%s,\"o\":{\"k\":%s}%s}\n", a, b, s, k,
                  PICK(random, tags));
}

struct seat {
    struct buffer query, rows;
    struct subscription *subscription;
};

static void replace(struct index *index, struct seat *seat, struct random *random) {
    struct error err;
    index_remove(index, seat->subscription);
    write_query(&seat->query, random);
    seat->subscription = index_add(
        index, (struct interest){"query", buffer_text(&seat->query), .owner = seat}, &err);
    if (!seat->subscription)
        fail_msg("%s", err.message);
}

/* A passer-by subscribes in the middle of the lines, which must disturb nobody. */
static size_t match_all(struct index *index, struct text lines, struct seat *passer_by,
                        struct random *random) {
    struct buffer padded = {0};
    size_t total = 0;
    index_start(index, scanner_pad(&padded, lines));
    for (struct text line; index_next(index, &line) == LINE_EVENT;) {
        const struct matches *matches = index_match(index, NULL);
        for (size_t i = 0; i < matches->count; i++, total++)
            buffer_printf(&((struct seat *)subscription_owner(matches->list[i]))->rows, "%.*s\n",
                          TEXT_FORMAT(value_span(index_project(index, matches->list[i]))));
        if (random_below(random, 10) == 0)
            replace(index, passer_by, random);
    }
    buffer_free(&padded);
    return total;
}

TEST(test_each_subscription_gets_what_its_server_half_would_send) {
    const struct settings settings = settings_default();
    struct index *index = index_new(&settings, host_of_clock(), USUAL_REGEX_ALLOWANCE);
    struct seat seats[SEATS + 1] = {0};
    struct random random = {4};
    size_t matched = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer lines = {0};
        for (int i = 0; i < EVENTS; i++)
            write_event(&lines, &random);
        for (int i = 0; i < SEATS; i++)
            if (round == 0 || random_below(&random, 3) == 0)
                replace(index, &seats[i], &random);
        matched += match_all(index, buffer_text(&lines), &seats[SEATS], &random);
        for (struct seat *seat = seats; seat < seats + SEATS; seat++) {
            struct answer alone =
                ask(seat->query.data, (const char *[]){"--server", NULL}, lines.data);
            if (!text_equals(buffer_text(&alone.rows), buffer_text(&seat->rows)))
                fail_msg("%s\nalone:\n%sindexed:\n%.*s", seat->query.data, alone.rows.data,
                         TEXT_FORMAT(buffer_text(&seat->rows)));
            seat->rows.length = 0;
            answer_free(&alone);
        }
        buffer_free(&lines);
    }
    assert_true(matched > ROUNDS * EVENTS * 2);
    for (int i = 0; i <= SEATS; i++) {
        buffer_free(&seats[i].query);
        buffer_free(&seats[i].rows);
    }
    index_free(index);
}

static struct subscription *subscribe(struct index *index, const char *query) {
    struct error err;
    return index_add(index, (struct interest){"query", .text = text_of(query)}, &err);
}

static const struct matches *match_one(struct index *index, struct buffer *padded,
                                       const char *event, const char *stream) {
    struct text line;
    index_start(index, scanner_pad(padded, text_of(event)));
    assert_int_equal(index_next(index, &line), LINE_EVENT);
    return index_match(index, stream);
}

TEST(test_values_that_never_repeat_outgrow_the_cache_and_still_match) {
    const struct settings settings = settings_default();
    struct index *index = index_new(&settings, host_of_clock(), USUAL_REGEX_ALLOWANCE);
    subscribe(index, "select * where s ==~ /.*777 .*/");
    struct buffer event = {0}, padded = {0};
    size_t matched = 0;
    for (int i = 0; i < 20000; i++) {
        event.length = 0;
        buffer_printf(&event, "{\"s\":\"%d %0400d\"}", i, 0);
        matched += match_one(index, &padded, event.data, NULL)->count;
    }
    assert_int_equal(matched, 20);
    buffer_free(&event);
    buffer_free(&padded);
    index_free(index);
}

TEST(test_a_costly_regex_is_undecided_and_the_others_match) {
    const struct settings settings = settings_default();
    struct index *index = index_new(&settings, host_of_clock(), GUEST_REGEX_ALLOWANCE);
    const struct subscription *costly = subscribe(index, "select * where s ==~ /(a+a+)+/");
    const struct subscription *hidden = subscribe(index, "select * where n == 1 or s ==~ /(a+)+/");
    const struct subscription *cheap = subscribe(index, "select * where s ==~ /a+!/");
    struct buffer padded = {0};
    for (int again = 0; again < 2; again++) {
        const struct matches *matches = match_one(
            index, &padded, "{\"s\":\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!\"}", NULL);
        assert_true(matches->count == 1 && matches->list[0] == cheap);
        const struct matches *undecided = index_undecided(index);
        assert_true(undecided->count == 2 && undecided->list[0] == costly &&
                    undecided->list[1] == hidden);
    }
    assert_int_equal(match_one(index, &padded, "{\"s\":\"aa\"}", NULL)->count, 2);
    assert_int_equal(index_undecided(index)->count, 0);
    buffer_free(&padded);
    index_free(index);
}

TEST(test_a_guest_may_be_costly_on_an_odd_event_but_not_on_many) {
    const struct settings settings = settings_default();
    struct index *index = index_new(&settings, host_of_clock(), GUEST_REGEX_ALLOWANCE);
    subscribe(index, "select * where s ==~ /.*foo.*bar.*/");
    struct buffer event = {0}, padded = {0};
    buffer_printf(&event, "{\"s\":\"bar ");
    for (int i = 0; i < 200; i++)
        buffer_printf(&event, "foo Chrome ");
    buffer_printf(&event, "\"}");
    for (int i = 0; i <= 10; i++) {
        assert_int_equal(match_one(index, &padded, event.data, NULL)->count, 0);
        assert_int_equal(index_undecided(index)->count, i == 10);
    }
    buffer_free(&event);
    buffer_free(&padded);
    index_free(index);
}

static int64_t read_clock(void *now) {
    return *(int64_t *)now;
}

TEST(test_a_rate_counts_events_before_where_sees_them) {
    const struct settings settings = settings_default();
    int64_t now = 500;
    struct index *index =
        index_new(&settings, (struct host){&now, .clock = read_clock}, USUAL_REGEX_ALLOWANCE);
    subscribe(index, "select * where n == 1 sample {'strategy':'RPS','threshold':2}");
    struct buffer padded = {0};
    assert_int_equal(match_one(index, &padded, "{\"n\":0}", NULL)->count, 0);
    assert_int_equal(match_one(index, &padded, "{\"n\":1}", NULL)->count, 1);
    now = 1499;
    assert_int_equal(match_one(index, &padded, "{\"n\":1}", NULL)->count, 0);
    now = 1500;
    assert_int_equal(match_one(index, &padded, "{\"n\":1}", NULL)->count, 1);
    buffer_free(&padded);
    index_free(index);
}

TEST(test_to_a_publisher_from_stream_means_the_default_stream_alone) {
    const struct settings settings = settings_default();
    struct index *index = index_new(&settings, host_of_clock(), USUAL_REGEX_ALLOWANCE);
    subscribe(index, "select * from stream");
    subscribe(index, "select * from observable, logs");
    assert_null(subscribe(index, "select count(*) order by nope(x)"));
    struct buffer padded = {0};
    assert_int_equal(match_one(index, &padded, "{}", DEFAULT_STREAM)->count, 2);
    assert_int_equal(match_one(index, &padded, "{}", "logs")->count, 1);
    assert_int_equal(match_one(index, &padded, "{}", "other")->count, 0);
    assert_int_equal(match_one(index, &padded, "{\"mantisStream\":\"other\"}", NULL)->count, 2);
    buffer_free(&padded);
    index_free(index);
}

TEST(test_the_literal_of_a_regex_is_one_that_every_match_has) {
    static const char *const rows[][2] = {{".*Android.*Chrome\\/117[.].*", "Chrome/117."},
                                          {"abcd?", "abc"},
                                          {"ab{2}cde", "cde"},
                                          {"a(bcdef)?gh", "gh"},
                                          {"abc|abd", ""},
                                          {"(?i)abc", ""},
                                          {"\\d+ms$", "ms"},
                                          {"\\p{L}", ""},
                                          {"[ab]c+d", "c"},
                                          {"xé*", "x"}};
    const struct settings settings = settings_default();
    struct origin *origin = origin_new(&settings, NULL);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct text condition = arena_printf(&origin->arena, "s ==~ /%s/", rows[i][0]);
        const struct node *regex =
            parse_condition(source_new(&origin->build, "test", condition))->operands[1];
        assert_text(pattern_required_literal(regex), text_of(rows[i][1]));
    }
    origin_release(origin);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_subscription_gets_what_its_server_half_would_send),
        cmocka_unit_test(test_values_that_never_repeat_outgrow_the_cache_and_still_match),
        cmocka_unit_test(test_a_costly_regex_is_undecided_and_the_others_match),
        cmocka_unit_test(test_a_guest_may_be_costly_on_an_odd_event_but_not_on_many),
        cmocka_unit_test(test_a_rate_counts_events_before_where_sees_them),
        cmocka_unit_test(test_to_a_publisher_from_stream_means_the_default_stream_alone),
        cmocka_unit_test(test_the_literal_of_a_regex_is_one_that_every_match_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
