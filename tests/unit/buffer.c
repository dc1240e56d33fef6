#include "libcommon/base/buffer.h"

#include <stdio.h>

#include "tests/unit/unit.h"

TEST(test_an_empty_buffer_has_text_and_takes_empty_additions) {
    struct buffer buffer = {0};
    assert_non_null(buffer_text(&buffer).data);
    buffer_append_text(&buffer, TEXT(""));
    buffer_printf(&buffer, "%s", "");
    assert_string_equal(buffer.data, "");
    buffer_free(&buffer);
    assert_text(buffer_text(&buffer), TEXT(""));
}

TEST(test_random_additions_agree_with_an_array) {
    struct random random = {4};
    for (int round = 0; round < 100; round++) {
        char model[4096];
        size_t length = 0;
        struct buffer buffer = {0};
        while (length < sizeof model - 100) {
            const int width = (int)random_below(&random, 60);
            const size_t added = (size_t)snprintf(model + length, 100, "%*zu", width, length);
            if (random_below(&random, 2)) {
                buffer_append(&buffer, model + length, added);
            } else {
                buffer_printf(&buffer, "%*zu", width, length);
                assert_int_equal(buffer.data[buffer.length], '\0');
            }
            length += added;
            model[length] = (char)random_next(&random);
            buffer_append_byte(&buffer, model[length++]);
            assert_true(buffer.length < buffer.capacity);
        }
        assert_text(buffer_text(&buffer), ((struct text){model, length}));
        buffer_free(&buffer);
    }
}

TEST(test_a_reset_gives_back_only_unusual_memory) {
    struct buffer buffer = {0};
    buffer_append_text(&buffer, TEXT("usual"));
    buffer_reset(&buffer);
    assert_true(buffer.length == 0 && buffer.capacity > 0);
    buffer_reserve(&buffer, 16 << 20);
    buffer_reset(&buffer);
    assert_int_equal(buffer.capacity, 0);
}

TEST(test_a_size_that_would_wrap_round_is_out_of_memory) {
    static struct buffer buffer;
    buffer_append_text(&buffer, TEXT("kept"));
    assert_out_of_memory(buffer_reserve(&buffer, SIZE_MAX - 8));
    assert_text(buffer_text(&buffer), TEXT("kept"));
    buffer_free(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_an_empty_buffer_has_text_and_takes_empty_additions),
        cmocka_unit_test(test_random_additions_agree_with_an_array),
        cmocka_unit_test(test_a_reset_gives_back_only_unusual_memory),
        cmocka_unit_test(test_a_size_that_would_wrap_round_is_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
