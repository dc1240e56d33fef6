/* Records that have been taken and are not yet known to be delivered. A zeroed batch is empty. */
#ifndef MANTIS_SINK_BATCH_H
#define MANTIS_SINK_BATCH_H

#include "mantis-sink/dispatch.h"

struct parcel {
    size_t bytes_end, line_end;
    uint64_t line_number;
};

struct batch {
    struct buffer bytes; /* End to end, as they are sent. */
    struct buffer lines; /* The events that they were made of, if --rejects may need them. */
    struct parcel *parcels;
    size_t count, capacity;
};

void batch_add(struct batch *batch, const struct dispatch *dispatch, struct text record,
               bool newline);
void batch_drop_first(struct batch *batch, size_t count);
void batch_free(struct batch *batch);

/* Of the parcels from `first` up to `end`. */
struct text batch_bytes(const struct batch *batch, size_t first, size_t end);
struct text batch_lines(const struct batch *batch, size_t first, size_t end);

#endif
