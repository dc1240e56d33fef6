/* Counts numbers in buckets, 128 to each power of two, so that a bucket's edge is within 0.8% of
 * anything in it. A bucket is just the top bits of a double. The counts do not depend on order, and
 * can be added and subtracted exactly. A zeroed sketch is an empty one. */
#ifndef MQL_AGGREGATE_SKETCH_H
#define MQL_AGGREGATE_SKETCH_H

#include "libcommon/base/buffer.h"

struct sketch {
    struct octave *octaves; /* Ascending, and only those in use: at most 4,096, of 1 KB each. */
    size_t count;
};

/* `times` is 1, or -1 to take out what was added before. */
void sketch_add(struct sketch *sketch, double number, int64_t times);
void sketch_merge(struct sketch *into, const struct sketch *from, int64_t times);

/* The edge nearer zero of the bucket that holds the number of this rank, counted from 0. */
double sketch_at(const struct sketch *sketch, int64_t rank);

void sketch_free(struct sketch *sketch); /* Leaves it empty and usable. */

void sketch_save(const struct sketch *sketch, struct buffer *out);
bool sketch_restore(struct sketch *sketch, int64_t total, struct text *saved);

#endif
