/* What can be told of a stride without knowing where its strings are: whether it is UTF-8, whether
 * its escapes are sound, and which quotes they leave. Both fast paths start here. */
#ifndef LIBCOMMON_EVENT_CHARACTERS_H
#define LIBCOMMON_EVENT_CHARACTERS_H

#include "libcommon/vector/bits.h"

#ifdef VECTOR_NAME

enum { ESCAPE_REACH = 9 }; /* From a backslash to the furthest byte on which it has a say. */

struct utf8_carries {
    bits high, second, third, fourth, narrow, upper, planes_lead;
};

struct unicode_carries {
    bits present, first, second, last_two, from_d000, high, pair;
};

struct escape_carries {
    bits present, backslash, even, odd;
    struct unicode_carries unicode;
};

struct character_carries {
    struct utf8_carries utf8;
    struct escape_carries escapes;
};

struct characters {
    bits quote; /* Those that are not escaped. */
    bits backslash, control;
    bits suspect;
};

/* Unicode's table of well-formed byte sequences, as logic. */
VECTOR_INLINE bits utf8_faults(const struct planes *p, struct utf8_carries *carry) {
    const bits *bit = p->bit;
    const bits continuation = bit[7] & ~bit[6], lead = bit[7] & bit[6];
    const bits lead_of_3 = lead & bit[5], lead_of_4 = lead_of_3 & bit[4];
    bits expected = advance(lead_of_4, &carry->fourth);
    expected = advance(expected | lead_of_3, &carry->third);
    expected = advance(expected | lead, &carry->second);

    const bits overlong_lead = high_half_is(p, 0xC0) & ~(bit[3] | bit[2] | bit[1]);
    const bits past_f4 = lead_of_4 & (bit[3] | (bit[2] & (bit[1] | bit[0])));

    /* Four leads allow only the upper, or only the lower, part of the second byte's range. */
    const bits wants_upper = byte_is(p, 0xE0) | byte_is(p, 0xF0);
    const bits narrow = advance(wants_upper | byte_is(p, 0xED) | byte_is(p, 0xF4), &carry->narrow);
    const bits is_upper = bit[5] | (bit[4] & advance(lead_of_4, &carry->planes_lead));
    const bits out_of_range = narrow & (is_upper ^ advance(wants_upper, &carry->upper));
    return (expected ^ continuation) | overlong_lead | past_f4 | out_of_range;
}

/* The bytes, other than backslashes, that follow an odd number of those: such a run ends on the
 * other parity. */
VECTOR_INLINE bits escaped_bytes(bits backslash, struct escape_carries *carry) {
    const uint64_t even = UINT64_C(0x5555555555555555);
    const bits starts = backslash & ~advance(backslash, &carry->backslash);
    return (after_runs(starts & even, backslash, &carry->even) & ~even) |
           (after_runs(starts & ~even, backslash, &carry->odd) & even);
}

VECTOR_INLINE bits decimal_digits(const struct planes *p) {
    return high_half_is(p, '0') & ~(p->bit[3] & (p->bit[2] | p->bit[1]));
}

VECTOR_INLINE bits hex_letters(const struct planes *p) {
    const bits *bit = p->bit;
    const bits one_to_six = ~bit[3] & ((bit[2] ^ bit[1]) | (bit[1] ^ bit[0]));
    return (high_half_is(p, 'a') | high_half_is(p, 'A')) & one_to_six;
}

/* Takes the u of each \u. The second digit tells a high surrogate, D8 to DB, from a low one. */
VECTOR_INLINE bits unicode_faults(const struct planes *p, bits u, struct unicode_carries *carry) {
    const bits *bit = p->bit;
    const bits digit = decimal_digits(p), letter = hex_letters(p);
    const bits first = advance(u, &carry->first),
               first_two = first | advance(first, &carry->second);
    const bits all_four = first_two | advance_by(first_two, 2, &carry->last_two);

    const bits after_d = advance(first & letter & low_half_is(p, 'd'), &carry->from_d000);
    const bits low = after_d & letter & (bit[2] | (bit[1] & bit[0]));
    const bits high = after_d & (letter | bit[3]) & ~low;
    const bits after_high = advance_by(high, 3, &carry->high);
    const bits low_due = advance_by(after_high, 3, &carry->pair);
    return (all_four & ~(digit | letter)) | (after_high & ~byte_is(p, '\\')) | (low ^ low_due);
}

VECTOR_INLINE bits escape_faults(const struct planes *p, bits escaped,
                                 struct unicode_carries *carry) {
    const bits u = escaped & byte_is(p, 'u');
    const bits stands_alone = byte_is(p, '"') | byte_is(p, '/') | byte_is(p, 'b') |
                              byte_is(p, 'f') | byte_is(p, 'n') | byte_is(p, 'r') | byte_is(p, 't');
    bits faults = escaped & ~(stands_alone | u);
    if (any(u | carry->present))
        faults |= unicode_faults(p, u, carry);
    carry->present = u >> (64 - ESCAPE_REACH);
    return faults;
}

VECTOR_INLINE struct characters characters_of(const struct planes *p,
                                              struct character_carries *carry) {
    struct characters found = {
        byte_is(p, '"'), byte_is(p, '\\'), ~(p->bit[7] | p->bit[6] | p->bit[5]), {0}};
    if (any(p->bit[7] | carry->utf8.high))
        found.suspect |= utf8_faults(p, &carry->utf8);
    carry->utf8.high = p->bit[7] >> 61;
    if (any(found.backslash | carry->escapes.present)) {
        const bits escaped = escaped_bytes(found.backslash, &carry->escapes);
        found.suspect |=
            escape_faults(p, escaped, &carry->escapes.unicode) | full_lanes(found.backslash);
        found.quote &= ~escaped;
    }
    carry->escapes.present = found.backslash >> (64 - ESCAPE_REACH);
    return found;
}

#endif
#endif
