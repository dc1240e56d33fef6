#include "mantis-source/link/merger.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "mql/chain/timeline.h"

struct merger merger_new(size_t count) {
    const struct stream_time none = {NO_TIME, NO_TIME, NO_TIME};
    const struct merger merger = {xcalloc(count, sizeof(struct feeder)), count, none};
    for (size_t i = 0; i < count; i++)
        merger.feeders[i].time = none;
    return merger;
}

void merger_free(struct merger *merger) {
    free(merger->feeders);
}

/* A quiet worker is left out only of a live stream. In a replay it may merely be slow. */
static int64_t least_settled(const struct merger *merger, bool live) {
    int64_t least = NEVER, most = NO_TIME;
    bool any_idle = false;
    for (const struct feeder *feeder = merger->feeders; feeder < merger->feeders + merger->count;
         feeder++) {
        if (feeder->state == FEEDER_ACTIVE || (feeder->state == FEEDER_IDLE && !live))
            least = time_min(least, feeder->time.settled);
        most = time_max(most, feeder->time.settled);
        any_idle |= feeder->state != FEEDER_ENDED;
    }
    return least != NEVER ? least : any_idle ? most : NO_TIME;
}

void merger_take(struct merger *merger, size_t index, struct control control, int64_t clock,
                 struct buffer *out) {
    struct feeder *feeder = &merger->feeders[index];
    if (control.kind == CONTROL_WATERMARK)
        *feeder = (struct feeder){{control.numbers[0], control.numbers[1], control.numbers[2]},
                                  FEEDER_ACTIVE};
    else if (control.kind == CONTROL_IDLE)
        feeder->state = control.numbers[0] ? FEEDER_IDLE_BY_REQUEST : FEEDER_IDLE;
    else if (control.kind == CONTROL_END)
        feeder->state = FEEDER_ENDED;
    const struct stream_time before = merger->told;
    struct stream_time *told = &merger->told;
    told->now = time_max(told->now, feeder->time.now);
    told->began = told->began == NO_TIME ? feeder->time.began : told->began;
    told->settled = time_max(told->settled, least_settled(merger, time_is_live(told->now, clock)));
    if (told->settled != before.settled || told->now != before.now)
        control_write(out, (struct control){CONTROL_WATERMARK,
                                            .numbers = {told->settled, told->now, told->began}});
}

void merger_note_record(struct merger *merger, size_t index) {
    merger->feeders[index].state = FEEDER_ACTIVE;
}
