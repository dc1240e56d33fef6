/* Puts a query to some lines through libmql, and keeps all that comes back. */
#ifndef TESTS_SUPPORT_ASKING_H
#define TESTS_SUPPORT_ASKING_H

#include "libcommon/base/buffer.h"
#include "mql/mql.h"

struct answer {
    bool refused;
    struct mql_error error;
    struct buffer rows, hints, losses; /* A line for each, and a NUL at the end. */
};

/* `options` may be NULL. The clock stands still. */
struct answer ask(const char *query, const char *const *options, const char *lines);
void answer_free(struct answer *answer);

#endif
