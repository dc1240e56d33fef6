/* What the two ends of a link have in common. mantis-link(7) has the protocol. */
#ifndef LIBCOMMON_NET_LINK_H
#define LIBCOMMON_NET_LINK_H

#include "libcommon/base/error.h"
#include "libcommon/io/control.h"

enum {
    LINK_VERSION = 1,
    LINK_GREETING_SECONDS = 10,
    LINK_LONGEST_GREETING = 1024,
    LINK_LONGEST_LINE = 1 << 30, /* The programs on either side keep the user's limit. */
};

/* The job's token, from the environment; "" if there is none. */
int link_token_read(const char **token, struct error *err);

/* Takes the next piece of some whole lines: one control line, or else a run of events. Blank lines
 * go with the events, and are not counted. */
struct link_piece {
    struct text lines;
    int64_t events;
    struct control control; /* Of no kind for events. */
    bool is_control;
};
struct link_piece link_take(struct text *lines, size_t most_bytes);

#endif
