/* Runs tests/data/mql-cases.ndjson: each case whole, and again as a server and a client. */
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "libcommon/json/walk.h"
#include "tests/support/asking.h"
#include "tests/unit/unit.h"

enum { MOST_CASES = 300 };

struct example {
    json_t *json;
    struct buffer input; /* The events as they are written in the file. */
};

static bool same(json_t *want, json_t *got, double tolerance) {
    if (json_is_integer(want) && json_is_integer(got) && tolerance == 0)
        return json_equal(want, got);
    if (json_is_number(want) && json_is_number(got))
        return fabs(json_number_value(want) - json_number_value(got)) <=
               tolerance * fabs(json_number_value(want));
    if (json_is_array(want) && json_is_array(got)) {
        bool all = json_array_size(want) == json_array_size(got);
        for (size_t i = 0; all && i < json_array_size(want); i++)
            all = same(json_array_get(want, i), json_array_get(got, i), tolerance);
        return all;
    }
    if (json_is_object(want) && json_is_object(got)) {
        bool all = json_object_size(want) == json_object_size(got);
        for (void *it = json_object_iter(want); all && it; it = json_object_iter_next(want, it))
            all = same(json_object_iter_value(it), json_object_get(got, json_object_iter_key(it)),
                       tolerance);
        return all;
    }
    return json_equal(want, got);
}

static bool rows_agree(json_t *example, const char *rows) {
    json_t *left = json_deep_copy(json_object_get(example, "output"));
    const double tolerance = json_number_value(json_object_get(example, "tolerance"));
    const bool ordered = json_is_true(json_object_get(example, "ordered"));
    bool agree = true;
    for (; agree && *rows; rows = strchr(rows, '\n') + 1) {
        json_t *row = json_loadb(rows, strcspn(rows, "\n"), JSON_REJECT_DUPLICATES, NULL);
        size_t i = 0;
        while (i < json_array_size(left) && !same(json_array_get(left, i), row, tolerance))
            i++;
        agree = (i == 0 || !ordered) && json_array_remove(left, i) == 0;
        json_decref(row);
    }
    agree &= json_array_size(left) == 0;
    json_decref(left);
    return agree;
}

static const char *query_of(const struct example *example) {
    return json_string_value(json_object_get(example->json, "query"));
}

static void check(const struct example *example, const char *half, struct answer *answer) {
    const bool to_refuse = json_is_true(json_object_get(example->json, "error"));
    if (answer->refused != to_refuse ||
        (!to_refuse && !rows_agree(example->json, answer->rows.data)))
        fail_msg("%s: %s\ngave %s%s", half, query_of(example), answer->rows.data,
                 answer->error.message);
    assert_string_equal(answer->losses.data, "");
}

static void run_case(void **state) {
    const struct example *example = *state;
    struct answer whole = ask(query_of(example), NULL, example->input.data);
    check(example, "whole", &whole);
    answer_free(&whole);
    if (strstr(query_of(example), " join ") && strstr(query_of(example), " where "))
        return; /* A server filters before the join, and so takes partners away. */

    struct answer sent =
        ask(query_of(example), (const char *[]){"--server", NULL}, example->input.data);
    struct answer received =
        ask(query_of(example), (const char *[]){"--client", NULL}, sent.rows.data);
    assert_int_equal(sent.refused, received.refused);
    check(example, "in halves", &received);
    answer_free(&sent);
    answer_free(&received);
}

static struct example read_case(struct text line) {
    struct example example = {.json = json_loadb(line.data, line.length, 0, NULL)};
    const struct value input = json_member(value_of_json(line), value_of_json(TEXT("\"input\"")));
    struct value none, event;
    buffer_printf(&example.input, "%s", "");
    for (struct walk walk = walk_start(input); walk_next(&walk, &none, &event);)
        buffer_printf(&example.input, "%.*s\n", TEXT_FORMAT(value_span(event)));
    return example;
}

int main(void) {
    static struct example examples[MOST_CASES];
    static struct CMUnitTest tests[MOST_CASES];
    FILE *file = fopen("tests/data/mql-cases.ndjson", "r");
    char *line = NULL;
    size_t count = 0, capacity = 0;
    for (; file && count < MOST_CASES && getline(&line, &capacity, file) > 0; count++) {
        examples[count] = read_case((struct text){line, strcspn(line, "\n")});
        const char *name = json_string_value(json_object_get(examples[count].json, "name"));
        tests[count] = (struct CMUnitTest){name, run_case, .initial_state = &examples[count]};
    }
    free(line);
    if (!file || fclose(file) != 0 || count == 0 || count == MOST_CASES)
        return 1;
    return _cmocka_run_group_tests("mql_cases", tests, count, NULL, NULL);
}
