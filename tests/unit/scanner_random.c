/* The scanner against jansson, on lines made at random. */
#include "tests/support/expect.h"
#include "tests/support/maker.h"
#include "tests/support/trial.h"

enum { LINES = 3000 };

static struct trial *trial_with_made_keys(void) {
    struct trial *trial = trial_new();
    want_made_keys(trial->fields);
    return trial;
}

/* Ends the line that began at `start`, perhaps after damaging it. */
static void end_line(struct maker *maker, size_t start, uint32_t odds_of_damage) {
    if (one_in(&maker->content, odds_of_damage)) {
        do
            mutate(maker, start);
        while (one_in(&maker->content, 4));
    }
    buffer_append_text(maker->out, one_in(&maker->content, 16) ? TEXT("\r\n") : TEXT("\n"));
}

static void add_damaged_lines(struct trial *trial, uint32_t count, uint32_t odds_of_damage) {
    struct maker maker = maker_new(&trial->lines);
    for (uint32_t i = 0; i < count; i++) {
        const size_t start = trial->lines.length;
        maker.odd = i % 4 == 0;
        make_object(&maker);
        end_line(&maker, start, odds_of_damage);
    }
}

TEST(test_valid_lines) {
    struct trial *trial = trial_with_made_keys();
    struct maker maker = maker_new(&trial->lines);
    for (uint32_t i = 0; i < LINES; i++) {
        maker.odd = i >= LINES / 2;
        make_object(&maker);
        trial_add(trial, "\n");
    }
    const struct tally tally = trial_finish(trial);
    assert_int_equal(tally.events, LINES);
    assert_true(tally.values > LINES);
}

TEST(test_damaged_lines_among_good_ones) {
    struct trial *trial = trial_with_made_keys();
    add_damaged_lines(trial, 2 * LINES, 2);
    const struct tally tally = trial_finish(trial);
    assert_true(tally.events > LINES && tally.bad > LINES / 2);
}

TEST(test_lines_are_checked_when_no_field_is_wanted) {
    struct trial *trial = trial_new();
    add_damaged_lines(trial, LINES, 1);
    const struct tally tally = trial_finish(trial);
    assert_true(tally.events > LINES / 10 && tally.bad > LINES / 2);
}

TEST(test_tight_limits) {
    struct trial *trial = trial_with_made_keys();
    trial->limits = (struct event_limits){.max_bytes = 150, .max_depth = 3};
    add_damaged_lines(trial, LINES, 16);
    const struct tally tally = trial_finish(trial);
    assert_true(tally.events > LINES / 4 && tally.bad > LINES / 4);
}

/* As in real logs, a few layouts recur with other values in them, and then give way to others. */
TEST(test_recurring_layouts_with_damaged_copies) {
    enum { LINES_IN_A_SPELL = 200 };
    struct trial *trial = trial_with_made_keys();
    struct maker maker = maker_new(&trial->lines);
    const uint64_t first_layout = maker.layout.state;
    for (uint32_t i = 0; i < 2 * LINES; i++) {
        const uint32_t spell = i / LINES_IN_A_SPELL;
        const uint32_t layout = spell + random_below(&maker.content, 1 + spell % 4);
        const size_t start = trial->lines.length;
        maker.layout.state = random_mix(first_layout + layout);
        maker.odd = layout % 8 == 0;
        make_object(&maker);
        end_line(&maker, start, 4);
    }
    const struct tally tally = trial_finish(trial);
    assert_true(tally.events > LINES && tally.bad > LINES / 8);
}

static size_t next_quote(struct text line, size_t from) {
    const char *quote = memchr(line.data + from, '"', line.length - from);
    return quote ? (size_t)(quote - line.data) : line.length;
}

/* The start of one event and the end of another are each of a known shape, but together they are
 * an event only if the same brackets are open at the join. */
TEST(test_halves_of_known_lines_joined) {
    static const char *const events[] = {
        "{\"q\":1,\"x\":1,\"y\":1,\"b\":1}",
        "{\"q\":{\"q\":1,\"x\":1,\"y\":1,\"b\":2}}",
        "{\"a\":{\"q\":1,\"x\":1,\"y\":1,\"b\":3},\"b\":4}",
        "{\"b\":{\"q\":1,\"x\":1,\"y\":1,\"b\":5},\"a\":{\"a\":6}}",
        "{\"q\":[{\"q\":1,\"x\":1,\"y\":1,\"b\":7}]}",
        "{\"q\":{\"q\":{\"q\":1,\"x\":1,\"y\":1,\"b\":8}}}",
        "{\"q\":[[\"\",\"\",\"\",\"\"]],\"b\":9}",
        "{\"q\":{\"q\":[\"\",\"\",\"\",\"\"]},\"b\":10}"};
    struct trial *trial = trial_with_made_keys();
    struct random random = seeded_random();
    for (uint32_t i = 0; i < LINES; i++) {
        const struct text first = text_of(PICK(&random, events));
        const struct text second = text_of(PICK(&random, events));
        const size_t end = next_quote(first, random_below(&random, (uint32_t)first.length));
        const size_t start = next_quote(second, random_below(&random, (uint32_t)second.length));
        trial_add(trial, "%s\n%s\n", first.data, second.data);
        trial_add(trial, "%.*s%s\n", (int)end, first.data, second.data + start);
    }
    const struct tally tally = trial_finish(trial);
    assert_true(tally.events > 2 * LINES + LINES / 20 && tally.bad > LINES / 2);
}

TEST(test_token_soup_between_events) {
    static const char *const tokens[] = {"{",  "}", "[",     "]",       "}}",   "]]",
                                         "[[", ":", ",",     "\"",      "\\",   " ",
                                         "1",  "-", "\"a\"", "{\"a\":", "\xF0", "\r"};
    struct trial *trial = trial_with_made_keys();
    struct random random = seeded_random();
    for (uint32_t i = 0; i < LINES; i++) {
        for (uint32_t count = random_below(&random, 10); count > 0; count--) {
            const size_t copies = one_in(&random, 40) ? random_below(&random, 300) : 1;
            append_repeated(&trial->lines, PICK(&random, tokens), copies);
        }
        trial_add(trial, "\n{\"a\":{\"b\":[%u]},\"b\":{}}\n", i);
    }
    const struct tally tally = trial_finish(trial);
    assert_true(tally.events >= LINES && tally.bad > LINES / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_valid_lines),
        cmocka_unit_test(test_damaged_lines_among_good_ones),
        cmocka_unit_test(test_lines_are_checked_when_no_field_is_wanted),
        cmocka_unit_test(test_tight_limits),
        cmocka_unit_test(test_recurring_layouts_with_damaged_copies),
        cmocka_unit_test(test_halves_of_known_lines_joined),
        cmocka_unit_test(test_token_soup_between_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
