/* Which members the scanner picks out. */
#include "tests/support/expect.h"
#include "tests/support/trial.h"

static struct trial *trial_wanting_a_b_c(void) {
    struct trial *trial = trial_new();
    uint32_t field = WHOLE_EVENT;
    for (const char *name = "abc"; *name; name++)
        field = fields_add(trial->fields, field, (struct text){name, 1});
    return trial;
}

TEST(test_a_field_is_added_once_under_each_parent) {
    struct arena arena = {0};
    struct fields *fields = fields_new(&arena);
    const uint32_t outer = fields_add(fields, WHOLE_EVENT, TEXT("a"));
    const uint32_t inner = fields_add(fields, outer, TEXT("a"));
    assert_int_not_equal(outer, inner);
    assert_int_equal(fields_add(fields, WHOLE_EVENT, TEXT("a")), outer);
    assert_int_equal(fields_add(fields, outer, TEXT("a")), inner);
    assert_int_not_equal(fields_add(fields, outer, TEXT("a\0")), inner);
    assert_true(fields_has_children(fields, outer) && !fields_has_children(fields, inner));
    assert_int_equal(fields->count, 4);
    arena_free(&arena);
}

/* Each line is scanned twice, since shapes know it only the second time. */
static size_t values_found(struct trial *trial) {
    struct text rest = arena_copy(&trial->arena, buffer_text(&trial->lines));
    trial->lines.length = 0;
    while (rest.length > 0) {
        const struct text line = text_between(rest.data, strchr(rest.data, '\n') + 1);
        trial_add(trial, "%.*s%.*s", TEXT_FORMAT(line), TEXT_FORMAT(line));
        rest = text_from(rest, line.length);
    }
    return trial_finish(trial).values / 2;
}

TEST(test_the_last_duplicate_wins_whole) {
    struct trial *trial = trial_wanting_a_b_c();
    trial_add(trial, "{\"a\":{\"b\":{\"c\":1}},\"a\":2}\n"
                     "{\"a\":{\"b\":{\"c\":1}},\"a\":{}}\n"
                     "{\"a\":{\"b\":{\"c\":1}},\"\\u0061\":null}\n"
                     "{\"a\":{\"b\":{\"c\":1},\"b\":[]}}\n"
                     "{\"a\":1,\"a\":{\"b\":{\"c\":1,\"c\":2}}}\n");
    assert_int_equal(values_found(trial), 1 + 1 + 1 + 2 + 3);
}

TEST(test_a_name_counts_only_as_a_key_of_its_own_parent) {
    struct trial *trial = trial_wanting_a_b_c();
    trial_add(trial, "{\"x\":{\"a\":1},\"b\":{\"c\":1},\"y\":[\"a\",{\"a\":1}],\"z\":\"a\"}\n"
                     "{\"x\":\"\\\"a\\\":1\",\"x\\\"a\":1}\n"
                     "{\"a\":[{\"b\":1}]}\n"
                     "{\"a\":{\"x\":{\"b\":1},\"c\":1},\"x\":{\"b\":1}}\n");
    assert_int_equal(values_found(trial), 2);
}

TEST(test_awkward_names) {
    static const struct {
        const char *name, *key;
    } cases[] = {
        {"", ""},         {"\"", "\\\""},          {"\\n", "\\\\n"}, {"\n", "\\n"},    {"/", "\\/"},
        {"é", "\\u00E9"}, {"😀", "\\ud83d\\ude00"}, {"😀", "😀"},       {"\x7F", "\x7F"}, {" ", " "},
        {":", ":"}};
    struct trial *trial = trial_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fields_add(trial->fields, WHOLE_EVENT, text_of(cases[i].name));
        trial_add(trial, "{\"%s\":1}\n{\"x\":\"\",\"%s\" :{}}\n", cases[i].key, cases[i].key);
    }
    assert_int_equal(values_found(trial), 2 * COUNT_OF(cases));
}

TEST(test_the_empty_name_alone) {
    struct trial *trial = trial_new();
    fields_add(trial->fields, fields_add(trial->fields, WHOLE_EVENT, TEXT("")), TEXT(""));
    trial_add(trial, "{\"\":{\"\"\t:\"\"}}\n{\"\" :0,\"b\":1}\n{\" \":0}\n");
    assert_int_equal(values_found(trial), 3);
}

TEST(test_keys_that_differ_in_one_byte) {
    enum { LONGEST = 100 };
    char name[LONGEST];
    memset(name, 'k', sizeof name);
    struct trial *trial = trial_new();
    for (size_t length = 1; length <= LONGEST; length++) {
        const struct text key = {name, length};
        fields_add(trial->fields, WHOLE_EVENT, key);
        trial_add(trial, "{\"%.*s\":1}\n", TEXT_FORMAT(key));
        for (size_t place = 0; place < length; place++) {
            name[place] = 'K';
            trial_add(trial, "{\"%.*s\":2}\n", TEXT_FORMAT(key));
            name[place] = 'k';
        }
    }
    assert_int_equal(values_found(trial), LONGEST);
}

/* Half of the names share their first and last eight bytes, which is all that the hash sees. */
TEST(test_many_fields) {
    enum { NAMES = 1200, LINES = 60, MEMBERS = 50 };
    struct trial *trial = trial_new();
    struct text names[NAMES];
    for (uint32_t i = 0; i < NAMES; i++) {
        names[i] = arena_printf(&trial->arena, i % 2 ? "%x" : "the-head-%04x-the-tail", i);
        if (i % 3)
            fields_add(trial->fields, WHOLE_EVENT, names[i]);
    }
    struct random random = seeded_random();
    for (uint32_t line = 0; line < LINES; line++) {
        for (uint32_t i = 0; i < MEMBERS; i++) {
            const struct text name = PICK(&random, names);
            trial_add(trial, "%c\"%s\":%u", i ? ',' : '{', name.data, i);
        }
        trial_add(trial, "}\n");
    }
    assert_true(values_found(trial) > LINES * MEMBERS / 2);
}

TEST(test_one_name_at_many_depths) {
    enum { DEPTH = 150 };
    struct trial *trial = trial_new();
    for (uint32_t depth = 1, field = WHOLE_EVENT; depth <= DEPTH; depth++)
        field = fields_add(trial->fields, field, TEXT("a"));
    for (size_t depth = DEPTH; depth > 0; depth -= DEPTH / 3) {
        append_repeated(&trial->lines, "{\"a\":", depth);
        trial_add(trial, "1");
        append_repeated(&trial->lines, "}", depth);
        trial_add(trial, "\n");
    }
    assert_int_equal(values_found(trial), 2 * DEPTH);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_field_is_added_once_under_each_parent),
        cmocka_unit_test(test_the_last_duplicate_wins_whole),
        cmocka_unit_test(test_a_name_counts_only_as_a_key_of_its_own_parent),
        cmocka_unit_test(test_awkward_names),
        cmocka_unit_test(test_the_empty_name_alone),
        cmocka_unit_test(test_keys_that_differ_in_one_byte),
        cmocka_unit_test(test_many_fields),
        cmocka_unit_test(test_one_name_at_many_depths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
