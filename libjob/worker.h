/* Starts and watches one worker: a pipeline of our programs, in a process group of its own. The
 * group dies with this process, however that ends. It needs libev's default loop. */
#ifndef LIBJOB_WORKER_H
#define LIBJOB_WORKER_H

#include <ev.h>
#include <sys/types.h>

#include "libcommon/cli/options.h"

enum { WORKER_LISTEN_FD = 3 }; /* Where its last process finds the socket of its link. */

struct tally {
    int64_t in, out, rejected, late, dropped;
};

struct member {
    struct worker *worker;
    struct strings words;
    pid_t pid;
    bool running, was_stopped;
    int status;         /* As waitpid() gives it, once it is not running. */
    struct tally tally; /* As it has last reported. */

    ev_child end;
    ev_io errors;
    struct buffer line;
};

struct worker_spec {
    const struct strings *commands; /* They must outlast the worker. */
    size_t count;
    const char *const *environment; /* NULL follows the last. */

    /* With -1, /dev/null, or no socket. They stay the caller's. */
    int input_fd, output_fd, listen_fd;

    /* Each line of a member's stderr, and then its end. */
    void *context;
    void (*on_line)(void *context, const struct member *member, struct text line);
    void (*on_end)(void *context, const struct member *member);
};

struct worker {
    struct worker_spec spec;
    struct member *members;
    size_t running;
    int lifeline_fd;
    pid_t parent;
};

/* After a failure, some of it may be running. Kill it and see it end, as usual. */
int worker_start(struct worker *worker, struct worker_spec spec, struct error *err);
void worker_free(struct worker *worker); /* Once none of it is running. */

/* Asks one member to finish. It does so only once, since a second signal would end it at once. */
void member_stop(struct member *member);
void worker_kill(struct worker *worker);
void worker_kill_all_but_last(struct worker *worker);
void worker_set_paused(struct worker *worker, bool paused);

void worker_ask_tallies(struct worker *worker); /* They come a moment later. */

/* Into its first member, and out of its last. */
struct tally worker_tally(const struct worker *worker);
int64_t worker_progress(const struct worker *worker); /* It grows while any member gets on. */
void tally_add(struct tally *sum, struct tally more);

/* Of a member that has ended. One that has lost records has not failed. One that is orphaned has,
 * but only because another did. */
bool member_has_failed(const struct member *member);
bool member_has_lost_records(const struct member *member);
bool member_is_orphaned(const struct member *member);
void member_describe_end(const struct member *member, struct error *words);

#endif
