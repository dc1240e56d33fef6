/* Runs a query through libmql, or operators through a chain, on a clock that only the test moves.
 */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "mql/lang/tree.h"
#include "mql/mql.h"
#include "tests/support/expect.h"

struct rig {
    int64_t clock;
    struct buffer rows; /* Those not yet taken, each with a newline. */
    int64_t row_count, lost[MQL_DROPPED + 1];
    struct buffer causes, hints; /* All that have been given, as one string each. */

    struct arena arena;
    struct mql *query;
    struct chain *chain;
    struct intake *intake;
    int64_t heard_at;
};

/* The operators' arguments, in the order that they are applied. Any may be left out. */
struct operators {
    const char *filter, *map, *key_by;
    struct window_shape window;
    const char *reduce, *fold, *init;
    const char *then; /* A query over the rows, with the same options. */
};

/* `options` are as on a command line, with one space between words. */
struct rig *rig_query(int64_t clock, const char *query, const char *options);
struct rig *rig_operators(int64_t clock, struct operators operators, const char *options);
void rig_free(struct rig *rig);

/* Pushes events, with a space or a newline after each. A single quote stands for a double one. */
void rig_push(struct rig *rig, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Moves the clock on and ticks. Returns the wait that was asked for, or -1 if none was. */
int64_t rig_wait(struct rig *rig, int64_t ms);
void rig_finish(struct rig *rig);
int64_t rig_expired(const struct rig *rig);

/* Takes the rows so far. They are written as their values, with commas between, and a space between
 * rows; strings lose their quotes. So {"k":"a","n":1} and {"k":"b","n":2} are "a,1 b,2". */
#define assert_rows(rig, expected) rig_expect(rig, expected, __FILE__, __LINE__)
void rig_expect(struct rig *rig, const char *expected, const char *file, int line);

/* Finishes the input, does the same, and frees the rig. */
#define assert_last_rows(rig, expected) (rig_finish(rig), assert_rows(rig, expected), rig_free(rig))

#endif
