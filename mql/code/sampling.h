/* The sampling strategies that need no memory of other events. The detail of each function is its
 * struct sample_clause. */
#ifndef MQL_CODE_SAMPLING_H
#define MQL_CODE_SAMPLING_H

#include "mql/code/program.h"

extern const struct function sample_random_function, sample_sticky_function; /* (keys...) */

uint32_t java_hash(struct text text); /* String.hashCode(), which counts in UTF-16. */

/* What Netflix's Mantis makes of a salted key, so that both keep the same devices. */
uint32_t sticky_hash(struct text salted);

#endif
