#include "libcommon/base/table.h"

#include "tests/unit/unit.h"

TEST(test_keys_are_any_bytes_and_are_copied) {
    const struct text keys[] = {TEXT(""), TEXT("\0"), TEXT("a"), TEXT("a\0"), TEXT("a\0b")};
    struct table table = table_new(0);
    void *records[COUNT_OF(keys)];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char passing[4];
        memcpy(passing, keys[i].data, keys[i].length);
        assert_null(table_find(&table, keys[i]));
        records[i] = table_insert(&table, (struct text){passing, keys[i].length});
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        assert_ptr_equal(table_find(&table, keys[i]), records[i]);
        assert_text(table_key(&table, records[i]), keys[i]);
    }
    table_free(&table);
}

TEST(test_a_freed_table_is_empty_and_gives_zeroed_aligned_records) {
    struct table table = table_new(3);
    for (int round = 0; round < 2; round++) {
        assert_null(table_first(&table));
        assert_null(table_find(&table, TEXT("key")));
        char *record = table_insert(&table, TEXT("key"));
        assert_int_equal((uintptr_t)record % _Alignof(max_align_t), 0);
        assert_memory_equal(record, "\0\0\0", 3);
        memset(record, 'x', 3);
        assert_text(table_key(&table, record), TEXT("key"));
        table_free(&table);
    }
}

TEST(test_random_changes_agree_with_a_list) {
    enum { KEYS = 200 };
    void *by_key[KEYS] = {0}, *order[KEYS] = {0};
    size_t count = 0;
    struct table table = table_new(sizeof(int64_t));
    struct random random = {1};
    for (int step = 0; step < 5000; step++) {
        const uint32_t id = random_below(&random, KEYS);
        const struct text key = {(const char *)&id, sizeof id};
        assert_ptr_equal(table_find(&table, key), by_key[id]);
        size_t kept = 0;
        for (size_t i = 0; i < count; i++)
            if (order[i] != by_key[id])
                order[kept++] = order[i];
        if (!by_key[id]) {
            by_key[id] = table_insert(&table, key);
        } else if (random_below(&random, 2)) {
            table_move_to_end(&table, by_key[id]);
        } else {
            table_remove(&table, by_key[id]);
            by_key[id] = NULL;
        }
        order[kept] = by_key[id];
        count = kept + (by_key[id] != NULL);

        assert_int_equal(table.count, count);
        void *record = table_first(&table);
        for (size_t i = 0; i < count; i++, record = table_next(record))
            assert_ptr_equal(record, order[i]);
        assert_null(record);
    }
    table_free(&table);
}

TEST(test_one_of_many_has_at_most_four_buckets_for_a_record) {
    struct table table = table_new(0);
    table.is_one_of_many = true;
    for (int round = 0; round < 2; round++) {
        for (uint32_t key = 0; key < 2000; key++) {
            table_insert(&table, (struct text){(const char *)&key, sizeof key});
            assert_in_range(table.bucket_count, table.count, 4 * table.count);
        }
        table_free(&table);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_keys_are_any_bytes_and_are_copied),
        cmocka_unit_test(test_a_freed_table_is_empty_and_gives_zeroed_aligned_records),
        cmocka_unit_test(test_random_changes_agree_with_a_list),
        cmocka_unit_test(test_one_of_many_has_at_most_four_buckets_for_a_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
