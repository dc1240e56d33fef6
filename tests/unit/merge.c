#include "libcommon/json/merge.h"

#include "tests/unit/unit.h"

/* The objects end with NULL. */
static void expect_merge(const char *expected, const char *const *texts) {
    struct value objects[4];
    size_t count = 0;
    for (; texts[count]; count++)
        objects[count] = json(texts[count]);
    struct buffer out = {0};
    json_merge(&out, objects, count);
    assert_text(buffer_text(&out), text_of(expected));
    buffer_free(&out);
}

#define MERGES(expected, ...) expect_merge(expected, (const char *[]){__VA_ARGS__, NULL})

static void expect_set(const char *object, const char *expected) {
    struct buffer out = {0};
    json_set(&out, json(object), json("{\"k\":1,\"l\":[2]}"));
    assert_text(buffer_text(&out), text_of(expected));
    buffer_free(&out);
}

TEST(test_each_key_comes_once_with_its_own_text) {
    MERGES("{}", "{}", "{ }");
    MERGES("{\"a\":1e3,\"b\":2,\"\":3}", "{\"a\":1e3}", "{\"b\":2, \"\\u0061\":1e3}", "{\"\":3}");
    MERGES("{\"a\":2}", "{\"a\":1,\"a\":2}", "{}");
}

TEST(test_parts_of_an_object_are_joined) {
    MERGES("{\"a\":{\"b\":{\"c\":1,\"d\":2}}}", "{\"a\":{\"b\":{\"c\":1}}}",
           "{\"a\":{\"b\":{\"d\":2}}}");
}

TEST(test_a_whole_value_is_not_changed_by_a_part_of_it) {
    MERGES("{\"a\":[7,8]}", "{\"a\":{\"1\":8}}", "{\"a\":[7,8]}");
    MERGES("{\"a\":{\"b\":1,\"c\":2}}", "{\"a\":{\"c\":2}}", "{\"a\":{\"b\":1,\"c\":2}}");
}

TEST(test_set_appends_to_the_bytes_that_were_there) {
    expect_set("{}", "{\"k\":1,\"l\":[2]}");
    expect_set("{ }", "{ \"k\":1,\"l\":[2]}");
    expect_set("{\"a\" : 0.10}", "{\"a\" : 0.10,\"k\":1,\"l\":[2]}");
}

TEST(test_set_replaces_every_spelling_of_a_key_at_the_top_alone) {
    expect_set("{\"k\":0,\"a\":\"k\",\"k\":{}}", "{\"a\":\"k\",\"k\":1,\"l\":[2]}");
    expect_set("{\"\\u006C\":0}", "{\"k\":1,\"l\":[2]}");
    expect_set("{\"a\":{\"k\":0}}", "{\"a\":{\"k\":0},\"k\":1,\"l\":[2]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_key_comes_once_with_its_own_text),
        cmocka_unit_test(test_parts_of_an_object_are_joined),
        cmocka_unit_test(test_a_whole_value_is_not_changed_by_a_part_of_it),
        cmocka_unit_test(test_set_appends_to_the_bytes_that_were_there),
        cmocka_unit_test(test_set_replaces_every_spelling_of_a_key_at_the_top_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
