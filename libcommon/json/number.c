#include "libcommon/json/number.h"

#include <assert.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/json/decimal.h"

enum { DIGITS_THAT_ALWAYS_FIT = 19, LONGEST_INTEGER = 20 };

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define NOT_A_DIGIT EACH_BYTE(0x10)

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static struct value parse_real(struct text numeral) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    char usual[64];
    char *string = numeral.length < sizeof usual ? usual : xmalloc(numeral.length + 1);
    *(char *)mempcpy(string, numeral.data, numeral.length) = '\0';
    const double real = strtod_l(string, NULL, c_locale);
    if (string != usual)
        free(string);
    return (struct value){.real = real, .kind = VALUE_DOUBLE};
}

static struct value parse_long_integer(struct text numeral) {
    const bool negative = numeral.data[0] == '-';
    int128_t magnitude = 0;
    for (size_t i = negative; i < numeral.length; i++) {
        magnitude = 10 * magnitude + (numeral.data[i] - '0');
        if (magnitude > UINT64_MAX)
            return parse_real(numeral);
    }
    return number_of_wide(negative ? -magnitude : magnitude);
}

static const char *add_digits(const char *at, const char *end, uint64_t *digits) {
    for (; at < end && is_digit(*at); at++)
        *digits = 10 * *digits + (uint64_t)(*at - '0');
    return at;
}

/* Both operands are exact, so the one rounding of the division is the right one. */
static struct value with_fraction(double digits, size_t places) {
    static const double powers_of_ten[DIGITS_THAT_ALWAYS_FIT] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
        1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    assert(places < COUNT_OF(powers_of_ten));
    return (struct value){.real = digits / powers_of_ten[places], .kind = VALUE_DOUBLE};
}

static __attribute__((noinline)) struct value parse_any(struct text numeral) {
    const bool negative = numeral.data[0] == '-';
    const char *start = numeral.data + negative, *end = text_end(numeral);
    uint64_t digits = 0;
    const char *point = add_digits(start, end, &digits);
    if (point == end) {
        if (end - start >= DIGITS_THAT_ALWAYS_FIT)
            return parse_long_integer(numeral);
        return value_of_int(negative ? -(int64_t)digits : (int64_t)digits);
    }
    if (*point != '.' || end - start > DIGITS_THAT_ALWAYS_FIT ||
        add_digits(point + 1, end, &digits) != end || digits >> DBL_MANT_DIG)
        return parse_real(numeral);
    return with_fraction(negative ? -(double)digits : (double)digits, (size_t)(end - point - 1));
}

/* From one to eight bytes, as a word of digit values that ends with the last of them. Whatever else
 * a numeral can hold has the bit NOT_A_DIGIT. */
static inline uint64_t load_digits(const char *at, size_t count) {
    uint32_t first, last;
    uint64_t word;
    if (count >= sizeof first) {
        memcpy(&first, at, sizeof first);
        memcpy(&last, at + count - sizeof last, sizeof last);
        word = first | (uint64_t)last << 8 * (count - sizeof last);
    } else {
        word = (uint64_t)at[0] | (uint64_t)at[count / 2] << 8 * (count / 2) |
               (uint64_t)at[count - 1] << 8 * (count - 1);
    }
    return (word ^ EACH_BYTE('0')) << 8 * (8 - count);
}

/* Adds up neighbours, three times over. */
static inline int64_t value_of_digits(uint64_t word) {
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (uint32_t)(word * 10000 + (word >> 32));
}

static inline struct value parse_short(struct text numeral) {
    const uint64_t word = load_digits(numeral.data, numeral.length), others = word & NOT_A_DIGIT;
    if (!others)
        return value_of_int(value_of_digits(word));
    const uint32_t place = (uint32_t)__builtin_ctzll(others) / 8;
    if ((others & (others - 1)) || (uint8_t)(word >> 8 * place) != ('.' ^ '0'))
        return parse_any(numeral);
    const uint64_t before = (UINT64_C(1) << 8 * place) - 1;
    return with_fraction((double)value_of_digits((word & before) << 8 | (word & ~before << 8)),
                         7 - place);
}

/* A loop over the digits would mispredict its end, so the usual kinds are read a word at a time. */
struct value number_parse(struct text numeral) {
    if (numeral.length <= 8)
        return parse_short(numeral);
    if (numeral.length > 16)
        return parse_any(numeral);
    const uint64_t high = load_digits(numeral.data, numeral.length - 8);
    const uint64_t low = load_digits(text_end(numeral) - 8, 8);
    if ((high | low) & NOT_A_DIGIT)
        return parse_any(numeral);
    return value_of_int(value_of_digits(high) * 100000000 + value_of_digits(low));
}

struct value number_of_wide(int128_t integer) {
    if (integer < INT64_MIN || integer > UINT64_MAX)
        return number_of_double((double)integer);
    if (integer > INT64_MAX)
        return (struct value){.natural = (uint64_t)integer, .kind = VALUE_UINT};
    return value_of_int((int64_t)integer);
}

struct value number_of_double(double real) {
    return isfinite(real) ? (struct value){.real = real, .kind = VALUE_DOUBLE} : NULL_VALUE;
}

struct value number_of_exact(long double exact) {
    if (exact >= INT64_MIN && exact <= UINT64_MAX && exact == rintl(exact))
        return number_of_wide((int128_t)exact);
    return isnan(exact) ? NULL_VALUE : (struct value){.real = (double)exact, .kind = VALUE_DOUBLE};
}

static void write_integer(struct buffer *out, int128_t integer) {
    char digits[LONGEST_INTEGER + 1];
    char *const end = digits + sizeof digits;
    char *first = decimal_digits((uint64_t)(integer < 0 ? -integer : integer), end);
    if (integer < 0)
        *--first = '-';
    buffer_append_text(out, text_between(first, end));
}

static void write_real(struct buffer *out, double real) {
    if (!isfinite(real)) {
        buffer_append_text(out, TEXT("null"));
        return;
    }
    /* From 1e16 on, plain digits would read back as an exact integer, and not always this one. */
    static const struct decimal_style json = {.least_plain = -6, .most_plain = 15, .mark = 'e'};
    decimal_write(out, real == 0 ? 0 : real, &json);
}

void number_write(struct buffer *out, struct value number) {
    if (number_is_integer(number))
        write_integer(out, number_wide(number));
    else
        write_real(out, number.real);
}
