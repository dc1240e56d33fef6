/* Whether all that one upstream has for us is reaching us. It does no I/O and reads no clock. */
#ifndef MANTIS_SOURCE_COMPLETENESS_H
#define MANTIS_SOURCE_COMPLETENESS_H

#include <stdbool.h>
#include <stdint.h>

enum shortfall { SHORT_OF_NOTHING, SHORT_LOST, SHORT_SILENT, SHORT_DROPPED };

enum { DROP_NOTICE_MS = 500 }; /* How often an upstream is asked to tell of drops. */

/* Zeroed, it is complete. */
struct completeness {
    enum shortfall shortfall;
    int64_t dropped_at;
};

/* Each returns whether the shortfall has changed. */
bool completeness_fall_short(struct completeness *state, enum shortfall why, int64_t now);
bool completeness_connected(struct completeness *state);
bool completeness_tick(struct completeness *state, int64_t now);

const char *shortfall_name(enum shortfall shortfall);

#endif
