/* Quantities as users type them. Each function returns false for text that is not one. */
#ifndef LIBCOMMON_CLI_UNITS_H
#define LIBCOMMON_CLI_UNITS_H

#include "libcommon/base/arena.h"

bool units_read_count(struct text text, int64_t *count); /* 0, 12 */
bool units_read_size(struct text text, int64_t *bytes);  /* 512, 64K, 1.5G: powers of 1024 */
bool units_read_duration(struct text text, int64_t *ms); /* 0, 500ms, 2.5s, 5m, 2h, 1d */
bool units_read_thousandths(struct text text, int64_t *thousandths); /* 2, 0.25 */

/* Each goes the other way, in the largest unit that divides the amount. */
const char *units_spell_size(int64_t bytes, struct arena *arena);
const char *units_spell_duration(int64_t ms, struct arena *arena);

#endif
