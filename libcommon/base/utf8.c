#include "libcommon/base/utf8.h"

static size_t length_from_lead(uint8_t lead) {
    return lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

size_t utf8_check(const char *at, const char *end) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = (uint8_t)*at;
    const size_t length = length_from_lead(lead);
    if (utf8_is_continuation(*at) || lead > 0xF4 || length > (size_t)(end - at))
        return 0;
    for (size_t i = 1; i < length; i++)
        if (!utf8_is_continuation(at[i]))
            return 0;
    const uint32_t code = utf8_next(&at);
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= smallest[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

const char *utf8_find_invalid(struct text text) {
    const char *end = text_end(text);
    for (const char *at = text.data; at < end;) {
        const bool is_ascii = end - at >= 8 && !(load_word(at) & UINT64_C(0x8080808080808080));
        const size_t length = is_ascii ? 8 : (uint8_t)*at < 0x80 ? 1 : utf8_check(at, end);
        if (length == 0)
            return at;
        at += length;
    }
    return NULL;
}

uint32_t utf8_next(const char **at) {
    const uint8_t *bytes = (const uint8_t *)*at;
    const size_t length = length_from_lead(bytes[0]);
    uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (bytes[i] & 0x3FU);
    *at += length;
    return code;
}

size_t utf8_count(struct text text) {
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += !utf8_is_continuation(text.data[i]);
    return count;
}

size_t utf8_offset(struct text text, size_t characters) {
    for (size_t i = 0; i < text.length; i++)
        if (!utf8_is_continuation(text.data[i]) && characters-- == 0)
            return i;
    return text.length;
}
