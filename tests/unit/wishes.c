#include "mantis-sink/sse/wishes.h"

#include "libcommon/time/clock.h"
#include "tests/support/expect.h"

static struct arena arena;

static struct wishes wish(const char *query) {
    struct wishes wishes;
    struct error err;
    if (wishes_read(&wishes, &arena, text_of(query), &err) < 0)
        FAIL("%s: %s", query, err.message);
    return wishes;
}

TEST(test_the_group_and_the_seat_fall_back_on_the_id) {
    assert_string_equal(wish("id=i&groupId=g&clientId=c").client, "c");
    assert_string_equal(wish("id=i&groupId=g&clientId=").client, "g");
    assert_string_equal(wish("id=i").client, "i");
    assert_string_equal(wish("id=i&slotId=s").slot, "s");
    assert_string_equal(wish("id=i").slot, "i");
    assert_null(wish("").client);
}

TEST(test_paces_have_their_units_and_defaults) {
    assert_int_equal(wish("sample=2").latest_every_ms, 2000);
    assert_int_equal(wish("sampleMSec=50&sample=2").latest_every_ms, 50);
    assert_int_equal(wish("samplePerSec=10000").per_second, 10000);
    assert_int_equal(wish("samplePerSec=-1").per_second, NEVER);
    assert_int_equal(wish("enablePings=TRUE").ping_ms, 2000);
    assert_int_equal(wish("heartbeatSec=5").ping_ms, 5000);
    assert_int_equal(wish("enableMetaMessages=true").notice_ms, 1000);
    assert_int_equal(wish("metaMessagesSec=250").notice_ms, 250);
    assert_int_equal(wish("enableMetaMessages=false").notice_ms, 0);
}

TEST(test_the_rest) {
    assert_string_equal(wish("mantis.EnableCompressedBinary=true").delimiter, "$$$");
    assert_null(wish("mantis.CompressionDelimiter=x").delimiter);
    assert_null(wish("targetApp=ANY").target_app);
    assert_string_equal(wish("targetApp=shop").target_app, "shop");
    assert_int_equal(wish("filter=a,,b,").terms.count, 2);
}

TEST(test_a_refusal_names_the_parameter) {
    static const char *const bad[] = {
        "sample=0",           "sample=1.5",     "sampleMSec=49",       "samplePerSec=0",
        "samplePerSec=10001", "heartbeatSec=0", "metaMessagesSec=249", "clientId=%ff"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct wishes wishes;
        struct error err;
        assert_int_equal(wishes_read(&wishes, &arena, text_of(bad[i]), &err), -1);
        assert_memory_equal(err.message, bad[i], strcspn(bad[i], "="));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_group_and_the_seat_fall_back_on_the_id),
        cmocka_unit_test(test_paces_have_their_units_and_defaults),
        cmocka_unit_test(test_the_rest),
        cmocka_unit_test(test_a_refusal_names_the_parameter),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
