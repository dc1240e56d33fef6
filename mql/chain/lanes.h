/* The time of each file or partition of a source. The slowest that is open holds back the
 * watermark, and so does one that has not been begun. */
#ifndef MQL_CHAIN_LANES_H
#define MQL_CHAIN_LANES_H

#include "libcommon/base/agenda.h"
#include "libcommon/base/table.h"
#include "libcommon/io/control.h"
#include "mql/chain/timeline.h"

struct lane {
    struct appointment place; /* Among the open ones, by its time when last looked at. */
    struct timeline timeline;
};

struct lanes {
    struct table all; /* By number. */
    struct agenda open;
    struct lane *current; /* That the events are coming from. May be NULL. */
};

struct lanes lanes_new(void);
void lanes_free(struct lanes *lanes);

/* Both set the ceiling of the stream's timeline. */
void lanes_take(struct lanes *lanes, struct control control, struct timeline *stream);
void lanes_review(struct lanes *lanes, struct timeline *stream);

#endif
