#include "mql/settings.h"

#define SETTING(member) offsetof(struct settings, member)
#define TIMING(member) offsetof(struct timing, member)

/* A list is one value, whose length has 32 bits, hence the bound on --max-buffer. */
const struct option_spec setting_specs[] = {
    {"arg", OPT_STRINGS, SETTING(arguments), "NAME=VALUE",
     .help = "make arg('NAME') the string VALUE; may be repeated"},
    {"max-query", OPT_SIZE, SETTING(max_query), "SIZE", "1M", "refuse a query longer than this",
     .least = 1, .most = 256 << 20},
    {"max-keys", OPT_COUNT, SETTING(max_keys), "N", "10000000",
     "the most keys or groups that an operator holds", .least = 1},
    {"max-windows", OPT_COUNT, SETTING(max_windows), "N", "1000000",
     "the most windows that are open at once", .least = 1},
    {"max-distinct", OPT_COUNT, SETTING(max_distinct), "N", "10000000",
     "the most distinct values that an operator holds", .least = 1},
    {"max-buffer", OPT_SIZE, SETTING(max_buffer), "SIZE", "1G",
     "the most that an operator holds in sorts, joins, lists and slices of windows", .least = 1,
     .most = INT64_C(2) << 30},
    {0},
};

const struct option_spec timing_specs[] = {
    {"time", OPT_STRING, TIMING(time), "FIELD",
     .help = "follow the time in this field or expression, not the clock"},
    {"late", OPT_DURATION, TIMING(late), "DUR|all", "5s",
     "keep a window open this long after its end", .endless = "all"},
    {"idle", OPT_DURATION, TIMING(idle), "DUR|never",
     .help = "let this much silence close windows, even in a replay of old events", .least = 1,
     .endless = "never"},
    {"fill", OPT_FLAG, TIMING(fill), .help = "write rows for empty windows too"},
    {"key-ttl", OPT_DURATION, TIMING(key_ttl), "DUR|never", "never",
     "forget a key that has had no event for this long", .least = 1, .endless = "never"},
    {0},
};

const struct option_spec half_specs[] = {
    {"server", OPT_FLAG, offsetof(struct halves, server),
     .help = "only sample, filter, and keep the fields that the query names"},
    {"client", OPT_FLAG, offsetof(struct halves, client), .help = "do all but the sampling"},
    {0},
};

struct settings settings_default(void) {
    struct settings settings = {0};
    options_set_defaults((struct option_group){setting_specs, &settings});
    options_set_defaults((struct option_group){event_limit_specs, &settings.event});
    return settings;
}

struct timing timing_default(void) {
    struct timing timing = {0};
    options_set_defaults((struct option_group){timing_specs, &timing});
    return timing;
}

bool timing_equals(const struct timing *a, const struct timing *b) {
    return a->time == b->time && a->late == b->late && a->idle == b->idle &&
           a->key_ttl == b->key_ttl && a->fill == b->fill;
}
