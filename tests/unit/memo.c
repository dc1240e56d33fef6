/* If the memo kept nothing, or never rested, queries would be right but slow. */
#include "mql/code/memo.h"
#include "tests/support/expect.h"

/* Asks after `count` texts that cycle through `kinds`. Returns how many were known. */
static uint32_t ask(struct memo *memo, uint32_t count, uint32_t kinds) {
    uint32_t known = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t kind = i % kinds;
        struct verdicts *verdicts =
            memo_about(memo, (struct text){(const char *)&kind, sizeof kind}, 1);
        assert_true(memo->texts.count <= MEMO_TEXTS);
        if (verdicts && verdicts->known && ++known)
            assert_int_equal(verdicts->matched, kind);
        else if (verdicts)
            *verdicts = (struct verdicts){1, kind};
    }
    return known;
}

TEST(test_texts_that_recur_are_known) {
    struct memo memo = memo_new();
    assert_int_equal(ask(&memo, 10 * MEMO_TEXTS, MEMO_TEXTS), 9 * MEMO_TEXTS);
    memo_free(&memo);
}

TEST(test_it_rests_when_none_recur_and_then_tries_again) {
    struct memo memo = memo_new();
    assert_int_equal(ask(&memo, 2 * MEMO_TEXTS, UINT32_MAX), 0);
    assert_int_equal(ask(&memo, 1000, 1), 0);
    assert_in_range(ask(&memo, 200000, 1), 50000, 100000);
    memo_free(&memo);
}

TEST(test_a_text_has_not_recurred_because_several_regexes_ask_after_it) {
    struct memo memo = memo_new();
    for (uint64_t i = 0; i <= MEMO_TEXTS; i++) {
        for (uint64_t bit = 1; bit <= 0x80; bit *= 2) {
            struct verdicts *verdicts =
                memo_about(&memo, (struct text){(const char *)&i, sizeof i}, bit);
            if (verdicts)
                verdicts->known |= bit;
        }
    }
    assert_int_equal(ask(&memo, 1000, 1), 0);
    memo_free(&memo);
}

TEST(test_a_long_text_is_not_kept) {
    static const char text[LONGEST_MEMO_TEXT + 1];
    struct memo memo = memo_new();
    assert_null(memo_about(&memo, (struct text){text, sizeof text}, 1));
    assert_non_null(memo_about(&memo, (struct text){text, LONGEST_MEMO_TEXT}, 1));
    memo_free(&memo);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_texts_that_recur_are_known),
        cmocka_unit_test(test_it_rests_when_none_recur_and_then_tries_again),
        cmocka_unit_test(test_a_text_has_not_recurred_because_several_regexes_ask_after_it),
        cmocka_unit_test(test_a_long_text_is_not_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
