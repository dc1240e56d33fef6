/* Gives each sink its input. A lone sink reads standard input itself. Otherwise one pass over it
 * deals the events into a pipe for each, so the slowest sink sets the pace. */
#include <fcntl.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "mantis-sink/sinks.h"
#include "mql/run/feed.h"

struct splitter {
    struct errands *errands;
    struct index *index;
    struct feed feed;
};

static void close_pipes(const struct errands *errands) {
    for (size_t i = 0; i < errands->count; i++)
        writer_close(&errands->list[i].writer);
}

/* A halt would lose what is still in the pipes, so the sinks first end as they do on a signal. */
static void let_sinks_finish(struct feed *feed) {
    const struct splitter *self = CONTAINER_OF(feed, struct splitter, feed);
    if (!run_signalled(feed->input.run))
        run_note_signal(feed->input.run);
    close_pipes(self->errands);
    errands_join(self->errands);
}

static void deal(void *context) {
    struct splitter *self = context;
    struct errand *const first = self->errands->list, *const end = first + self->errands->count;
    for (enum feed_result result; (result = feed_next(&self->feed)) != FEED_END;) {
        const struct matches *matches = result == FEED_EVENT ? feed_match(&self->feed) : NULL;
        for (size_t i = 0; matches && i < matches->count; i++) {
            struct writer *writer =
                &((struct errand *)subscription_owner(matches->list[i]))->writer;
            buffer_append_text(&writer->pending, self->feed.line);
            writer_put(writer, TEXT("\n"), 1);
        }
        for (struct errand *errand = first; result == FEED_PAUSE && errand < end; errand++)
            writer_flush(&errand->writer);
        if (result == FEED_WOULD_WAIT)
            feed_wait(&self->feed, NEVER);
    }
    feed_close(&self->feed);
    close_pipes(self->errands);
}

static void lay_pipe(struct errand *errand) {
    int ends[2] = {-1, -1};
    if (pipe2(ends, O_CLOEXEC) < 0) {
        struct error err;
        error_set_errno(&err, "cannot make a pipe");
        run_fail(errand->run, &err);
    }
    errand->input = input_of_program(errand->run, ends[0], "standard input");
    errand->writer = writer_new(errand->run, ends[1], errand->connector->name, WRITER_FEED);
}

static int subscribe_all(struct splitter *self, struct error *err) {
    for (struct errand *errand = self->errands->list;
         errand < self->errands->list + self->errands->count; errand++)
        if (!index_add(self->index,
                       (struct interest){"--where", text_of(errand->label ? errand->label : "true"),
                                         true, .owner = errand},
                       err))
            return -1;
    return 0;
}

static int run_all(struct splitter *self) {
    struct errands *errands = self->errands;
    bool writes_stdout = false;
    for (size_t i = 0; i < errands->count; i++)
        writes_stdout |= errands->list[i].writes_stdout;
    struct run run;
    run_start(&run, &errands->program, writes_stdout ? STDOUT_FILENO : -1, files_standard_input());
    errands_assign(errands, &run, self->index != NULL);
    const struct input input = input_of_pipeline(&run, SINK_GRACE_MS);
    if (self->index) {
        feed_open(&self->feed, input, self->index, errands->settings.event);
        self->feed.on_strict_stop = let_sinks_finish;
        for (size_t i = 0; i < errands->count; i++)
            lay_pipe(&errands->list[i]);
    } else {
        errands->list->input = input;
    }
    errands_run(errands, self->index ? deal : NULL, self);
    return run_finish(&run);
}

int sinks_run(struct errands *errands) {
    struct splitter self = {.errands = errands};
    if (errands->count > 1 || errands->list->label)
        self.index = index_new(&errands->settings, host_of_clock(), USUAL_REGEX_ALLOWANCE);
    struct error err;
    const bool refused = self.index && subscribe_all(&self, &err) < 0;
    if (refused)
        report("%s", err.message);
    const int status = refused ? STATUS_USAGE : run_all(&self);
    index_free(self.index);
    return status;
}
