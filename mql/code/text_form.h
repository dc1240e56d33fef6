/* The text form of a value, which regexes, "==+" and sticky sampling work on. It is what Java's
 * toString() gives, so that a query matches here what it matches in Netflix's Mantis. */
#ifndef MQL_CODE_TEXT_FORM_H
#define MQL_CODE_TEXT_FORM_H

#include "libcommon/json/string.h"

void text_form_append(struct buffer *out, struct value value);

/* The result is in `spare`, overwritten, unless the value can serve as it stands. */
static inline struct text text_form(struct value value, struct buffer *spare) {
    if (value_is_string(value))
        return string_content(value, spare);
    spare->length = 0;
    text_form_append(spare, value);
    return buffer_text(spare);
}

#endif
