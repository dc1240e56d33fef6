#include "libcommon/event/skip.h"

#ifdef VECTOR_NAME

/* The first of `stops`, unless a fault comes before it or with it. One of the two is not zero. */
VECTOR_INLINE const char *first_stop(const char *at, uint64_t stops, uint64_t faults) {
    return lowest_bit(stops) < lowest_bit(faults) ? at + lowest_bit(stops) : NULL;
}

/* Unicode's table of well-formed byte sequences. */
VECTOR_INLINE window bad_utf8(const char *at) {
    const window now = window_at(at), last = window_at(at - 1);
    const window expected = in_range(last, 0xC0, 0xFF) | in_range(window_at(at - 2), 0xE0, 0xFF) |
                            in_range(window_at(at - 3), 0xF0, 0xFF);
    const window overlong = in_range(last, 0xC0, 0xC1) | ((last == all(0xE0)) & below(now, 0xA0)) |
                            ((last == all(0xF0)) & below(now, 0x90));
    const window surrogate = (last == all(0xED)) & (now > all(0x9F));
    const window too_large = in_range(last, 0xF5, 0xFF) | ((last == all(0xF4)) & (now > all(0x8F)));
    return (below(now, 0xC0) ^ expected) | overlong | surrogate | too_large;
}

/* Passes any text up to a quote, backslash or control character. */
VECTOR_INLINE const char *skip_utf8(const char *at) {
    for (;; at += WINDOW) {
        const window bytes = window_at(at);
        const uint64_t stops = match_bits(not_plain(bytes) & ~below(bytes, 0));
        const uint64_t faults = match_bits(bad_utf8(at));
        if (stops | faults)
            return first_stop(at, stops, faults);
    }
}

VECTOR_INLINE window lower_case_at(const char *at) {
    return window_at(at) | all('a' - 'A');
}

/* Passes plain text and \u escapes. What an escape asks of the bytes after it is kept as bits, of
 * which those past the window are carried to the next. */
VECTOR_INLINE const char *skip_unicode_escapes(const char *at) {
    const uint64_t within = (UINT64_C(1) << WINDOW) - 1;
    uint64_t hex_due = 0, low_half_due = 0;
    for (;; at += WINDOW, hex_due >>= WINDOW, low_half_due >>= WINDOW) {
        const window bytes = window_at(at), second_digit = lower_case_at(at + 3);
        const window hex = in_range(bytes, '0', '9') | in_range(lower_case_at(at), 'a', 'f');
        const window from_d800 = (lower_case_at(at + 2) == all('d')) & (second_digit > all('7'));
        const uint64_t escapes = match_bits((bytes == all('\\')) & (window_at(at + 1) == all('u')));
        const uint64_t halves = escapes & match_bits(from_d800);
        const uint64_t low_halves = halves & match_bits(second_digit > all('b'));
        hex_due |= escapes << 2 | escapes << 3 | escapes << 4 | escapes << 5;
        low_half_due |= (halves ^ low_halves) << 6;
        const uint64_t faults =
            ((hex_due & ~match_bits(hex)) | (low_half_due ^ low_halves)) & within;
        const uint64_t stops = match_bits(not_plain(bytes)) & ~escapes;
        if (stops | faults)
            return first_stop(at, stops, faults);
    }
}

VECTOR_INLINE const char *skip_escape(const char *at) {
    static const bool stands_alone[256] = {
        ['"'] = 1, ['\\'] = 1, ['/'] = 1, ['b'] = 1, ['f'] = 1, ['n'] = 1, ['r'] = 1, ['t'] = 1};
    if (stands_alone[(uint8_t)at[1]])
        return skip_plain(at + 2);
    return at[1] == 'u' ? skip_unicode_escapes(at) : NULL;
}

VECTOR const char *skip_body(const char *at) {
    while (at && *at != '"') {
        if (*at == '\\')
            at = skip_escape(at);
        else
            at = (uint8_t)*at >= ' ' ? skip_utf8(at) : NULL;
    }
    return at;
}

#endif
