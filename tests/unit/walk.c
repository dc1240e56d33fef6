#include "libcommon/json/walk.h"

#include "libcommon/json/string.h"
#include "tests/unit/documents.h"

TEST(test_members_come_as_written_and_the_last_duplicate_wins) {
    const struct value object = json("{ \"a\" : 1.0 , \"\\u0061\":[ 2 ] }");
    struct walk walk = walk_start(object);
    struct value key, value;
    assert_true(walk_next(&walk, &key, &value));
    assert_text(value_span(key), TEXT("\"a\""));
    assert_text(value_span(value), TEXT("1.0"));
    assert_true(walk_next(&walk, &key, &value));
    assert_text(value_span(key), TEXT("\"\\u0061\""));
    assert_false(walk_next(&walk, &key, &value));
    assert_false(walk_next(&walk, &key, &value));
    assert_text(value_span(json_member(object, json("\"a\""))), TEXT("[ 2 ]"));
}

TEST(test_what_is_not_there_is_missing) {
    const int64_t outside[] = {2, -3, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_int_equal(json_element(json("[1,2]"), outside[i]).kind, VALUE_MISSING);
    assert_int_equal(json_element(json("{\"a\":1}"), 0).kind, VALUE_MISSING);
    assert_int_equal(json_member(json("[\"a\",1]"), json("\"a\"")).kind, VALUE_MISSING);
    assert_int_equal(json_member(json("{\"b\":{\"a\":1}}"), json("\"a\"")).kind, VALUE_MISSING);
    assert_int_equal(json_count(json("\"[1]\"")), 0);
    assert_int_equal(json_count(value_of_int(1)), 0);
}

TEST(test_plain_text_is_skipped_up_to_any_special_byte_at_any_place) {
    for (int byte = 0; byte < 256; byte++) {
        const bool special = byte < ' ' || byte > 127 || byte == '"' || byte == '\\';
        for (size_t place = 0; place < 16; place++) {
            char text[16];
            memset(text, ' ', sizeof text);
            text[place] = (char)byte;
            assert_ptr_equal(json_skip_plain(text, text + 16), text + (special ? place : 16));
        }
    }
}

static void assert_walks_like(struct value value, json_t *tree, struct arena *arena) {
    assert_means(value, tree);
    const int64_t size = (int64_t)json_array_size(tree);
    if (json_is_array(tree))
        assert_int_equal(json_count(value), size);
    for (int64_t i = 0; i < size; i++) {
        assert_walks_like(json_element(value, i), json_array_get(tree, (size_t)i), arena);
        assert_ptr_equal(json_element(value, i - size).json, json_element(value, i).json);
    }
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at)) {
        const struct value key = string_new(arena, text_of(json_object_iter_key(at)));
        assert_walks_like(json_member(value, key), json_object_iter_value(at), arena);
    }
}

TEST(test_random_documents_walk_as_in_jansson) {
    struct random random = {8};
    struct arena arena = {0};
    for (int i = 0; i < 2000; i++, arena_reset(&arena)) {
        struct value document = random_document(&random);
        json_t *tree = tree_of(document);
        assert_walks_like(document, tree, &arena);
        json_decref(tree);
        value_release(&document);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_members_come_as_written_and_the_last_duplicate_wins),
        cmocka_unit_test(test_what_is_not_there_is_missing),
        cmocka_unit_test(test_plain_text_is_skipped_up_to_any_special_byte_at_any_place),
        cmocka_unit_test(test_random_documents_walk_as_in_jansson),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
