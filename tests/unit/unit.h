/* cmocka, the headers that it needs first, and a few words that keep tests short. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/random.h"
#include "libcommon/json/value.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_text(actual, expected) check_text(actual, expected, __FILE__, __LINE__)

static inline void check_text(struct text actual, struct text expected, const char *file,
                              int line) {
    if (!text_equals(actual, expected)) {
        print_error("expected %.*s, got %.*s\n", TEXT_FORMAT(expected), TEXT_FORMAT(actual));
        _fail(file, line);
    }
}

#define assert_out_of_memory(call)                                                                 \
    do {                                                                                           \
        jmp_buf recovery;                                                                          \
        on_out_of_memory(&recovery);                                                               \
        if (setjmp(recovery) == 0) {                                                               \
            call;                                                                                  \
            on_out_of_memory(NULL);                                                                \
            fail_msg("%s returned", #call);                                                        \
        }                                                                                          \
        on_out_of_memory(NULL);                                                                    \
    } while (0)

static inline struct value json(const char *valid) {
    return value_of_json(text_of(valid));
}

static inline int sign_of(int order) {
    return (order > 0) - (order < 0);
}

#endif
