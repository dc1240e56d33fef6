#include "libcommon/base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* One more than the worth of each digit, and 0 for what is no digit. */
static const uint8_t worths[256] = {
    ['+'] = 63, 0,  0,  0,  64, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 0,  0,  0,  0,  0,
    0,          0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16, 17, 18,
    19,         20, 21, 22, 23, 24, 25, 26, 0,  0,  0,  0,  0,  0,  27, 28, 29, 30, 31, 32,
    33,         34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52};

void base64_write(struct buffer *out, struct text bytes) {
    const uint8_t *from = (const uint8_t *)bytes.data;
    char *to = buffer_reserve(out, (bytes.length + 2) / 3 * 4);
    for (size_t i = 0; i < bytes.length; i += 3) {
        const size_t left = bytes.length - i;
        const uint32_t bits = (uint32_t)from[i] << 16 |
                              (left > 1 ? (uint32_t)from[i + 1] << 8 : 0) |
                              (left > 2 ? from[i + 2] : 0);
        *to++ = digits[bits >> 18];
        *to++ = digits[bits >> 12 & 63];
        *to++ = left > 1 ? digits[bits >> 6 & 63] : '=';
        *to++ = left > 2 ? digits[bits & 63] : '=';
    }
    out->length = (size_t)(to - out->data);
}

/* Four digits make three bytes. What is no digit sets the bits above those. */
static uint32_t read_four(const char *digit) {
    return (worths[(uint8_t)digit[0]] - 1U) << 18 | (worths[(uint8_t)digit[1]] - 1U) << 12 |
           (worths[(uint8_t)digit[2]] - 1U) << 6 | (worths[(uint8_t)digit[3]] - 1U);
}

bool base64_read(struct buffer *out, struct text base64) {
    if (base64.length % 4 != 0 || base64.length == 0)
        return base64.length == 0;
    const char *end = text_end(base64) - 4;
    const size_t padding = end[3] != '=' ? 0 : end[2] != '=' ? 1 : 2;
    char last[] = "AAAA", *to = buffer_reserve(out, base64.length);
    memcpy(last, end, 4 - padding);
    for (const char *at = base64.data; at <= end; at += 4) {
        const uint32_t bits = read_four(at < end ? at : last);
        if (bits >> 24)
            return false;
        *to++ = (char)(bits >> 16);
        *to++ = (char)(bits >> 8);
        *to++ = (char)bits;
    }
    out->length = (size_t)(to - out->data) - padding;
    return true;
}
