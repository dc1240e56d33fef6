/* Where lines enter a chain. Each thread has an intake, and takes a block of lines through two
 * phases: preparing, which any number can do at once, and committing, which they do in turn.
 *
 * Preparing scans each line and runs the first program as far as it can go alone. Where that is not
 * to the end, it sets aside the registers that the rest needs, and committing carries on from
 * there. */
#ifndef MQL_CHAIN_INTAKE_H
#define MQL_CHAIN_INTAKE_H

#include "mql/chain/chain.h"

struct intake *intake_new(struct chain *chain);
void intake_free(struct intake *intake); /* Accepts NULL. */

/* `lines` is as scanner_start() wants it, and must stay as it is until it has been committed. */
void intake_prepare(struct intake *intake, struct text lines);

struct tally {
    uint64_t lines, records; /* A blank line is not a record. */
};

/* `lines_before` numbers the lines, for messages. Returns what was used, which is less than all if
 * the chain stops wanting input. */
struct tally intake_commit(struct intake *intake, uint64_t lines_before);

/* Both phases at once, for lines that have no padding and perhaps no last newline. */
struct tally intake_push(struct intake *intake, struct text lines);

#endif
