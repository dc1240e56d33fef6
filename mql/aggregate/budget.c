#include "mql/aggregate/budget.h"

#include <inttypes.h>

static struct allowance allowance_new(struct arena *arena, int64_t limit, const char *what,
                                      const char *flag) {
    const struct text refusal = arena_printf(
        arena, "dropped: no room for more %s; the limit set by %s is %" PRId64, what, flag, limit);
    return (struct allowance){.limit = limit, .refusal = refusal.data};
}

struct budget budget_new(struct arena *arena, const struct settings *settings) {
    return (struct budget){
        allowance_new(arena, settings->max_keys, "keys", "--max-keys"),
        allowance_new(arena, settings->max_windows, "open windows", "--max-windows"),
        allowance_new(arena, settings->max_distinct, "distinct values", "--max-distinct"),
        allowance_new(arena, settings->max_buffer, "bytes", "--max-buffer"),
    };
}
