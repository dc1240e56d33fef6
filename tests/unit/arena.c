#include "libcommon/base/arena.h"

#include "tests/unit/unit.h"

static bool is_filled(const uint8_t *bytes, size_t size, uint8_t filler) {
    return size == 0 || (bytes[0] == filler && memcmp(bytes, bytes + 1, size - 1) == 0);
}

TEST(test_allocations_are_zeroed_aligned_and_apart_also_after_a_reset) {
    struct arena arena = {0};
    struct random random = {3};
    for (int round = 0; round < 4; round++, arena_reset(&arena)) {
        uint8_t *blocks[200];
        size_t sizes[COUNT_OF(blocks)];
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            sizes[i] = random_below(&random, 2U << random_below(&random, 21));
            blocks[i] = arena_alloc(&arena, sizes[i]);
            assert_int_equal((uintptr_t)blocks[i] % _Alignof(max_align_t), 0);
            assert_true(is_filled(blocks[i], sizes[i], 0));
            memset(blocks[i], (uint8_t)i, sizes[i]);
            arena_copy(&arena, TEXT("an odd size!"));
        }
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            assert_true(is_filled(blocks[i], sizes[i], (uint8_t)i));
    }
    arena_free(&arena);
}

TEST(test_a_reset_keeps_a_small_chunk_and_not_a_large_one) {
    struct arena arena = {0};
    const void *first = arena_alloc(&arena, 100);
    arena_reset(&arena);
    assert_ptr_equal(arena_alloc(&arena, 100), first);
    arena_alloc(&arena, 4 << 20);
    arena_reset(&arena);
    assert_null(arena.chunks);
}

TEST(test_copied_and_formatted_text_ends_in_a_nul) {
    struct arena arena = {0};
    const struct text copy = arena_copy(&arena, (struct text){"a\0bc", 3});
    assert_int_equal(copy.length, 3);
    assert_memory_equal(copy.data, "a\0b", 4);
    assert_string_equal(arena_printf(&arena, "%s", "").data, "");
    assert_string_equal(arena_printf(&arena, "%s=%d", "n", -1).data, "n=-1");
    assert_int_equal(arena_printf(&arena, "%5000d", 1).length, 5000);
    arena_free(&arena);
}

TEST(test_pushing_keeps_the_elements_and_zeroes_the_new_one) {
    struct arena arena = {0};
    size_t *items = NULL, count = 0;
    for (size_t i = 0; i < 1000; i++) {
        *ARENA_PUSH(&arena, items, count) = SIZE_MAX;
        count--;
        size_t *item = ARENA_PUSH(&arena, items, count);
        assert_int_equal(*item, 0);
        *item = i;
    }
    assert_int_equal(count, 1000);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(items[i], i);
    arena_free(&arena);
}

static char released[4];

static void release(void *name) {
    released[strlen(released)] = *(char *)name;
}

TEST(test_cleanups_run_once_newest_first_while_the_memory_lasts) {
    struct arena arena = {0};
    for (const char *name = "abc"; *name; name++)
        arena_defer(&arena, release, (char *)arena_copy(&arena, text_of(name)).data);
    assert_string_equal(released, "");
    arena_free(&arena);
    arena_free(&arena);
    assert_string_equal(released, "cba");
}

TEST(test_a_size_that_would_wrap_round_is_out_of_memory) {
    static struct arena arena;
    assert_out_of_memory(arena_alloc(&arena, SIZE_MAX - 8));
    void *array = arena_alloc(&arena, 32);
    assert_out_of_memory(arena_alloc(&arena, SIZE_MAX - 8));
    assert_out_of_memory(arena_extend(&arena, array, (size_t)1 << 60, 8));
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_allocations_are_zeroed_aligned_and_apart_also_after_a_reset),
        cmocka_unit_test(test_a_reset_keeps_a_small_chunk_and_not_a_large_one),
        cmocka_unit_test(test_copied_and_formatted_text_ends_in_a_nul),
        cmocka_unit_test(test_pushing_keeps_the_elements_and_zeroes_the_new_one),
        cmocka_unit_test(test_cleanups_run_once_newest_first_while_the_memory_lasts),
        cmocka_unit_test(test_a_size_that_would_wrap_round_is_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
