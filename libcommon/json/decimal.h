/* Writes a double with the fewest digits that read back as the same double. */
#ifndef LIBCOMMON_JSON_DECIMAL_H
#define LIBCOMMON_JSON_DECIMAL_H

#include "libcommon/base/buffer.h"

struct decimal_style {
    int32_t least_plain, most_plain; /* The powers of ten that are written with no exponent. */
    char mark;                       /* What comes before an exponent. */
    bool always_point;               /* 15.0 rather than 15. */
};

void decimal_write(struct buffer *out, double finite, const struct decimal_style *style);

/* Writes the digits so that they finish at `end`, and returns the first. */
static inline char *decimal_digits(uint64_t number, char *end) {
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

#endif
