/* The bounds on what one operator holds. */
#ifndef MQL_AGGREGATE_BUDGET_H
#define MQL_AGGREGATE_BUDGET_H

#include "mql/settings.h"

struct allowance {
    int64_t used, limit;
    const char *refusal; /* Says what there was no room for, and names the flag. */
};

struct budget {
    struct allowance keys, windows, distinct, bytes;
};

struct budget budget_new(struct arena *arena, const struct settings *settings);

/* Returns NULL, or the refusal if that much more would pass the limit. */
static inline const char *allowance_take(struct allowance *allowance, size_t amount) {
    if ((int64_t)amount > allowance->limit - allowance->used)
        return allowance->refusal;
    allowance->used += (int64_t)amount;
    return NULL;
}

static inline void allowance_return(struct allowance *allowance, size_t amount) {
    allowance->used -= (int64_t)amount;
}

#endif
