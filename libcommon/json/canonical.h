/* One spelling for each value, so that equal values are equal bytes: 2.0 is 2, "\u0041" is "A",
 * and an object's keys are sorted, each with its last value. The spelling is itself JSON. */
#ifndef LIBCOMMON_JSON_CANONICAL_H
#define LIBCOMMON_JSON_CANONICAL_H

#include "libcommon/json/value.h"

/* Recurses as deep as the value is nested. */
void canonical_write(struct buffer *out, struct value value);

/* The key for a tuple: its values, with commas between. The result is in `spare`, overwritten,
 * unless a lone value can serve as it stands. */
struct text canonical_key(const struct value *values, size_t count, struct buffer *spare);

/* Same type and same value. */
bool value_equals(struct value a, struct value b, struct buffer *spare);

/* A total order: null, false, true, numbers, strings, then arrays and objects, which all tie. */
int value_order(struct value a, struct value b);

#endif
