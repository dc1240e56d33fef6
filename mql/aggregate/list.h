/* The state of list(): values with their arrivals, in a buffer. Other aggregates that must keep all
 * their input build on it, so its parts are public. */
#ifndef MQL_AGGREGATE_LIST_H
#define MQL_AGGREGATE_LIST_H

#include "mql/aggregate/aggregate.h"

const char *list_add(const struct aggregate *self, void *state, const struct value *input,
                     uint64_t arrival);
void list_merge(const struct aggregate *self, void *into, const void *from);
struct value list_result(const struct aggregate *self, void *state, struct buffer *out);
void list_release(const struct aggregate *self, void *state);
void list_save(const void *state, struct buffer *out);
bool list_restore(const struct aggregate *self, void *state, struct text *saved);

#endif
