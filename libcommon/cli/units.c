#include "libcommon/cli/units.h"

#include <inttypes.h>
#include <strings.h>

#include "libcommon/json/number.h"

struct unit {
    const char *name;
    int64_t worth;
};

/* Leaves room to add a few durations to any time. */
static const int64_t longest_duration = INT64_C(1) << 56;

/* Reads DIGITS[.DIGITS]UNIT, exactly. Any part of the smallest unit is cut off, and noted. */
static bool read_quantity(struct text text, const struct unit *units, int64_t *amount, bool *cut) {
    const char *at = text.data, *end = text_end(text);
    int128_t digits = 0, scale = 0;
    for (; at < end && digits <= INT64_MAX && scale <= INT64_MAX; at++) {
        if (is_digit(*at)) {
            digits = 10 * digits + (*at - '0');
            scale *= 10;
        } else if (*at == '.' && scale == 0) {
            scale = 1;
        } else {
            break;
        }
    }
    if (at == text.data || scale == 1)
        return false;
    const size_t length = (size_t)(end - at);
    while (units->name &&
           (strlen(units->name) != length || strncasecmp(units->name, at, length) != 0))
        units++;
    scale += scale == 0;
    digits *= units->worth;
    *amount = (int64_t)(digits / scale);
    *cut = digits % scale != 0;
    return units->name && digits / scale <= INT64_MAX;
}

static bool read_exactly(struct text text, const struct unit *units, int64_t *amount) {
    bool cut = false;
    return read_quantity(text, units, amount, &cut) && !cut;
}

bool units_read_count(struct text text, int64_t *count) {
    static const struct unit none[] = {{"", 1}, {0}};
    return !memchr(text.data, '.', text.length) && read_exactly(text, none, count);
}

bool units_read_thousandths(struct text text, int64_t *thousandths) {
    static const struct unit none[] = {{"", 1000}, {0}};
    return read_exactly(text, none, thousandths) && *thousandths <= longest_duration;
}

bool units_read_size(struct text text, int64_t *bytes) {
    static const struct unit sizes[] = {{"", 1},
                                        {"B", 1},
                                        {"K", 1 << 10},
                                        {"KB", 1 << 10},
                                        {"KiB", 1 << 10},
                                        {"M", 1 << 20},
                                        {"MB", 1 << 20},
                                        {"MiB", 1 << 20},
                                        {"G", 1 << 30},
                                        {"GB", 1 << 30},
                                        {"GiB", 1 << 30},
                                        {"T", INT64_C(1) << 40},
                                        {"TB", INT64_C(1) << 40},
                                        {"TiB", INT64_C(1) << 40},
                                        {0}};
    bool cut = false;
    return read_quantity(text, sizes, bytes, &cut);
}

bool units_read_duration(struct text text, int64_t *ms) {
    static const struct unit durations[] = {{"ms", 1},      {"s", 1000},     {"m", 60000},
                                            {"h", 3600000}, {"d", 86400000}, {0}};
    if (text_equals(text, TEXT("0")))
        text = TEXT("0s");
    return read_exactly(text, durations, ms) && *ms <= longest_duration;
}

/* The last of the units is worth 1. */
static const char *spell(int64_t amount, const struct unit *units, struct arena *arena) {
    while (units->worth > 1 && (amount == 0 || amount % units->worth != 0))
        units++;
    return arena_printf(arena, "%" PRId64 "%s", amount / units->worth, units->name).data;
}

const char *units_spell_size(int64_t bytes, struct arena *arena) {
    static const struct unit sizes[] = {{"G", 1 << 30}, {"M", 1 << 20}, {"K", 1 << 10}, {"", 1}};
    return spell(bytes, sizes, arena);
}

const char *units_spell_duration(int64_t ms, struct arena *arena) {
    static const struct unit durations[] = {
        {"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};
    return spell(ms, durations, arena);
}
