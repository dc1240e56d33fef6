#include "tests/support/trial.h"

#include <stdlib.h>

#include "tests/support/expect.h"
#include "tests/support/oracle.h"
#include "tests/support/probe.h"

struct trial *trial_new(void) {
    struct trial *trial = xcalloc(1, sizeof *trial);
    trial->fields = fields_new(&trial->arena);
    trial->limits = (struct event_limits){.max_bytes = 16 << 20, .max_depth = 1024};
    return trial;
}

void trial_add(struct trial *trial, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&trial->lines, format, arguments);
    va_end(arguments);
}

static struct text take_line(struct text *rest) {
    const char *newline = memchr(rest->data, '\n', rest->length);
    if (!newline)
        FAIL("a line is missing or unfinished");
    const struct text line = text_between(rest->data, newline);
    *rest = text_from(*rest, line.length + 1);
    return line;
}

static size_t take_number(const char **at) {
    size_t number = 0;
    for (*at += **at == ' '; is_digit(**at); ++*at)
        number = 10 * number + (size_t)(**at - '0');
    return number;
}

static struct text take_span(const struct trial *trial, const char **at) {
    const size_t start = take_number(at), length = take_number(at);
    assert_true(start < trial->lines.length && length < trial->lines.length - start);
    return (struct text){trial->lines.data + start, length};
}

static void read_report(const struct trial *trial, struct text report, struct outcome *outcome,
                        struct tally *tally) {
    const char *at = report.data;
    outcome->verdict = (enum line_verdict)take_number(&at);
    outcome->line = take_span(trial, &at);
    memset(outcome->values, 0, trial->fields->count * sizeof *outcome->values);
    while (at < text_end(report)) {
        const size_t field = take_number(&at);
        const enum value_kind kind = (enum value_kind)take_number(&at);
        assert_true(field < trial->fields->count);
        outcome->values[field] = value_of_span(kind, take_span(trial, &at));
        tally->values += field != WHOLE_EVENT;
    }
    tally->events += outcome->verdict == LINE_EVENT;
    tally->blank += outcome->verdict == LINE_BLANK;
    tally->bad += outcome->verdict == LINE_BAD;
}

static struct tally compare_with_jansson(struct trial *trial, struct text reports) {
    struct tally tally = {0};
    struct outcome outcome = {
        .values = arena_alloc(&trial->arena, trial->fields->count * sizeof *outcome.values)};
    for (struct text rest = buffer_text(&trial->lines); rest.length > 0;) {
        const struct text line = take_line(&rest), report = take_line(&reports);
        read_report(trial, report, &outcome, &tally);
        const char *objection = oracle_objection(line, trial->fields, trial->limits, &outcome);
        if (objection) {
            show_text("line", line);
            show_text("portable", report);
            FAIL("jansson disagrees about %s", objection);
        }
    }
    assert_int_equal(reports.length, 0);
    return tally;
}

static void compare_with_portable(struct trial *trial, const struct build *build,
                                  struct text expected) {
    struct text reports = probe_run(build, trial);
    for (struct text rest = buffer_text(&trial->lines); rest.length > 0;) {
        const struct text line = take_line(&rest);
        const struct text portable = take_line(&expected), report = take_line(&reports);
        if (!text_equals(report, portable)) {
            show_text("line", line);
            show_text("portable", portable);
            show_text(build->instructions, report);
            FAIL("the builds disagree, with fast paths \"%s\"", build->fast_paths);
        }
    }
    assert_int_equal(reports.length, 0);
}

struct tally trial_finish(struct trial *trial) {
    const struct text reports = probe_run(&portable_build, trial);
    const struct tally tally = compare_with_jansson(trial, reports);
    for (const struct build *build = vector_builds(); build->instructions; build++)
        compare_with_portable(trial, build, reports);
    buffer_free(&trial->lines);
    arena_free(&trial->arena);
    free(trial);
    return tally;
}
