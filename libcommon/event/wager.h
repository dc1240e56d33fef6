/* Decides when shapes are worth trying. They win on lines that they know, and lose on new layouts,
 * bad lines, keys in no set order and dense runs of small values. Gains and losses are reckoned in
 * the time that a survey takes over one byte. When the stake is gone the survey takes over, for
 * twice as long each time, so input that never suits them loses next to nothing. */
#ifndef LIBCOMMON_EVENT_WAGER_H
#define LIBCOMMON_EVENT_WAGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GAIN_OF_LINE = 32, /* What a survey spends on a line, apart from its bytes. */
    COST_OF_COMPARISON = 14,
    COST_OF_MISSED_BYTE = 10, /* It is parsed, and then learnt. */
    STAKE = 128 << 10,
    MOST_WINNINGS = 4 * STAKE,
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
        *wager = (struct wager){.pause = pause, .pause_left = pause};
    }
}

static inline void wager_hit(struct wager *wager, size_t bytes, size_t comparisons) {
    wager_settle(wager, GAIN_OF_LINE + (int64_t)bytes - COST_OF_COMPARISON * (int64_t)comparisons);
}

static inline void wager_miss(struct wager *wager, size_t bytes, size_t comparisons) {
    wager_settle(wager, -(int64_t)(COST_OF_MISSED_BYTE * bytes + COST_OF_COMPARISON * comparisons));
}

static inline void wager_sit_out(struct wager *wager, size_t bytes) {
    wager->pause_left -= (int64_t)bytes;
}

#endif
