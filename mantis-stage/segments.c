#include "mantis-stage/segments.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "libcommon/cli/report.h"
#include "libcommon/time/clock.h"
#include "mantis-stage/exec.h"
#include "mantis-stage/facts.h"
#include "mql/run/driver.h"

enum { HELD_TOO_LONG_MS = 2000, HALF_LINE_TOO_LONG_MS = 500, LOOK_AGAIN_MS = 500 };

struct segment {
    struct driver driver;
    const struct use *uses, *end;
    bool ends_in_exec;
    struct facts *facts; /* For each use; NULL except under --plan. */
    struct assembly assembly;
    struct segment *before; /* With `child`, what feeds it; NULL for the first. */
    struct child child;
    const char *reply_name;
    struct hint *buffering;
    pthread_t thread;
    bool threaded;
};

static enum hop hop_of(struct plan *plan, const struct use *use, bool is_last) {
    static const char *const names[] = {
        [HOP_ROUTE] = "route", [HOP_COMBINE] = "combine", [HOP_RECEIVE] = "receive"};
    enum hop hop = use->hop ? HOP_ROUTE : HOP_NONE;
    while (hop != HOP_NONE && strcmp(use->hop, names[hop]) != 0)
        if (hop++ == HOP_RECEIVE)
            build_refuse(plan->compiler.build, "--hop takes route, combine or receive");
    if (hop == HOP_RECEIVE ? plan->chain->step_count > 0 : hop != HOP_NONE && !is_last)
        build_refuse(plan->compiler.build, "--hop receive goes on the first operator with state, "
                                           "and the others on the last operator");
    return hop;
}

static void add_use(struct segment *segment, const struct use *use) {
    struct assembly *assembly = &segment->assembly;
    struct plan *plan = assembly->plan;
    struct facts *facts = segment->facts ? &segment->facts[use - segment->uses] : NULL;
    const size_t steps_before = plan->chain->step_count;
    if (facts)
        *facts = facts_before(assembly, use);
    plan->hop = hop_of(plan, use, use + 1 == segment->end && !segment->ends_in_exec);
    plan->route_keys = plan->keys.count;
    use->type->add(assembly, use);
    if (plan->hop == HOP_ROUTE && use->type == &key_by_operator)
        plan_route_by_keys(plan);
    if (plan->hop != HOP_NONE)
        build_refuse(plan->compiler.build, "--hop goes on an operator with state, or key-by");
    if (facts)
        facts_after(facts, plan, steps_before);
}

static void add_operators(struct plan *plan, void *context) {
    struct segment *segment = context;
    struct assembly *assembly = &segment->assembly;
    assembly->plan = plan;
    if (assembly->key_by) /* Keys are worked out afresh from a program's output. */
        key_by_operator.add(assembly, assembly->key_by);
    for (const struct use *use = segment->uses; use <= segment->end; use++) {
        if (assembly->window.kind != WINDOW_WHOLE_INPUT &&
            (use == segment->end || !use->type->follows_window))
            build_refuse(plan->compiler.build, "window must be followed by reduce or fold, as in: "
                                               "window 10s reduce 'count(*) as n'");
        if (use < segment->end)
            add_use(segment, use);
    }
    if (segment->facts && segment->ends_in_exec)
        segment->facts[segment->end - segment->uses] = facts_before(assembly, segment->end);
    for (const struct use *use = segment->uses; use < segment->end; use++)
        if (use->type->uses_timing)
            plan_check_timing(plan, &use->timing);
    if (plan->keys.count == 0)
        assembly->key_by = NULL;
}

/* A program that has been fed on a live stream, and has answered nothing or half a line, is
 * probably waiting for its buffer to fill. */
static int64_t watch_for_buffering(struct driver *driver, int64_t silence_ms) {
    const struct segment *segment = (struct segment *)driver;
    const struct driver *feeder = &segment->before->driver;
    if (segment->buffering->raised || (driver->bytes > 0 && driver->reader.held.length == 0))
        return NEVER;
    const int64_t fed_at = feeder->first_written_at;
    const int64_t held_ms = fed_at ? time_min(silence_ms, clock_steady_ms() - fed_at) : 0;
    if (feeder->live && held_ms >= (driver->bytes > 0 ? HALF_LINE_TOO_LONG_MS : HELD_TOO_LONG_MS))
        hint_raise(segment->buffering);
    return LOOK_AGAIN_MS;
}

static int compile_segment(struct segment *segment, const struct command *command,
                           struct arena *arena, struct error *err) {
    if (segment->before && exec_describe(segment->before->end, arena, &segment->child, err) < 0)
        return -1;
    segment->driver.chain =
        plan_chain(&command->settings, driver_host(&segment->driver), add_operators, segment, err);
    if (!segment->driver.chain || !segment->before)
        return segment->driver.chain ? 0 : -1;
    const char *name = segment->child.words[0];
    segment->reply_name = arena_printf(arena, "the output of %s", name).data;
    segment->driver.on_silence = watch_for_buffering;
    segment->buffering = hint_new(segment->driver.chain->hints,
                                  "%s has been given events and is holding its output back, "
                                  "perhaps in a buffer; have it flush each line: "
                                  "jq --unbuffered, grep --line-buffered, sed -u, awk's fflush() "
                                  "(and mawk -W interactive), python -u, or stdbuf -oL",
                                  name);
    return 0;
}

