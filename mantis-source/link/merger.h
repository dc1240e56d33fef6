/* Makes one watermark of those of the workers before. It reads no clock. */
#ifndef MANTIS_SOURCE_LINK_MERGER_H
#define MANTIS_SOURCE_LINK_MERGER_H

#include "libcommon/io/control.h"

struct stream_time {
    int64_t settled, now, began;
};

struct feeder {
    struct stream_time time;
    enum { FEEDER_ACTIVE, FEEDER_IDLE, FEEDER_IDLE_BY_REQUEST, FEEDER_ENDED } state;
};

struct merger {
    struct feeder *feeders;
    size_t count;
    struct stream_time told;
};

struct merger merger_new(size_t count);
void merger_free(struct merger *merger);

/* Takes a control line of one feeder, and appends the watermark if that has moved. `clock` is the
 * wall's. A feeder that was cut short goes on holding time back, so that no window passes for
 * whole.
 */
void merger_take(struct merger *merger, size_t index, struct control control, int64_t clock,
                 struct buffer *out);
void merger_note_record(struct merger *merger, size_t index);

#endif
