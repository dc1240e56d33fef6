#include "mantis-source/kafka/porter.h"

#include <errno.h>

#include "libcommon/time/clock.h"

static void *work(void *context) {
    struct porter *porter = context;
    pthread_mutex_lock(&porter->lock);
    while (porter->busy || !porter->dismissed) {
        if (!porter->busy) {
            pthread_cond_wait(&porter->changed, &porter->lock);
            continue;
        }
        pthread_mutex_unlock(&porter->lock);
        writer_put(porter->writer, buffer_text(&porter->load), porter->count);
        const bool written = writer_flush(porter->writer);
        pthread_mutex_lock(&porter->lock);
        porter->failed |= !written;
        porter->busy = false;
        pthread_cond_signal(&porter->changed);
        ev_async_send(porter->loop, &porter->done);
    }
    pthread_mutex_unlock(&porter->lock);
    return NULL;
}

int porter_start(struct porter *porter, struct writer *writer, struct ev_loop *loop,
                 struct error *err) {
    *porter = (struct porter){writer, loop, porter->done, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    errno = pthread_create(&porter->thread, NULL, work, porter);
    return errno ? error_set_errno(err, "cannot start a thread") : 0;
}

void porter_stop(struct porter *porter) {
    pthread_mutex_lock(&porter->lock);
    porter->dismissed = true;
    pthread_cond_signal(&porter->changed);
    pthread_mutex_unlock(&porter->lock);
    pthread_join(porter->thread, NULL);
    buffer_free(&porter->load);
}

void porter_carry(struct porter *porter, struct buffer *lines, int64_t count) {
    pthread_mutex_lock(&porter->lock);
    const struct buffer used = porter->load;
    porter->load = *lines;
    porter->count = count;
    porter->busy = true;
    pthread_cond_signal(&porter->changed);
    pthread_mutex_unlock(&porter->lock);
    *lines = used;
    buffer_reset(lines);
}

bool porter_await(struct porter *porter, int64_t timeout_ms) {
    const int64_t until = time_after(clock_steady_ms(), timeout_ms);
    const struct timespec deadline = {until / 1000, until % 1000 * 1000000};
    pthread_mutex_lock(&porter->lock);
    while (porter->busy && timeout_ms > 0 &&
           pthread_cond_clockwait(&porter->changed, &porter->lock, CLOCK_MONOTONIC, &deadline) ==
               0) {
    }
    const bool idle = !porter->busy;
    pthread_mutex_unlock(&porter->lock);
    return idle;
}
