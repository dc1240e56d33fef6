/* What shapes know, and when they are tried. If they matched nothing, the scanner would give the
 * right answers, slowly, and fail no other test. */
#include <stdlib.h>

#include "libcommon/event/parser.h"
#include "libcommon/event/shapes.h"
#include "libcommon/event/survey.h"
#include "libcommon/event/wager.h"
#include "tests/support/expect.h"
#include "tests/support/maker.h"

struct fixture {
    struct arena arena;
    struct fields *fields;
    struct shapes *shapes;
    struct buffer line;
    struct value values[3];
};

static int set_up(void **state) {
    struct fixture *fixture = *state = xcalloc(1, sizeof *fixture);
    fixture->fields = fields_new(&fixture->arena);
    fields_add(fixture->fields, fields_add(fixture->fields, WHOLE_EVENT, TEXT("wanted")),
               TEXT("k"));
    fixture->shapes = shapes_new(fixture->fields);
    return 0;
}

static int tear_down(void **state) {
    struct fixture *fixture = *state;
    shapes_free(fixture->shapes);
    buffer_free(&fixture->line);
    arena_free(&fixture->arena);
    free(fixture);
    return 0;
}

static struct fixture *fixture_or_skip(void **state) {
    struct fixture *fixture = *state;
    if (!fixture->shapes)
        skip();
    return fixture;
}

/* Ends and pads what is in `line`, and leaves that empty for the next. */
static struct text take_line(struct fixture *fixture) {
    buffer_append_byte(&fixture->line, '\n');
    memset(buffer_reserve(&fixture->line, SURVEY_OVERRUN), '"', SURVEY_OVERRUN);
    const struct text line = buffer_text(&fixture->line);
    fixture->line.length = 0;
    return line;
}

static bool parse(const struct fixture *fixture, struct text line, struct value *values) {
    struct parser parser = {.max_depth = 1024, .fields = fixture->fields, .values = values};
    memset(values, 0, sizeof fixture->values);
    const bool is_event = parser_read(&parser, line).kind == VALUE_OBJECT;
    buffer_free(&parser.spare);
    return is_event;
}

static void expect_as_parsed(const struct fixture *fixture, struct text line) {
    struct value values[COUNT_OF(fixture->values)];
    assert_true(parse(fixture, line, values));
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const struct value got = fixture->values[i];
        assert_true(got.kind == values[i].kind ||
                    (got.kind == VALUE_ESCAPED_STRING && values[i].kind == VALUE_STRING));
        if (value_is_borrowed(values[i]))
            assert_true(got.json == values[i].json && got.length == values[i].length);
    }
}

/* Whatever is known must be an event, with the fields that the parser finds. */
static bool knows_line(struct fixture *fixture, struct text line) {
    if (!shapes_start(fixture->shapes, line))
        return false;
    const struct shape_match match = shapes_next(fixture->shapes, fixture->values);
    assert_ptr_equal(match.newline, text_end(line) - 1);
    if (match.is_known)
        expect_as_parsed(fixture, line);
    return match.is_known;
}

static bool knows(struct fixture *fixture, const char *ending) {
    buffer_append_text(&fixture->line, text_of(ending));
    return knows_line(fixture, take_line(fixture));
}

static void learn(struct fixture *fixture, const char *ending) {
    buffer_append_text(&fixture->line, text_of(ending));
    const struct text line = take_line(fixture);
    assert_true(parse(fixture, line, fixture->values));
    if (shapes_start(fixture->shapes, line) &&
        !shapes_next(fixture->shapes, fixture->values).is_known)
        shapes_learn(fixture->shapes, fixture->values);
}

/* Each form of a number is a lesson of its own, and these have many more than a log's do. */
TEST(test_a_layout_is_soon_known_with_other_values) {
    enum { LAYOUTS = 100, LESSONS = 200, TRIES = 20 };
    struct fixture *fixture = fixture_or_skip(state);
    struct maker maker = maker_new(&fixture->line);
    uint32_t known = 0;
    for (uint32_t i = 0; i < LAYOUTS; i++) {
        const struct random layout = maker.layout;
        maker.odd = i % 4 == 0;
        for (uint32_t event = 0; event < LESSONS + TRIES; event++) {
            maker.layout = layout;
            make_object(&maker);
            if (event < LESSONS)
                learn(fixture, i % 5 ? "" : "\r");
            else
                known += knows(fixture, i % 5 ? "" : "\r");
        }
    }
    assert_in_range(known, LAYOUTS * TRIES / 2, LAYOUTS * TRIES);
}

TEST(test_a_line_ends_wherever_its_skeleton_does) {
    struct fixture *fixture = fixture_or_skip(state);
    for (int length = 0; length < 600; length++) {
        buffer_printf(&fixture->line, "{%*s", length, "");
        learn(fixture, "}");
        buffer_printf(&fixture->line, "{%*s", length, "");
        assert_true(knows(fixture, "}"));
    }
}

TEST(test_values_of_any_length_and_content_have_one_shape) {
    struct fixture *fixture = fixture_or_skip(state);
    learn(fixture, "{\"a\":\"\",\"b\":[1.5,\"\"],\"wanted\": {\"k\":0}}");
    for (int length = 0; length < 1100; length++) {
        buffer_printf(&fixture->line, "{\"a\":\"%*s{\\\",\",\"b\":[0.%0*d,\"]%*s\"],", length, "",
                      length, 7, length, "");
        assert_true(knows(fixture, "\"wanted\": {\"k\":1024}}"));
    }
}

