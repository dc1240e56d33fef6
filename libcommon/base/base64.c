#include "libcommon/base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* One more than the worth of each digit from "+" to "z", and 0 for what is no digit. */
static const uint8_t worths[] = {63, 0,  0,  0,  64, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 0,
                                 0,  0,  0,  0,  0,  0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
                                 0,  0,  0,  0,  0,  0,  27, 28, 29, 30, 31, 32, 33, 34, 35, 36,
                                 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52};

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

bool base64_read(struct buffer *out, struct text base64) {
    if (base64.length % 4 != 0)
        return false;
    for (size_t i = 0; i < 2 && base64.length > 0 && text_end(base64)[-1] == '='; i++)
        base64.length--;
    char *to = buffer_reserve(out, base64.length);
    uint32_t bits = 0, count = 0;
    for (size_t i = 0; i < base64.length; i++) {
        const uint8_t place = (uint8_t)(base64.data[i] - '+');
        if (place >= sizeof worths || worths[place] == 0)
            return false;
        bits = bits << 6 | (worths[place] - 1U);
        if ((count += 6) >= 8)
            *to++ = (char)(bits >> (count -= 8));
    }
    out->length = (size_t)(to - out->data);
    return true;
}