/* Gives the last segment, even if one is refused. */
static int compile(const struct command *command, struct run *run, struct facts *facts,
                   struct arena *arena, struct segment **last, struct error *err) {
    const struct use *const end = command->uses + command->use_count;
    for (const struct use *use = command->uses;; use++) {
        struct segment *segment = arena_alloc(arena, sizeof *segment);
        *segment = (struct segment){.uses = use, .before = *last, .assembly = {.run = run}};
        segment->assembly.key_by = *last ? (*last)->assembly.key_by : NULL;
        while (use < end && use->type != &exec_operator)
            use++;
        segment->end = use;
        segment->ends_in_exec = use < end;
        segment->facts = facts ? facts + (segment->uses - command->uses) : NULL;
        *last = segment;
        if (compile_segment(segment, command, arena, err) < 0)
            return -1;
        if (use == end)
            return 0;
    }
}

static int explain(struct segment *segment) {
    if (!segment->before)
        return driver_explain(&segment->driver, NULL);
    const int status = explain(segment->before);
    return driver_explain(&segment->driver, segment->reply_name) | status;
}

/* A child that has failed has not ended its output, so no window after it may pass for complete. */
static void *run_segment(void *context) {
    struct segment *segment = context;
    struct driver *driver = &segment->driver;
    struct error err;
    driver_pump(driver);
    if (segment->before && driver_wants_more(driver) && child_wait(&segment->child, &err) < 0 &&
        !driver->input.run->halted)
        run_fail(driver->input.run, &err);
    driver_finish(driver);
    if (driver->writer.role == WRITER_OUTPUT)
        run_halt(driver->input.run); /* Whatever is still running has nowhere to send its work. */
    return NULL;
}

static void connect_segments(struct segment *segment, struct run *run) {
    for (; segment->before; segment = segment->before) {
        struct error err;
        segment->child.feed_fd = segment->child.reply_fd = -1;
        if (!run->halted && child_start(&segment->child, &err) < 0)
            run_fail(run, &err);
        segment->driver.input = input_of_program(run, segment->child.reply_fd, segment->reply_name);
        segment->before->driver.writer =
            writer_new(run, segment->child.feed_fd, segment->child.words[0], WRITER_FEED);
    }
    segment->driver.input = input_of_pipeline(run, STAGE_GRACE_MS);
}

static void start_thread(struct segment *segment, struct run *run) {
    segment->threaded = (errno = pthread_create(&segment->thread, NULL, run_segment, segment)) == 0;
    if (!segment->threaded) {
        struct error err;
        error_set_errno(&err, "cannot start a thread");
        run_fail(run, &err);
        run_segment(segment);
    }
}

/* Any segment may be stuck on a child, so this thread stays free to kill them. */
static void run_with_children(struct segment *last, struct run *run) {
    for (struct segment *segment = last; segment; segment = segment->before)
        start_thread(segment, run);
    while (!run->halted)
        run_wait(run, -1, NEVER);
    for (const struct segment *segment = last; segment; segment = segment->before)
        child_signal(&segment->child, SIGKILL);
    for (const struct segment *segment = last; segment; segment = segment->before) {
        if (segment->threaded)
            pthread_join(segment->thread, NULL);
        child_reap(&segment->child);
    }
}

static void free_chains(struct segment *last) {
    for (; last; last = last->before)
        chain_free(last->driver.chain);
}

/* What comes over a link has been held to the user's limit already, and aggregates may be longer.
 */
static struct command as_run(struct command command) {
    for (size_t i = 0; i < command.use_count; i++)
        if (command.uses[i].hop && strcmp(command.uses[i].hop, "receive") == 0)
            command.settings.event.max_bytes = 1 << 30;
    return command;
}

/* A stage that has had enough must not look to those before it as if it had died. They are stopped
 * once the job's sinks have finished. */
static void read_to_the_end(void) {
    for (char bytes[64 << 10]; read(STDIN_FILENO, bytes, sizeof bytes) > 0;) {
    }
}

static int run_segments(const struct command *command, struct run *run, struct segment *last) {
    run_start(run, &command->program, STDOUT_FILENO, files_standard_input());
    run->writes_controls = run->options.wired;
    last->driver.writer = writer_for_stdout(run);
    connect_segments(last, run);
    if (last->before)
        run_with_children(last, run);
    else
        run_segment(last);
    const int status = run_finish(run);
    if (run->options.wired && !run->failed && !run->unread)
        read_to_the_end();
    return status;
}

int segments_run(const struct command *given, struct arena *arena) {
    const struct command command = as_run(*given);
    struct facts *facts =
        command.program.plan ? arena_alloc(arena, command.use_count * sizeof *facts) : NULL;
    struct run run;
    struct segment *last = NULL;
    struct error err;
    if (compile(&command, &run, facts, arena, &last, &err) < 0) {
        report("%s", err.message);
        free_chains(last);
        return STATUS_USAGE;
    }
    if (command.explain)
        return explain(last);
    if (!facts)
        return run_segments(&command, &run, last);
    free_chains(last);
    return facts_print(&command, facts);
}
