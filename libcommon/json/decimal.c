#include "libcommon/json/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "libcommon/json/number.h"

/* digits x 10^exponent */
struct decimal {
    uint64_t digits;
    int32_t exponent;
};

static uint128_t power_of_five(int32_t exponent) {
    uint128_t power = 1;
    for (uint128_t square = 5; exponent; exponent /= 2, square *= square)
        if (exponent % 2)
            power *= square;
    return power;
}

/* Scales the interval of reals that round to this double until it holds whole numbers, then drops
 * digits for as long as it still does. From 1e-10 to 1e15 that fits 128 bits and is exact. */
static struct decimal shortest_exactly(double real) {
    int binary_exponent;
    const uint64_t mantissa = (uint64_t)(frexp(real, &binary_exponent) * 0x1p53);
    const int32_t scale = DBL_DECIMAL_DIG - (int32_t)floor((binary_exponent - 1) * M_LN2 / M_LN10);
    const int32_t shift = DBL_MANT_DIG + 2 - binary_exponent - scale;
    const uint128_t quarter_step = power_of_five(scale);
    const uint128_t middle = 4 * quarter_step * mantissa;
    const bool finer_below = mantissa == UINT64_C(1) << (DBL_MANT_DIG - 1);
    uint64_t below = (uint64_t)((middle - (finer_below ? 1 : 2) * quarter_step) >> shift);
    uint64_t highest = (uint64_t)((middle + 2 * quarter_step - 1) >> shift);

    struct decimal result = {.exponent = -scale};
    uint64_t unit = 1;
    for (; highest / 10 > below / 10; highest /= 10, below /= 10, unit *= 10)
        result.exponent++;
    uint64_t nearest = ((uint64_t)(middle >> shift) + unit / 2) / unit;
    if (middle == (uint128_t)(nearest * unit - unit / 2) << shift)
        nearest -= nearest % 2; /* A tie goes to the even digit, as in printf(). */
    result.digits = nearest <= below ? below + 1 : nearest > highest ? highest : nearest;
    return result;
}

/* Only digits and the exponent pass through the C library, so its decimal point does not matter. */
static struct decimal round_to_digits(double real, int precision) {
    char text[48];
    snprintf(text, sizeof text, "%.*e", precision - 1, real);
    struct decimal result = {0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (is_digit(*at))
            result.digits = 10 * result.digits + (uint64_t)(*at - '0');
    result.exponent = (int32_t)strtol(at + 1, NULL, 10) - (precision - 1);
    return result;
}

static bool reads_back(struct decimal decimal, double real) {
    char text[48];
    snprintf(text, sizeof text, "%llue%d", (unsigned long long)decimal.digits, decimal.exponent);
    return strtod(text, NULL) == real;
}

/* Twice as much rounds to a power of two from above as from below, so there the next decimal up
 * may read back when the nearest does not. */
static struct decimal shortest_by_trial(double real) {
    int binary_exponent;
    const bool finer_below = frexp(real, &binary_exponent) == 0.5;
    for (int precision = real < DBL_MIN ? 1 : DBL_DIG;; precision++) {
        struct decimal result = round_to_digits(real, precision);
        if (precision == DBL_DECIMAL_DIG || reads_back(result, real))
            return result;
        result.digits++;
        if (finer_below && reads_back(result, real))
            return result;
    }
}

static struct decimal without_trailing_zeros(struct decimal decimal) {
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    return decimal;
}

static struct decimal shortest(double magnitude) {
    if (magnitude == 0)
        return (struct decimal){0};
    const bool usual = magnitude >= 1e-10 && magnitude < 1e15;
    return usual ? shortest_exactly(magnitude)
                 : without_trailing_zeros(shortest_by_trial(magnitude));
}

static void write_zeros(struct buffer *out, size_t count) {
    memset(buffer_reserve(out, count), '0', count);
    out->length += count;
}

/* Writes the digits with `whole` places before the point. */
static void write_plain(struct buffer *out, struct text digits, int32_t whole, bool always_point) {
    if (whole <= 0) {
        buffer_append_text(out, TEXT("0."));
        write_zeros(out, (size_t)-whole);
        buffer_append_text(out, digits);
    } else if ((size_t)whole < digits.length) {
        buffer_append(out, digits.data, (size_t)whole);
        buffer_append_byte(out, '.');
        buffer_append_text(out, text_from(digits, (size_t)whole));
    } else {
        buffer_append_text(out, digits);
        write_zeros(out, (size_t)whole - digits.length);
        if (always_point)
            buffer_append_text(out, TEXT(".0"));
    }
}

void decimal_write(struct buffer *out, double finite, const struct decimal_style *style) {
    const struct decimal decimal = shortest(fabs(finite));
    char room[24];
    char *const end = room + sizeof room;
    const struct text digits = text_between(decimal_digits(decimal.digits, end), end);
    const int32_t power = decimal.exponent + (int32_t)digits.length - 1;
    const bool plain = power >= style->least_plain && power <= style->most_plain;
    if (signbit(finite))
        buffer_append_byte(out, '-');
    write_plain(out, digits, plain ? power + 1 : 1, style->always_point);
    if (!plain)
        buffer_printf(out, "%c%d", style->mark, power);
}
