#include "tests/support/expect.h"

#include <stdlib.h>

void show_text(const char *label, struct text text) {
    enum { MOST_SHOWN = 600 };
    struct buffer shown = {0};
    for (size_t i = 0; i < text.length && i < MOST_SHOWN; i++) {
        const uint8_t byte = (uint8_t)text.data[i];
        buffer_printf(&shown, byte >= ' ' && byte <= '~' ? "%c" : "<%02X>", byte);
    }
    print_error("%s (%zu bytes): %.*s\n", label, text.length, TEXT_FORMAT(buffer_text(&shown)));
    buffer_free(&shown);
}

void expect_text(struct text actual, struct text expected, const char *file, int line) {
    if (text_equals(actual, expected))
        return;
    show_text("expected", expected);
    show_text("found", actual);
    _fail(file, line);
}

struct random seeded_random(void) {
    const char *seed = getenv("MANTIS_TEST_SEED");
    return (struct random){random_mix(seed ? strtoull(seed, NULL, 10) : 1)};
}

void append_repeated(struct buffer *out, const char *piece, size_t count) {
    const struct text text = text_of(piece);
    while (count-- > 0)
        buffer_append_text(out, text);
}
