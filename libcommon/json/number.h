/* Numbers: exact across the int64 and uint64 ranges, doubles beyond, the same in any locale. */
#ifndef LIBCOMMON_JSON_NUMBER_H
#define LIBCOMMON_JSON_NUMBER_H

#include <float.h>

#include "libcommon/json/value.h"

__extension__ typedef __int128 int128_t;
__extension__ typedef unsigned __int128 uint128_t;

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

/* Takes a JSON number, or one with leading zeros. One too large for a double is infinite. */
struct value number_parse(struct text numeral);

/* An integer if it fits 64 bits, else the nearest double. */
struct value number_of_wide(int128_t integer);
struct value number_of_double(double real); /* Null for NaN and infinity, which JSON lacks. */

/* The inverse of number_exact(): an integer if it is one that fits 64 bits, else a double. */
struct value number_of_exact(long double exact);

/* The computed form of a number, and null for any other value. */
static inline struct value number_of(struct value value) {
    if (value.kind == VALUE_NUMERAL)
        return number_parse(value_span(value));
    return value_is_number(value) ? value : NULL_VALUE;
}

/* The functions below take numbers in computed form. */

static inline bool number_is_integer(struct value number) {
    return number.kind == VALUE_INT || number.kind == VALUE_UINT;
}

static inline int128_t number_wide(struct value integer) {
    return integer.kind == VALUE_INT ? (int128_t)integer.integer : (int128_t)integer.natural;
}

static inline double number_real(struct value number) {
    if (number.kind == VALUE_DOUBLE)
        return number.real;
    return number.kind == VALUE_INT ? (double)number.integer : (double)number.natural;
}

static inline long double number_exact(struct value number) {
    if (number.kind == VALUE_DOUBLE)
        return number.real;
    return number.kind == VALUE_INT ? (long double)number.integer : (long double)number.natural;
}

static inline int number_compare(struct value a, struct value b) {
    if (a.kind == VALUE_INT && b.kind == VALUE_INT)
        return (a.integer > b.integer) - (a.integer < b.integer);
    const long double x = number_exact(a), y = number_exact(b);
    return (x > y) - (x < y);
}

/* Appends the shortest JSON that reads back as the same number. */
void number_write(struct buffer *out, struct value number);

#endif
