/* The scanner against jansson, on every short text of several kinds. */
#include "tests/support/expect.h"
#include "tests/support/trial.h"

static struct trial *trial_with_fields(void) {
    struct trial *trial = trial_new();
    fields_add(trial->fields, fields_add(trial->fields, WHOLE_EVENT, TEXT("a")), TEXT("a"));
    return trial;
}

struct language {
    const char *before, *after;
    const char *tokens[12]; /* Closed by NULL. */
    size_t longest;
};

/* Counts in a base that has a digit for each token and no zero, which lists every sequence. */
static struct tally try_every_sequence(struct language language) {
    size_t base = 0, count = 1;
    while (language.tokens[base])
        base++;
    for (size_t length = 0; length < language.longest; length++)
        count = count * base + 1;
    struct trial *trial = trial_with_fields();
    for (size_t number = 0; number < count; number++) {
        buffer_append_text(&trial->lines, text_of(language.before));
        for (size_t rest = number; rest > 0; rest = (rest - 1) / base)
            buffer_append_text(&trial->lines, text_of(language.tokens[(rest - 1) % base]));
        trial_add(trial, "%s\n", language.after);
    }
    return trial_finish(trial);
}

TEST(test_every_short_line) {
    const struct language lines = {"", "", {"{", "}", "[", "]", ":", ",", "\"a\"", "1", " "}, 4};
    assert_int_equal(try_every_sequence(lines).events, 10); /* {} with up to two spaces. */
}

TEST(test_every_short_value) {
    const struct language values = {"{\"a\":", "}", {"{", "}", "[", "]", ":", ",", "\"a\""}, 5};
    assert_int_equal(try_every_sequence(values).events, 10);
}

TEST(test_every_short_number) {
    const struct language numbers = {"{\"a\":", "}", {"0", "1", "-", "+", ".", "e"}, 5};
    assert_true(try_every_sequence(numbers).events > 100);
}

TEST(test_every_short_string) {
    const struct language strings = {
        "{\"a\":\"", "\"}", {"\\", "\"", "n", "x", "\\u0041", "\\ud800", "\\udc00"}, 4};
    assert_true(try_every_sequence(strings).events > 100);
}

/* The sound line comes first and keeps coming back, so that its shape is known. */
static struct tally try_every_byte_at_every_place(struct text sound) {
    struct trial *trial = trial_with_fields();
    for (size_t place = 0; place < sound.length - 1; place++) {
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            if (byte % 16 == 0)
                buffer_append_text(&trial->lines, sound);
            buffer_append_text(&trial->lines, sound);
            trial->lines.data[trial->lines.length - sound.length + place] = (char)byte;
        }
    }
    return trial_finish(trial);
}

TEST(test_every_byte_at_every_place_of_a_line) {
    const struct tally tally = try_every_byte_at_every_place(
        TEXT("{\"a\":{\"a\":-10.5e1},\"b\":[true, 20],\"c\":\"x\\n\\u00e9\"}\n"));
    assert_true(tally.events > 1000 && tally.bad > 10000);
}

TEST(test_every_byte_at_every_place_of_a_surrogate_pair) {
    const struct tally tally = try_every_byte_at_every_place(TEXT("{\"a\":\"\\ud83d\\uDE00\"}\n"));
    assert_true(tally.events > 100 && tally.bad > 1000);
}

TEST(test_every_start_of_a_character) {
    struct trial *trial = trial_with_fields();
    trial_add(trial, "{\"a\":\"\"}\n"); /* For its shape. */
    for (int lead = 0xC0; lead <= 0xFF; lead++) {
        const int more = (lead >= 0xE0) + (lead >= 0xF0);
        for (int second = 0x7F; second <= 0xC0; second++)
            trial_add(trial, "{\"a\":\"%c%c%.*s\"}\n", lead, second, more, "\x80\x80");
    }
    const size_t of_two = 0x800 - 0x80, of_three = (0x10000 - 0x800 - 0x800) >> 6;
    assert_int_equal(trial_finish(trial).events, 1 + of_two + of_three + (0x100000 >> 12));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_short_line),
        cmocka_unit_test(test_every_short_value),
        cmocka_unit_test(test_every_short_number),
        cmocka_unit_test(test_every_short_string),
        cmocka_unit_test(test_every_byte_at_every_place_of_a_line),
        cmocka_unit_test(test_every_byte_at_every_place_of_a_surrogate_pair),
        cmocka_unit_test(test_every_start_of_a_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
