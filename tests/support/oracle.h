/* A second opinion on JSON, from jansson. */
#ifndef TESTS_SUPPORT_ORACLE_H
#define TESTS_SUPPORT_ORACLE_H

#include <jansson.h>

#include "libcommon/event/scanner.h"

/* What a scanner made of a line. */
struct outcome {
    enum line_verdict verdict;
    struct text line;
    struct value *values;
};

/* Any one value, with every number as a double, or NULL. The caller releases it. */
json_t *oracle_read(struct text json);

/* Names what is wrong with the outcome, or returns NULL. jansson stops at a number too large for
 * a double and at \u0000 in a key, so it has no objection to anything in such a line. */
const char *oracle_objection(struct text line, const struct fields *fields,
                             struct event_limits limits, const struct outcome *outcome);

#endif
