#include "mantis-source/kafka/when.h"

#include "tests/unit/unit.h"

static const int64_t now = 1700000000000;

static bool means(const char *text, struct when expected) {
    struct when when;
    return when_read(text, now, &when) && when.kind == expected.kind &&
           when.value == expected.value;
}

TEST(test_words_and_offsets) {
    assert_true(means(NULL, (struct when){WHEN_UNSAID, 0}));
    assert_true(means("Earliest", (struct when){WHEN_EARLIEST, 0}));
    assert_true(means("end", (struct when){WHEN_LATEST, 0}));
    assert_true(means("0", (struct when){WHEN_OFFSET, 0}));
    assert_true(means("1700000000", (struct when){WHEN_OFFSET, 1700000000}));
}

TEST(test_times_and_ages) {
    assert_true(means("2023-11-14T22:13:20Z", (struct when){WHEN_TIME, now}));
    assert_true(means("@1700000000", (struct when){WHEN_TIME, now}));
    assert_true(means("15m", (struct when){WHEN_TIME, now - 900000}));
    assert_true(means("-15m", (struct when){WHEN_TIME, now - 900000}));
    assert_true(means("30000d", (struct when){WHEN_TIME, 0}));
}

TEST(test_the_rest_is_refused) {
    static const char *const texts[] = {"",     "-", "@", "-5", "soon", "2023-13-01T00:00:00Z",
                                        "@\xff"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (when_read(texts[i], now, &(struct when){0}))
            fail_msg("took \"%s\"", texts[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_words_and_offsets),
        cmocka_unit_test(test_times_and_ages),
        cmocka_unit_test(test_the_rest_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
