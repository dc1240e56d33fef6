/* cmocka, with the headers that it needs first, and what most unit tests want beside it. */
#ifndef TESTS_SUPPORT_EXPECT_H
#define TESTS_SUPPORT_EXPECT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/random.h"
#include "libcommon/json/value.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Like fail_msg(), but compilers and analysers know that it does not return. */
#define FAIL(...) (print_error(__VA_ARGS__), print_error("\n"), fail(), __builtin_trap())

#define assert_text_equal(actual, expected) expect_text(actual, expected, __FILE__, __LINE__)
void expect_text(struct text actual, struct text expected, const char *file, int line);

/* Prints a labelled line of text for a failure, cut short and with odd bytes in hex. */
void show_text(const char *label, struct text text);

/* The same numbers on every run, unless MANTIS_TEST_SEED asks for others. */
struct random seeded_random(void);

#define PICK(random, array) ((array)[random_below(random, COUNT_OF(array))])

static inline bool one_in(struct random *random, uint32_t odds) {
    return random_below(random, odds) == 0;
}

/* The value that a string of valid JSON spells. */
static inline struct value json_of(const char *json) {
    return value_of_json(text_of(json));
}

void append_repeated(struct buffer *out, const char *piece, size_t count);

#endif
