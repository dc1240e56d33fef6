/* Finds the ranges that hold a number, in time that grows with how many do: a segment tree over the
 * stretches between their ends. A zeroed one is empty. */
#ifndef MQL_INDEX_RANGES_H
#define MQL_INDEX_RANGES_H

#include "mql/index/predicate.h"

struct ranges {
    long double *cuts; /* Ascending. Stretch i starts at cut i. */
    double *
        near_cuts; /* Each rounded up, which to a double is the same, and far quicker to compare. */
    size_t cut_count;
    struct range_link *
        *tree; /* Node n has children 2n and 2n + 1; stretch i is node cut_count + i. */
};

struct ranges ranges_new(struct arena *arena, struct predicates all);
void ranges_find(const struct ranges *ranges, struct value number, struct predicates *held);

#endif
