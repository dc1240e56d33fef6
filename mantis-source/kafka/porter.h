/* A thread that does a loop's writing, so that the loop goes on while the reader is stalled. */
#ifndef MANTIS_SOURCE_KAFKA_PORTER_H
#define MANTIS_SOURCE_KAFKA_PORTER_H

#include <ev.h>

#include "libcommon/io/writer.h"

struct porter {
    struct writer *writer;
    struct ev_loop *loop;
    ev_async done; /* The owner's to set up and start. */

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct buffer load;
    int64_t count;
    bool busy, dismissed, failed;
};

int porter_start(struct porter *porter, struct writer *writer, struct ev_loop *loop,
                 struct error *err);
void porter_stop(struct porter *porter); /* It finishes its load first. */

/* For one that is not busy. It takes the lines, and leaves the buffer empty. */
void porter_carry(struct porter *porter, struct buffer *lines, int64_t count);

/* Waits for up to so long, and returns true if it is not busy. */
bool porter_await(struct porter *porter, int64_t timeout_ms);

#endif