TEST(test_a_key_is_never_taken_for_a_value) {
    static const char *const leads[] = {
        "{", "{\"a\":1,", "{\"a\":[],", "{\"a\":[{}],", "{\"a\":\"[\",", "{\"a\":[[1],2],"};
    struct fixture *fixture = fixture_or_skip(state);
    for (int length = 0; length < 600; length++) {
        const char *lead = leads[(size_t)length % COUNT_OF(leads)];
        buffer_printf(&fixture->line, "%s\"%*s", lead, length, "");
        learn(fixture, "1\":1}");
        buffer_printf(&fixture->line, "%s\"%*s", lead, length, "");
        assert_true(knows(fixture, "1\":2}"));
        buffer_printf(&fixture->line, "%s\"%*s", lead, length, "");
        assert_false(knows(fixture, "2\":1}"));
    }
}

TEST(test_a_hole_takes_just_one_sound_value) {
    static const char *const events[] = {"1", "\"\"", "1e05", "1.5", "-1"};
    static const char *const faults[] = {"",   "01",   "00",    "-01",  "1\"\"",  "\"\"1",  "1\"",
                                         "1.", "01.5", "01e05", "\xFF", "\xFF\"", "\"\t\"", "1 1"};
    struct fixture *fixture = fixture_or_skip(state);
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        buffer_printf(&fixture->line, "{\"a\":%s", events[i]);
        learn(fixture, "}");
    }
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        buffer_printf(&fixture->line, "{\"a\":%s", faults[i]);
        assert_false(knows(fixture, "}"));
    }
}

TEST(test_a_full_table_starts_afresh) {
    struct fixture *fixture = fixture_or_skip(state);
    learn(fixture, "{}");
    for (int i = 0; i < 5000; i++) {
        buffer_printf(&fixture->line, "{\"%d", i);
        learn(fixture, "\":1}");
    }
    assert_false(knows(fixture, "{}"));
    assert_true(knows(fixture, "{\"4999\":2}"));
}

TEST(test_a_key_may_have_values_of_several_kinds) {
    static const char *const events[] = {"{\"a\":null}", "{\"a\":\"\"}", "{\"a\":[]}",
                                         "{\"a\": 1}"};
    struct fixture *fixture = fixture_or_skip(state);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        learn(fixture, events[i]);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        assert_true(knows(fixture, events[i]));
}

TEST(test_a_faulty_character_is_seen_at_the_end_of_any_chunk) {
    struct fixture *fixture = fixture_or_skip(state);
    learn(fixture, "{\"a\":\"\"}");
    for (int length = 0; length < 1100; length++) {
        buffer_printf(&fixture->line, "{\"a\":\"%*s", length, "");
        assert_true(knows(fixture, "\xC3\xA9\"}"));
        buffer_printf(&fixture->line, "{\"a\":\"%*s", length, "");
        assert_false(knows(fixture, length % 2 ? "\xC3\"}" : "\\u00e\"}"));
    }
}

TEST(test_a_known_line_with_one_byte_changed_is_judged_as_the_parser_does) {
    static const char event[] = "{\"wanted\":{\"k\":-10.05e+02,\"k\":\"a\\n\"},\"n\":[0,true,\"\"],"
                                "\"wanted\":{\"j\":1,\"k2\":null}}";
    struct fixture *fixture = fixture_or_skip(state);
    uint32_t known = 0;
    learn(fixture, event);
    for (size_t at = 0; at < strlen(event); at++) {
        for (const char *byte = "01.-+e\"\\,:{}[]k \t\x80"; *byte; byte++) {
            buffer_append_text(&fixture->line, text_of(event));
            fixture->line.data[at] = *byte;
            known += knows(fixture, "");
        }
    }
    assert_true(known > 50);
}

/* Returns the share of 100 MB of lines on which shapes are tried. */
static double share_tried(struct wager *wager, size_t lines_to_a_miss) {
    enum { LINES = 200000, LENGTH = 500 };
    size_t tried = 0;
    for (size_t i = 1; i <= LINES; i++) {
        if (!wager_is_on(wager))
            wager_sit_out(wager, LENGTH);
        else if (++tried % lines_to_a_miss == 0)
            wager_miss(wager, LENGTH);
        else
            wager_try(wager, LENGTH, true);
    }
    return (double)tried / LINES;
}

TEST(test_a_few_misses_do_not_stop_shapes) {
    assert_true(share_tried(&(struct wager){0}, 100) == 1);
}

TEST(test_shapes_stop_when_they_keep_missing) {
    assert_true(share_tried(&(struct wager){0}, 2) < 0.01);
}

TEST(test_shapes_come_back_when_the_input_changes) {
    struct wager wager = {0};
    share_tried(&wager, 1);
    assert_true(share_tried(&wager, SIZE_MAX) > 0.6);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(test_a_layout_is_soon_known_with_other_values),
        WITH_FIXTURE(test_a_line_ends_wherever_its_skeleton_does),
        WITH_FIXTURE(test_values_of_any_length_and_content_have_one_shape),
        WITH_FIXTURE(test_a_key_is_never_taken_for_a_value),
        WITH_FIXTURE(test_a_hole_takes_just_one_sound_value),
        WITH_FIXTURE(test_a_full_table_starts_afresh),
        WITH_FIXTURE(test_a_key_may_have_values_of_several_kinds),
        WITH_FIXTURE(test_a_faulty_character_is_seen_at_the_end_of_any_chunk),
        WITH_FIXTURE(test_a_known_line_with_one_byte_changed_is_judged_as_the_parser_does),
        cmocka_unit_test(test_a_few_misses_do_not_stop_shapes),
        cmocka_unit_test(test_shapes_stop_when_they_keep_missing),
        cmocka_unit_test(test_shapes_come_back_when_the_input_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
