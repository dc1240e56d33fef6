#include "mantis-source/completeness.h"

static bool is_disconnected(const struct completeness *state) {
    return state->shortfall == SHORT_LOST || state->shortfall == SHORT_SILENT;
}

static bool become(struct completeness *state, enum shortfall shortfall) {
    const bool changes = state->shortfall != shortfall;
    state->shortfall = shortfall;
    return changes;
}

/* Attempts that fail are all one outage, which keeps its first cause. */
bool completeness_fall_short(struct completeness *state, enum shortfall why, int64_t now) {
    state->dropped_at = now;
    return !is_disconnected(state) && become(state, why);
}

bool completeness_connected(struct completeness *state) {
    return become(state, SHORT_OF_NOTHING);
}

bool completeness_tick(struct completeness *state, int64_t now) {
    return state->shortfall == SHORT_DROPPED && now - state->dropped_at >= 3 * DROP_NOTICE_MS &&
           become(state, SHORT_OF_NOTHING);
}

const char *shortfall_name(enum shortfall shortfall) {
    static const char *const names[] = {"none", "lost", "silent", "dropped"};
    return names[shortfall];
}
