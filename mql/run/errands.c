/* Running sources or sinks. */
#include <errno.h>

#include "libcommon/io/relay.h"
#include "libcommon/io/sieve.h"
#include "mql/run/connector.h"
#include "mql/run/driver.h"

void errands_assign(struct errands *errands, struct run *run, bool lines) {
    const struct program_options *program = &errands->program;
    const struct event_limits given = errands->settings.event, usual = settings_default().event;
    lines |= program->stats || program->strict || program->rejects ||
             given.max_bytes != usual.max_bytes || given.max_depth != usual.max_depth;
    for (size_t i = 0; i < errands->count; i++) {
        errands->list[i].run = run;
        errands->list[i].needs_lines = lines;
        errands->list[i].has_lanes = run->writes_controls && errands->count == 1;
    }
}

static void *run_one(void *context) {
    struct errand *errand = context;
    errand->connector->run(errand);
    return NULL;
}

void errands_run(struct errands *errands, void (*meanwhile)(void *context), void *context) {
    const size_t wanted = errands->count - !meanwhile;
    size_t started = 0;
    while (started < wanted && (errno = pthread_create(&errands->list[started].thread, NULL,
                                                       run_one, &errands->list[started])) == 0)
        started++;
    errands->running = started;
    if (started < wanted) {
        struct error err;
        error_set_errno(&err, "cannot start a thread");
        run_fail(errands->list->run, &err);
    }
    for (size_t i = started; i < errands->count; i++)
        run_one(&errands->list[i]);
    if (meanwhile)
        meanwhile(context);
    errands_join(errands);
}

void errands_join(struct errands *errands) {
    while (errands->running > 0)
        pthread_join(errands->list[--errands->running].thread, NULL);
}

void errand_tell_lane(const struct errand *errand, struct buffer *out, enum control_kind kind,
                      int64_t lane) {
    if (errand->has_lanes)
        control_write(out, (struct control){kind, .numbers = {lane}});
}

void errand_copy(const struct errand *errand, struct input input, struct writer writer, bool tidy) {
    if (errand->needs_lines || input.wired) {
        driver_copy(input, writer, errand->settings->event);
        return;
    }
    if (errand->run->writes_controls)
        sieve(&input, &writer, errand->settings->event);
    else
        relay(&input, &writer, tidy);
    writer_close(&writer);
}
