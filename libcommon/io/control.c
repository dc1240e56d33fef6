#include "libcommon/io/control.h"

#include "libcommon/base/alloc.h"
#include "libcommon/json/number.h"

static const struct {
    const char *name;
    size_t number_count;
    bool has_string;
} forms[] = {
    [CONTROL_END] = {"end", 1, false},
    [CONTROL_CUT] = {"cut", 1, false},
    [CONTROL_GROUP] = {"group", 1, false},
    [CONTROL_PARTIAL] = {"partial", 2, true},
    [CONTROL_WATERMARK] = {"watermark", 3, false},
    [CONTROL_IDLE] = {"idle", 1, false},
    [CONTROL_EXPECT] = {"expect", 1, false},
    [CONTROL_LANE] = {"lane", 1, false},
    [CONTROL_REST] = {"rest", 1, false},
    [CONTROL_UNNUMBERED] = {"unnumbered", 0, false},
    [CONTROL_HELLO] = {"hello", 3, true},
    [CONTROL_WELCOME] = {"welcome", 2, false},
    [CONTROL_REFUSED] = {"refused", 0, true},
};

/* Each of these takes from the front of `rest`. */

static bool take_mark(struct text *rest, char mark) {
    const bool found = rest->length > 0 && *rest->data == mark;
    *rest = text_from(*rest, found);
    return found;
}

static bool take_string(struct text *rest, struct text *string) {
    const char *end = take_mark(rest, '"') ? memchr(rest->data, '"', rest->length) : NULL;
    if (end) {
        *string = text_between(rest->data, end);
        *rest = text_from(*rest, string->length + 1);
    }
    return end != NULL;
}

/* None is so large that a sum of two could overflow. */
static bool take_number(struct text *rest, int64_t *number) {
    const bool negative = take_mark(rest, '-');
    const size_t before = rest->length;
    int128_t magnitude = 0;
    for (; rest->length > 0 && is_digit(*rest->data) && magnitude <= INT64_MAX;
         *rest = text_from(*rest, 1))
        magnitude = 10 * magnitude + (*rest->data - '0');
    *number = (int64_t)(negative ? -magnitude : magnitude);
    return rest->length < before && magnitude <= INT64_MAX / 2 + negative;
}

struct control control_read(struct text line) {
    const struct control unknown = {CONTROL_UNKNOWN, .string = TEXT("")};
    struct control control = unknown;
    struct text name;
    if (!take_mark(&line, '[') || !take_string(&line, &name))
        return unknown;
    for (size_t kind = CONTROL_UNKNOWN + 1; kind < COUNT_OF(forms) && !control.kind; kind++)
        if (text_equals(name, text_of(forms[kind].name)))
            control.kind = (enum control_kind)kind;
    for (size_t i = 0; i < forms[control.kind].number_count; i++)
        if (!take_mark(&line, ',') || !take_number(&line, &control.numbers[i]))
            return unknown;
    if (forms[control.kind].has_string &&
        (!take_mark(&line, ',') || !take_string(&line, &control.string)))
        return unknown;
    return text_equals(line, TEXT("]")) ? control : unknown;
}

void control_write(struct buffer *out, struct control control) {
    buffer_append_text(out, TEXT("[\""));
    buffer_append_text(out, text_of(forms[control.kind].name));
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < forms[control.kind].number_count; i++) {
        buffer_append_byte(out, ',');
        number_write(out, value_of_int(control.numbers[i]));
    }
    if (forms[control.kind].has_string) {
        buffer_append_text(out, TEXT(",\""));
        buffer_append_text(out, control.string);
        buffer_append_byte(out, '"');
    }
    buffer_append_text(out, TEXT("]\n"));
}
