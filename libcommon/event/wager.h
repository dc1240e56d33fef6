/* Decides when shapes are worth trying. They win on lines that they know, and lose on new layouts,
 * bad lines and keys in no set order. Gains and losses are reckoned in what they save on a known
 * byte. When the stake is gone the survey takes over, for twice as long each time, so input that
 * never suits them loses next to nothing. */
#ifndef LIBCOMMON_EVENT_WAGER_H
#define LIBCOMMON_EVENT_WAGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    COST_OF_MISSED_BYTE = 10, /* It is parsed, and then learnt. */
    STAKE = 1 << 20,          /* A log's first lines are mostly new, so the first is the largest. */
    LATER_STAKE = STAKE / 8,
    MOST_WINNINGS = STAKE,
    SHORTEST_PAUSE = 64 << 10,
    LONGEST_PAUSE = 32 << 20,
};

/* A zeroed one is ready. */
struct wager {
    int64_t winnings;
    int64_t pause, pause_left; /* In bytes surveyed. */
};

static inline bool wager_is_on(const struct wager *wager) {
    return wager->pause_left <= 0;
}

static inline void wager_settle(struct wager *wager, int64_t gain) {
    wager->winnings += gain;
    if (wager->winnings > MOST_WINNINGS) {
        *wager = (struct wager){.winnings = MOST_WINNINGS};
    } else if (wager->winnings < -STAKE) {
        const int64_t doubled = wager->pause ? 2 * wager->pause : SHORTEST_PAUSE;
        const int64_t pause = doubled < LONGEST_PAUSE ? doubled : LONGEST_PAUSE;
        *wager = (struct wager){LATER_STAKE - STAKE, pause, pause};
    }
}

/* Of a chunk. If shapes have refused it, their pass over it was for nothing. */
static inline void wager_try(struct wager *wager, size_t bytes, bool is_taken) {
    wager_settle(wager, is_taken ? (int64_t)bytes : -(int64_t)bytes);
}

static inline void wager_miss(struct wager *wager, size_t bytes) {
    wager_settle(wager, -(int64_t)(COST_OF_MISSED_BYTE * bytes));
}

static inline void wager_sit_out(struct wager *wager, size_t bytes) {
    wager->pause_left -= (int64_t)bytes;
}

#endif
