#include "libcommon/net/patience.h"

#include "libcommon/time/clock.h"

enum { FIRST_WAIT_MS = 100, LONGEST_WAIT_MS = 5000 };

int64_t backoff_ms(uint32_t failures, double chance) {
    const int64_t most =
        time_min(LONGEST_WAIT_MS, (int64_t)FIRST_WAIT_MS << (failures < 16 ? failures : 16));
    return (int64_t)((double)most * (1 + chance) / 2);
}

int64_t patience_after_failure(struct patience *patience, int64_t now, int64_t least_ms,
                               double chance) {
    patience->failing_since = patience->failures == 0 ? now : patience->failing_since;
    const int64_t left = time_after(patience->failing_since, patience->limit_ms) - now;
    const int64_t wait = backoff_ms(patience->failures++, chance);
    return left <= 0 || least_ms > left ? PATIENCE_SPENT : time_max(least_ms, time_min(wait, left));
}
