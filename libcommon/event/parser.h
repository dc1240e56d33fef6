/* The plain validating parser. It is the whole scanner where there are no vector instructions, and
 * everywhere it has the last word on a line that they find suspect. */
#ifndef LIBCOMMON_EVENT_PARSER_H
#define LIBCOMMON_EVENT_PARSER_H

#include "libcommon/event/fields.h"

struct parser {
    uint32_t max_depth;

    /* Optional: the fields to pick out, and where. Eight bytes past the text must be readable. */
    const struct fields *fields;
    struct value *values; /* The caller makes them all missing first. */
    struct buffer spare;  /* The caller frees it, if there are fields. */

    /* After a failure. */
    const char *fault, *fault_at;
    bool too_deep;

    const char *end;
    uint32_t depth;
};

/* Checks that the text is one JSON value of any kind, with or without space round it, and gives
 * that value. If it is not, the result is missing and the parser holds the fault. */
struct value parser_read(struct parser *parser, struct text text);

/* Returns the end of the number, true, false or null that starts at `at`, or NULL if none does. */
const char *parser_skip_atom(const char *at, const char *end);

#endif
