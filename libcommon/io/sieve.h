/* Passes lines into a job with the least look that will do. It counts them, and lets through only
 * those that start as an event does, so that none can pass for a control line. Whatever looks next
 * checks the rest. */
#ifndef LIBCOMMON_IO_SIEVE_H
#define LIBCOMMON_IO_SIEVE_H

#include "libcommon/io/reader.h"
#include "libcommon/io/writer.h"

void sieve(struct input *input, struct writer *writer, struct event_limits limits);

#endif
