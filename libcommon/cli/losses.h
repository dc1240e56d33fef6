/* The records that a run could not use. Each is counted, and kept if there is a --rejects file; the
 * first few are named on stderr. Any thread may call these. */
#ifndef LIBCOMMON_CLI_LOSSES_H
#define LIBCOMMON_CLI_LOSSES_H

#include "libcommon/cli/run.h"

enum loss_reason { LOSS_REJECTED, LOSS_LATE, LOSS_DROPPED, LOSS_REASONS };

struct loss {
    enum loss_reason reason;
    const char *source; /* The input's name. */
    uint64_t line;      /* Counted from 1; 0 for a record that is no line of it. */
    const char *cause;
};

struct losses *losses_open(struct run *run, struct strings inputs, struct error *err);

/* Unless `quietly`, reports the totals. Returns true if a record was lost and not kept.
 * Accepts NULL. */
bool losses_close(struct losses *losses, bool quietly);

/* Under --strict this fails the run. */
void losses_count(struct losses *losses, const struct loss *loss);

/* Keeps a record, which may come in parts if it is too long to hold. */
void losses_keep(struct losses *losses, struct text part, bool last_part);
bool losses_flush(struct losses *losses); /* Returns false if they could not be kept. */

#endif
