/* Drives an input through some work, on several threads, with the results in the input's order.
 *
 * Each thread reads a block, prepares it while the others prepare theirs, waits its turn, and
 * commits it. So a block stays in one core's cache from read() to write(), and whatever commit and
 * idle touch needs no lock. */
#ifndef LIBCOMMON_IO_PUMP_H
#define LIBCOMMON_IO_PUMP_H

#include "libcommon/io/reader.h"

struct pump_work {
    void *context;
    void *(*start_thread)(void *context); /* Returns the `own` of the calls below. */
    void (*prepare)(void *own, const struct block *block);

    /* These two are called one at a time, and return false to stop the pump. */
    bool (*commit)(void *context, void *own, const struct block *block);
    /* All that was read is committed and no more is waiting. Says when to be called again. */
    bool (*idle)(void *context, int64_t *timeout_ms);

    void (*end_thread)(void *context, void *own);
};

/* Threads beyond the caller's are started only once the input proves busy. */
void pump_run(struct reader *reader, uint32_t thread_count, const struct pump_work *work);

#endif
