/* Feeds a program. What that writes goes to our own standard output. */
#include <poll.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/command_words.h"
#include "mantis-sink/batch.h"
#include "mantis-sink/sinks.h"

enum { LOOK_EVERY_MS = 100 };

struct config {
    struct exec_options exec;
    struct format_options format;
    struct child child;
};

static const struct option_spec options[] = {
    EXEC_OPTIONS(offsetof(struct config, exec)),
    {0},
};

struct sink {
    struct dispatch dispatch;
    const struct child *child;
    struct writer writer;
    bool begun;
    struct batch batch;
};

static struct sink *sink_of(struct dispatch *dispatch) {
    return CONTAINER_OF(dispatch, struct sink, dispatch);
}

static void take(struct dispatch *dispatch, struct text record) {
    batch_add(&sink_of(dispatch)->batch, dispatch, record, true);
}

static void flush(struct dispatch *dispatch) {
    struct sink *self = sink_of(dispatch);
    if (self->batch.count == 0)
        return;
    if (!self->begun)
        writer_put(&self->writer, encoder_header(&dispatch->encoder), 0);
    self->begun = true;
    if (!writer_put(&self->writer, buffer_text(&self->batch.bytes), 0) ||
        !writer_flush(&self->writer))
        return;
    dispatch_count_delivered(dispatch, (int64_t)self->batch.count, self->batch.bytes.length);
    batch_drop_first(&self->batch, self->batch.count);
}

/* Like head, a program is free to stop reading. Its status says whether all is well. */
static int64_t attend(struct dispatch *dispatch, bool idle) {
    const struct sink *self = sink_of(dispatch);
    flush(dispatch);
    dispatch->satisfied = self->writer.broken || (idle && child_has_ended(self->child));
    return LOOK_EVERY_MS;
}

/* Then the program may well have died of SIGPIPE, and that is a quiet end. */
static bool has_lost_reader(void) {
    return file_kind(STDOUT_FILENO) == FILE_PIPE &&
           poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0;
}

static int feed_child(struct sink *self, struct child *child, struct error *err) {
    static const struct carrier carrier = {take, attend, flush, NULL};
    int status = child_start(child, err);
    close(child->reply_fd);
    self->writer = writer_new(self->dispatch.run, child->feed_fd, child->words[0], WRITER_FEED);
    if (status == 0)
        dispatch_run(&self->dispatch, &carrier);
    writer_close(&self->writer);
    status = status == 0 ? child_wait(child, err) : status;
    child_reap(child);
    return status < 0 && child->pid > 0 && has_lost_reader() ? 0 : status;
}

static void run_exec(struct errand *errand) {
    struct config *config = errand->config;
    struct sink self = {.child = &config->child};
    struct error err;
    if (dispatch_open(&self.dispatch, errand, &config->format,
                      format_or(&config->format, FORMAT_NDJSON)) &&
        feed_child(&self, &config->child, &err) < 0)
        dispatch_give_up(&self.dispatch, (int64_t)self.batch.count,
                         batch_lines(&self.batch, 0, self.batch.count), &err);
    dispatch_close(&self.dispatch);
    batch_free(&self.batch);
}

static int check(struct errand *errand, struct error *err) {
    struct config *config = errand->config;
    config->child.keeps_stdout = true;
    if (dispatch_check_format(errand, &config->format, err) < 0)
        return -1;
    return child_describe(&config->child, errand->operands.items[0], &config->exec, errand->arena,
                          err);
}

const struct connector exec_sink = {
    .name = "exec",
    .operands = "COMMAND",
    .least_operands = 1,
    .most_operands = 1,
    .operands_are_code = true,
    .summary = "run a program, with no shell, and feed it the events",
    .options = options,
    .more_options = {{writing_option_specs, offsetof(struct config, format)}},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_exec,
};
