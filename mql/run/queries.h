/* mql --queries: many queries in one pass. The index does the server half of each, and each has a
 * chain for its client half. */
#ifndef MQL_RUN_QUERIES_H
#define MQL_RUN_QUERIES_H

#include "mql/query.h"

/* Returns the exit status. */
int queries_run(const char *path, bool only_count, const struct query_options *options,
                const struct program_options *program, struct strings inputs);

#endif
