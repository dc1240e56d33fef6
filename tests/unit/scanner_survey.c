/* A survey that suspected every line would give the right answers, slowly, and fail no other test.
 */
#include "libcommon/event/survey.h"
#include "tests/support/expect.h"
#include "tests/support/maker.h"

enum { CHUNKS = 100, LINES = 50 };

/* `between` is empty, or a line to follow each made one. */
static void make_chunk(struct maker *maker, const char *between) {
    maker->out->length = 0;
    for (uint32_t i = 0; i < LINES; i++) {
        append_repeated(maker->out, " ", i % 7 == 0);
        make_object(maker);
        buffer_printf(maker->out, "%s\n%s", i % 5 ? "" : "\r", between);
    }
    memset(buffer_reserve(maker->out, SURVEY_OVERRUN), '"', SURVEY_OVERRUN);
}

static void expect_made_lines_to_pass(struct survey *survey, struct text chunk, size_t step) {
    const struct survey_line *lines = survey_chunk(survey, chunk).lines;
    for (size_t i = 0; i < LINES * step; i += step) {
        if (lines[i].object_length > 0)
            continue;
        const size_t start = i ? lines[i - 1].newline + 1 : 0;
        show_text("line", (struct text){chunk.data + start, lines[i].newline - start});
        FAIL("an ordinary line was left suspect");
    }
}

static void survey_made_lines(const char *between) {
    if (!survey_instructions())
        skip();
    struct arena arena = {0};
    struct fields *fields = fields_new(&arena);
    want_made_keys(fields);
    struct survey *survey = survey_new(fields, 1024);
    struct buffer chunk = {0};
    struct maker maker = maker_new(&chunk);
    for (uint32_t i = 0; i < CHUNKS; i++) {
        make_chunk(&maker, between);
        expect_made_lines_to_pass(survey, buffer_text(&chunk), *between ? 2 : 1);
    }
    buffer_free(&chunk);
    survey_free(survey);
    arena_free(&arena);
}

TEST(test_ordinary_lines_are_not_suspect) {
    survey_made_lines("");
}

TEST(test_suspicion_does_not_spread_from_a_bad_line) {
    survey_made_lines("{\"a\":[{\"b\":\"cut sho\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ordinary_lines_are_not_suspect),
        cmocka_unit_test(test_suspicion_does_not_spread_from_a_bad_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
