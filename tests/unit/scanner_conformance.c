/* The cases of JSONTestSuite, where a copy is at hand. */
#include <stdio.h>
#include <stdlib.h>

#include "libcommon/event/parser.h"
#include "tests/support/expect.h"
#include "tests/support/oracle.h"
#include "tests/support/trial.h"

enum { VALID_CASES = 95, INVALID_CASES = 186 };

struct sample {
    const char *name;
    struct text json;
    bool valid;
};

struct suite {
    struct arena arena;
    struct sample *samples;
    size_t count;
};

static struct text from_base64(struct arena *arena, const char *encoded) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *bytes = arena_alloc(arena, strlen(encoded));
    size_t length = 0;
    for (uint32_t bits = 0, bit_count = 0; *encoded && *encoded != '='; encoded++) {
        bits = bits << 6 | (uint32_t)(strchr(digits, *encoded) - digits);
        if ((bit_count += 6) >= 8)
            bytes[length++] = (char)(bits >> (bit_count -= 8));
    }
    return (struct text){bytes, length};
}

static struct suite read_suite_or_skip(void) {
    struct suite suite = {0};
    FILE *file = fopen("../shared/samples/json-conformance.ndjson", "re");
    if (!file) {
        skip();
        return suite;
    }
    for (json_t *row; (row = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(row)) {
        const char *name = json_string_value(json_object_get(row, "name"));
        const struct sample sample = {
            arena_copy(&suite.arena, text_of(name)).data,
            from_base64(&suite.arena, json_string_value(json_object_get(row, "base64"))),
            json_is_true(json_object_get(row, "valid"))};
        *ARENA_PUSH(&suite.arena, suite.samples, suite.count) = sample;
    }
    fclose(file);
    assert_int_equal(suite.count, VALID_CASES + INVALID_CASES);
    return suite;
}

TEST(test_the_parser_judges_every_case) {
    struct suite suite = read_suite_or_skip();
    for (size_t i = 0; i < suite.count; i++) {
        const struct sample sample = suite.samples[i];
        char *exact = xmemdup(sample.json.data, sample.json.length);
        struct parser parser = {.max_depth = 1024};
        const struct value value = parser_read(&parser, (struct text){exact, sample.json.length});
        free(exact);
        if ((value.kind != VALUE_MISSING) != sample.valid)
            FAIL("wrong verdict on %s", sample.name);
    }
    arena_free(&suite.arena);
}

/* A case with a newline in it would be two lines, so it is left out. */
static struct tally scan_as_members(bool valid) {
    struct suite suite = read_suite_or_skip();
    struct trial *trial = trial_new();
    fields_add(trial->fields, WHOLE_EVENT, TEXT("v"));
    for (size_t i = 0; i < suite.count; i++) {
        const struct sample sample = suite.samples[i];
        if (sample.valid != valid || memchr(sample.json.data, '\n', sample.json.length))
            continue;
        trial_add(trial, "{\"v\":");
        buffer_append_text(&trial->lines, sample.json);
        trial_add(trial, "}\n");
    }
    arena_free(&suite.arena);
    return trial_finish(trial);
}

TEST(test_the_scanner_accepts_valid_cases_as_members) {
    const struct tally tally = scan_as_members(true);
    assert_int_equal(tally.bad, 0);
    assert_in_range(tally.values, VALID_CASES - 10, VALID_CASES);
}

TEST(test_the_scanner_rejects_invalid_cases_as_members) {
    const struct tally tally = scan_as_members(false);
    assert_int_equal(tally.events, 0);
    assert_in_range(tally.bad, INVALID_CASES - 10, INVALID_CASES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_parser_judges_every_case),
        cmocka_unit_test(test_the_scanner_accepts_valid_cases_as_members),
        cmocka_unit_test(test_the_scanner_rejects_invalid_cases_as_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
