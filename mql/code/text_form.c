#include "mql/code/text_form.h"

#include <math.h>

#include "libcommon/json/decimal.h"
#include "libcommon/json/duplicates.h"
#include "libcommon/json/number.h"
#include "libcommon/json/walk.h"

static bool is_whole_numeral(struct text numeral) {
    size_t i = numeral.data[0] == '-';
    while (i < numeral.length && is_digit(numeral.data[i]))
        i++;
    return i == numeral.length;
}

static void append_number(struct buffer *out, struct value value) {
    static const struct decimal_style java = {-3, 6, 'E', .always_point = true};
    const struct value number = number_of(value);
    if (number_is_integer(number))
        number_write(out, number);
    else if (value.kind == VALUE_NUMERAL && is_whole_numeral(value_span(value)))
        buffer_append_text(out, value_span(value));
    else if (isinf(number.real))
        buffer_append_text(out, number.real < 0 ? TEXT("-Infinity") : TEXT("Infinity"));
    else
        decimal_write(out, number.real, &java);
}

/* Goes token by token, so that the cost does not grow with the nesting. */
static void append_container(struct buffer *out, struct value container) {
    struct buffer spare = {0};
    const struct text json = value_span(json_without_duplicates(container, &spare));
    for (const char *at = json.data, *end = text_end(json); at < end;) {
        const char *after = at + 1;
        if (*at == ',' || *at == ':')
            buffer_append_text(out, *at == ',' ? TEXT(", ") : TEXT("="));
        else if (strchr("[]{}", *at))
            buffer_append_byte(out, *at);
        else if (!is_space(*at))
            text_form_append(out,
                             value_of_json(text_between(at, after = json_skip_value(at, end))));
        at = after;
    }
    buffer_free(&spare);
}

void text_form_append(struct buffer *out, struct value value) {
    if (value_is_string(value))
        string_append_content(out, value);
    else if (value_is_number(value))
        append_number(out, value);
    else if (value_is_container(value))
        append_container(out, value);
    else
        value_write(out, value);
}
