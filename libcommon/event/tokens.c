/* The first pass of a survey: all that can be checked without knowing how brackets nest. */
#include "libcommon/event/survey_maps.h"

#include "libcommon/event/parser.h"
#include "libcommon/json/walk.h"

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

struct atom_carries {
    bits atom, sign, whole, zero, point, other;
};

struct carries {
    struct utf8_carries utf8;
    struct escape_carries escapes;
    struct atom_carries atoms;
    bits string, item, separator, value, quote;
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

/* An unclosed quote must not carry into the next line, so its newline is made to close it. */
VECTOR_INLINE bits find_strings(bits quote, bits newline, bits *carry, bits *suspect) {
    const bits before = *carry;
    bits in_string = between_toggles(quote, carry);
    while (__builtin_expect(any(in_string & newline), 0)) {
        const bits unclosed = in_string & newline;
        bits first = {0};
        uint32_t lane = 0;
        while (!unclosed[lane])
            lane++;
        first[lane] = unclosed[lane] & -unclosed[lane];
        *suspect |= first;
        *carry = before;
        in_string = between_toggles(quote |= first, carry);
    }
    return in_string;
}

/* An atom is any run outside strings that is not punctuation or space. Those made of digits, a
 * sign and a point are judged here; the result marks the rest, such as `true` and `1e9`. */
VECTOR_INLINE bits check_atoms(const struct planes *p, bits atom, bits start,
                               struct atom_carries *carry, bits *suspect) {
    const bits digit = atom & decimal_digits(p);
    const bits sign = start & byte_is(p, '-'), point = atom & byte_is(p, '.');
    const bits first_digit = (start & digit) | advance(sign, &carry->sign);
    *suspect |= (first_digit | advance(point, &carry->point)) & ~digit;
    *suspect |= advance(first_digit & byte_is(p, '0'), &carry->zero) & digit;
    *suspect |= point & ~add_through(first_digit & digit, digit, &carry->whole);
    const bits other = atom & ~(digit | sign | point);
    return other & ~advance(other, &carry->other);
}

/* Finds the strings of a stride and checks what is in them. Returns their quotes. */
VECTOR_INLINE bits survey_strings(struct survey *s, uint32_t i, const struct planes *p,
                                  struct carries *carry) {
    const bits backslash = byte_is(p, '\\'), control = ~(p->bit[7] | p->bit[6] | p->bit[5]);
    bits quote = byte_is(p, '"'), suspect = {0};
    if (any(p->bit[7] | carry->utf8.high))
        suspect |= utf8_faults(p, &carry->utf8);
    carry->utf8.high = p->bit[7] >> 61;
    if (any(backslash | carry->escapes.present)) {
        const bits escaped = escaped_bytes(backslash, &carry->escapes);
        suspect |= escape_faults(p, escaped, &carry->escapes.unicode) | full_lanes(backslash);
        quote &= ~escaped;
    }
    carry->escapes.present = backslash >> (64 - ESCAPE_REACH);
    const bits in_string = find_strings(quote, byte_is(p, '\n'), &carry->string, &suspect);
    s->suspect.strides[i] = suspect | (in_string & control);
    s->in_string.strides[i] = in_string;
    s->backslash.strides[i] = backslash;
    return quote;
}

VECTOR_INLINE void survey_grammar(struct survey *s, uint32_t i, const struct planes *p, bits quote,
                                  struct carries *carry) {
    const bits in_string = s->in_string.strides[i], outside = ~(in_string | quote);
    const bits open = outside & (byte_is(p, '[') | byte_is(p, '{'));
    const bits close = outside & (byte_is(p, ']') | byte_is(p, '}'));
    const bits colon = outside & byte_is(p, ':'), comma = outside & byte_is(p, ',');
    const bits space = outside & (byte_is(p, ' ') | byte_is(p, '\t') | byte_is(p, '\r'));
    const bits newline = byte_is(p, '\n'), closing_quote = quote & ~in_string;
    const bits may_follow_value = close | colon | comma | newline;
    const bits atom = outside & ~(open | space | may_follow_value);
    const bits after_atom = advance(atom, &carry->atoms.atom);
    const bits value = (quote & in_string) | open | (atom & ~after_atom);

    const bits item = next_token(open | comma, space, &carry->item) & ~close;
    const bits after_separator = next_token(colon | comma, space, &carry->separator);
    const bits after_value = next_token(closing_quote | close | atom, space, &carry->value);
    bits suspect = full_lanes(space) | ((item | after_separator) & ~value) |
                   (after_value & ~(may_follow_value | (atom & after_atom)));

    s->unusual.strides[i] = check_atoms(p, atom, atom & ~after_atom, &carry->atoms, &suspect);
    s->suspect.strides[i] |= suspect;
    s->space.strides[i] = space;
    s->colon.strides[i] = colon;
    s->item.strides[i] = item;
    s->edge.strides[i] = value | advance(closing_quote, &carry->quote) | (after_atom & ~atom);
    s->structure.strides[i] = open | close | newline;
}

static bool ends_atom(char c) {
    return c == ',' || c == '}' || c == ']' || is_space(c);
}

/* Returns the place up to which it has judged the text. */
VECTOR_INLINE uint32_t check_atom(struct survey *s, uint32_t at, uint32_t judged) {
    uint32_t start = at;
    while (start > judged && !map_has(&s->edge, start))
        start--;
    const char *end = parser_skip_atom(s->text + start, s->text + s->length);
    if (end && end > s->text + at && ends_atom(*end))
        return (uint32_t)(end - s->text);
    map_set(&s->suspect, at);
    return at;
}

VECTOR_INLINE void check_unusual(struct survey *s) {
    const uint32_t count = map_list(&s->unusual, s->word_count, s->places);
    for (uint32_t i = 0, judged = 0; i < count && s->places[i] < s->length; i++)
        if (s->places[i] >= judged)
            judged = check_atom(s, s->places[i], judged);
}

VECTOR void survey_tokens(struct survey *survey) {
    struct carries carries = {0};
    const char *text = survey->text;
    const uint8_t *initials = survey->fields->initials;
    for (uint32_t i = 0, count = survey->stride_count; i < count; i++, text += STRIDE) {
        const struct planes planes = transpose(text, initials);
        survey->initial.strides[i] = planes.initial;
        const bits quote = survey_strings(survey, i, &planes, &carries);
        survey_grammar(survey, i, &planes, quote, &carries);
    }
    check_unusual(survey);
}

#endif
