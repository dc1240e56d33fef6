#include "libcommon/format/cell.h"

#include <math.h>

#include "libcommon/base/utf8.h"
#include "libcommon/event/parser.h"
#include "libcommon/json/number.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

/* From the first digit that is not 0 to the last. */
static size_t significant_digits(struct text numeral) {
    size_t seen = 0, significant = 0;
    for (const char *at = numeral.data; at < text_end(numeral) && (*at | 0x20) != 'e'; at++) {
        seen += is_digit(*at) && (seen > 0 || *at != '0');
        significant = is_digit(*at) && *at != '0' ? seen : significant;
    }
    return significant;
}

bool cell_is_number(struct text cell) {
    if (cell.length == 0 || (!is_digit(*cell.data) && *cell.data != '-') ||
        parser_skip_atom(cell.data, text_end(cell)) != text_end(cell))
        return false;
    bool has_point = false, has_exponent = false;
    for (size_t i = 0; i < cell.length; i++) {
        has_point |= cell.data[i] == '.';
        has_exponent |= (cell.data[i] | 0x20) == 'e';
        if ((cell.data[i] | 0x20) == 'e' && !has_point && is_digit(cell.data[i + 1]))
            return false; /* 12E3 is a code or a hash; programs write 1.2E4 or 12e+3. */
    }
    if (cell.length <= DBL_DECIMAL_DIG && !has_exponent)
        return true;
    const struct value number = number_parse(cell);
    if (!has_point && !has_exponent)
        return number_is_integer(number);
    const size_t digits = significant_digits(cell);
    return digits <= DBL_DECIMAL_DIG && (digits == 0 || isnormal(number_real(number)));
}

/* For the JSON and the quotations that cells often hold. Returns false at anything rarer. */
static bool write_printable_ascii(struct buffer *out, struct text cell) {
    char *to = buffer_reserve(out, 2 * cell.length + 2);
    *to++ = '"';
    for (const char *at = cell.data, *end = text_end(cell); at < end; at++) {
        const char c = *at;
        if ((uint8_t)c < ' ' || (uint8_t)c > '~')
            return false;
        *to = '\\';
        to += c == '"' || c == '\\';
        *to++ = c;
    }
    *to++ = '"';
    out->length = (size_t)(to - out->data);
    return true;
}

bool cell_write_string(struct buffer *out, struct text cell) {
    if (json_skip_plain(cell.data, text_end(cell) + 7) >= text_end(cell)) {
        char *to = buffer_reserve(out, cell.length + 2);
        *to = '"';
        *(char *)mempcpy(to + 1, cell.data, cell.length) = '"';
        out->length += cell.length + 2;
        return true;
    }
    if (write_printable_ascii(out, cell))
        return true;
    if (utf8_find_invalid(cell))
        return false;
    string_write(out, cell);
    return true;
}

bool cell_write(struct buffer *out, struct text cell) {
    if (!cell_is_number(cell))
        return cell_write_string(out, cell);
    buffer_append_text(out, cell);
    return true;
}
