/* mantis run: a job's real stages, over real links, with no master.
 *
 * To stop a job is to stop its sources: the end of the stream then passes through the rest. When a
 * process fails, all the others are killed, so that none can take the silence for an end. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/base64.h"
#include "libcommon/base/random.h"
#include "libcommon/cli/report.h"
#include "libcommon/cli/run.h"
#include "libcommon/io/files.h"
#include "libcommon/time/clock.h"
#include "mantis-cli/account.h"
#include "mantis-cli/commands.h"
#include "mantis-cli/crew.h"

enum {
    RATES_EVERY_MS = 1000,
    ECHO_MS = 20,           /* timeout(1) signals its child and then the whole group. */
    FIND_CULPRIT_MS = 1000, /* An orphan may be seen to end before the cause of it is. */
    FASTEST_TYPING = 2,     /* Events in one tick. */
    DRAIN_MS = STOP_DEADLINE_MS + 2000, /* With no progress. */
    SLOW_DRAIN_MS = 3000,
    LAST_RECORD_MS = 2000,
};

struct config {
    const char *certificate, *key;
    bool quiet;
};

static const struct option_spec options[] = {
    {"tls-cert", OPT_STRING, offsetof(struct config, certificate), "FILE",
     .help = "have the links speak TLS, with this PEM certificate"},
    {"tls-key", OPT_STRING, offsetof(struct config, key), "FILE",
     .help = "its key, unless that is in the same file"},
    {"quiet", OPT_FLAG, offsetof(struct config, quiet),
     .help = "show no rates, and no account at the end"},
    {0},
};

struct supervisor {
    struct crew crew;
    bool failed, lost_records, has_asked, has_counted, may_be_typed;
    bool shows_rates, has_told_of_drain;
    int64_t signalled_at, stopped_at, progress;
    struct buffer last_line;
    const struct hand *last_speaker;
    const struct member *orphan;
    struct stage_account *accounts, *earlier;
    ev_signal interrupt, terminate, hangup, suspend;
    ev_timer deadline, limit, rates;
};

static struct supervisor *supervisor_of(const struct hand *hand) {
    return CONTAINER_OF(hand->crew, struct supervisor, crew);
}

static void say(const struct hand *hand, struct text words) {
    if (hand->crew->plan->stages[hand->stage].sizing.workers[0] == 1)
        report("stage %zu: %.*s", hand->stage + 1, TEXT_FORMAT(words));
    else
        report("stage %zu, worker %" PRId64 ": %.*s", hand->stage + 1, hand->index,
               TEXT_FORMAT(words));
}

static void kill_all(struct supervisor *self) {
    self->failed = true;
    EACH_HAND(hand, &self->crew)
        worker_kill(&hand->worker);
}

static void set_deadline(struct supervisor *self, int64_t ms) {
    if (ev_is_active(&self->deadline) &&
        ev_timer_remaining(EV_DEFAULT, &self->deadline) * 1000 < (double)ms)
        return;
    self->deadline.repeat = (double)ms / 1000;
    ev_timer_again(EV_DEFAULT, &self->deadline);
}

/* A sink is left to finish the record that it is writing. It sees that its input was cut off. */
static void blame(struct supervisor *self, const struct member *member) {
    struct error words;
    member_describe_end(member, &words);
    say(member->worker->spec.context,
        arena_printf(self->crew.arena, "%s; the job is stopped", words.message));
    self->failed = true;
    EACH_HAND(hand, &self->crew)
        (hand->stage + 1 < self->crew.plan->count ? worker_kill
                                                  : worker_kill_all_but_last)(&hand->worker);
    ev_timer_stop(EV_DEFAULT, &self->deadline);
    set_deadline(self, LAST_RECORD_MS);
}

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events UNUSED) {
    struct supervisor *self = CONTAINER_OF(timer, struct supervisor, deadline);
    ev_timer_stop(loop, timer);
    if (self->orphan && !self->failed) {
        blame(self, self->orphan);
        return;
    }
    if (!self->failed)
        report("nothing has moved for %d s since it was stopped; what was not yet written is lost",
               DRAIN_MS / 1000);
    kill_all(self);
}

static void stop_sources(struct supervisor *self) {
    EACH_HAND(hand, &self->crew)
        if (hand->stage == 0)
            member_stop(hand->worker.members);
    set_deadline(self, DRAIN_MS);
    if (self->stopped_at == NEVER)
        self->stopped_at = clock_steady_ms();
    ev_timer_start(EV_DEFAULT, &self->rates);
}

static struct member *last_member(const struct hand *hand) {
    return &hand->worker.members[hand->worker.spec.count - 1];
}

/* The sinks may finish first, at a limit or when their reader leaves. */
static void wind_down_if_unread(struct supervisor *self) {
    const size_t last_stage = self->crew.plan->count - 1;
    EACH_HAND(hand, &self->crew)
        if (hand->stage == last_stage && last_member(hand)->running)
            return;
    stop_sources(self);
    EACH_HAND(hand, &self->crew)
        member_stop(last_member(hand));
}

/* What several workers say, one after another, is passed on once. */
static void on_line(void *context, const struct member *member UNUSED, struct text line) {
    const struct hand *hand = context;
    struct supervisor *self = supervisor_of(hand);
    const bool is_echo = self->last_speaker && self->last_speaker != hand &&
                         text_equals(line, buffer_text(&self->last_line));
    if (is_echo || text_ends_with(line, TEXT(ORPHANED_MESSAGE)))
        return;
    say(hand, line);
    self->last_speaker = hand;
    self->last_line.length = 0;
    buffer_append_text(&self->last_line, line);
}

static void on_end(void *context, const struct member *member) {
    struct supervisor *self = supervisor_of(context);
    self->lost_records |= member_has_lost_records(member);
    if (!self->failed && member_is_orphaned(member)) {
        self->orphan = self->orphan ? self->orphan : member;
        set_deadline(self, FIND_CULPRIT_MS);
    } else if (!self->failed && member_has_failed(member)) {
        blame(self, member);
    } else if (!self->failed && !self->orphan) {
        wind_down_if_unread(self);
    }
    if (!crew_is_running(&self->crew))
        ev_break(EV_DEFAULT, EVBREAK_ALL);
}

static void on_signal(struct ev_loop *loop UNUSED, ev_signal *watcher, int events UNUSED) {
    struct supervisor *self = watcher->data;
    const int64_t now = clock_steady_ms();
    self->signalled_at = time_min(self->signalled_at, now);
    if (now - self->signalled_at <= ECHO_MS) {
        stop_sources(self);
    } else {
        if (!self->failed)
            report("stopped by a second signal; what was not yet written is lost");
        kill_all(self);
    }
}

/* Ctrl-Z does not reach the workers, which would go on reading and writing the terminal. */
static void on_suspend(struct ev_loop *loop, ev_signal *watcher, int events UNUSED) {
    const struct supervisor *self = watcher->data;
    EACH_HAND(hand, &self->crew)
        worker_set_paused(&hand->worker, true);
    report_erase_progress();
    ev_signal_stop(loop, watcher);
    raise(SIGTSTP);
    ev_signal_start(loop, watcher);
    EACH_HAND(hand, &self->crew)
        worker_set_paused(&hand->worker, false);
}

static void on_limit(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    report("stopping, since the job has reached its runtime-limit");
    stop_sources(CONTAINER_OF(timer, struct supervisor, limit));
}

static void take_accounts(struct supervisor *self) {
    const size_t count = self->crew.plan->count;
    memcpy(self->earlier, self->accounts, count * sizeof *self->accounts);
    memset(self->accounts, 0, count * sizeof *self->accounts);
    EACH_HAND(hand, &self->crew) {
        self->accounts[hand->stage].workers++;
        tally_add(&self->accounts[hand->stage].tally, worker_tally(&hand->worker));
    }
}

/* A slow step may have a long backlog in its links. It has all the time that it makes use of. */
static void follow_drain(struct supervisor *self) {
    int64_t progress = 0;
    EACH_HAND(hand, &self->crew)
        progress += worker_progress(&hand->worker);
    if (progress == self->progress || self->failed || self->orphan)
        return;
    self->progress = progress;
    ev_timer_again(EV_DEFAULT, &self->deadline);
    if (!self->has_told_of_drain && clock_steady_ms() - self->stopped_at >= SLOW_DRAIN_MS) {
        report("still draining; %s signal ends it at once, and loses the rest",
               self->signalled_at == NEVER ? "a repeated" : "a second");
        self->has_told_of_drain = true;
    }
}

/* It asks on one tick and shows on the next, so the two alternate. */
static void on_rates(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct supervisor *self = CONTAINER_OF(timer, struct supervisor, rates);
    if ((self->has_asked = !self->has_asked)) {
        EACH_HAND(hand, &self->crew)
            worker_ask_tallies(&hand->worker);
        return;
    }
    if (self->stopped_at != NEVER)
        follow_drain(self);
    if (!self->shows_rates)
        return;
    take_accounts(self);
    report_expect_progress(); /* It may have been moved to the background, or back. */
    self->may_be_typed &= self->accounts->tally.in - self->earlier->tally.in <= FASTEST_TYPING;
    if (!self->may_be_typed) /* The line would overwrite what is being typed. */
        account_show_rates(self->earlier, self->accounts, self->crew.plan->count,
                           self->has_counted ? RATES_EVERY_MS : RATES_EVERY_MS / 2);
    self->has_counted = true;
}

/* Whatever reads a pipe may write to the terminal, and would not erase the rates first. */
static bool has_room_for_rates(void) {
    return isatty(STDERR_FILENO) && file_kind(STDOUT_FILENO) != FILE_PIPE;
}

static void watch(struct supervisor *self, const struct job_file *file) {
    ev_signal *const watchers[] = {&self->interrupt, &self->terminate, &self->hangup};
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(watchers); i++) {
        struct sigaction usual;
        ev_signal_init(watchers[i], on_signal, numbers[i]);
        watchers[i]->data = self;
        if (numbers[i] != SIGHUP ||
            (sigaction(SIGHUP, NULL, &usual) == 0 && usual.sa_handler != SIG_IGN))
            ev_signal_start(EV_DEFAULT, watchers[i]);
    }
    ev_signal_init(&self->suspend, on_suspend, SIGTSTP);
    self->suspend.data = self;
    ev_signal_start(EV_DEFAULT, &self->suspend);
    ev_timer_init(&self->deadline, on_deadline, 0, 0);
    ev_timer_init(&self->limit, on_limit, (double)file->runtime_limit_ms / 1000, 0);
    ev_timer_init(&self->rates, on_rates, RATES_EVERY_MS / 2000.0, RATES_EVERY_MS / 2000.0);
    if (file->runtime_limit_ms != OPTION_UNSET)
        ev_timer_start(EV_DEFAULT, &self->limit);
    if (self->shows_rates)
        ev_timer_start(EV_DEFAULT, &self->rates);
}

static int set_token(struct error *err) {
    char secret[24];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return error_set_errno(err, "cannot make a token");
    struct buffer text = {0};
    base64_write(&text, (struct text){secret, sizeof secret});
    buffer_append_byte(&text, '\0');
    setenv("MANTIS_LINK_TOKEN", text.data, true);
    buffer_free(&text);
    return 0;
}

/* The workers have all that `sh FILE` would, with the parameters set as it would find them. */
static int set_environment(const struct local_job *job, struct arena *arena, struct error *err) {
    for (size_t i = 0; i < job->file.secrets.count; i++)
        if (!getenv(job->file.secrets.items[i]))
            return error_set(err, "%s needs the secret %s; put it in the environment",
                             job->file.path, job->file.secrets.items[i]);
    for (size_t i = 0; i < job->values.count; i++) {
        const char *equals = strchr(job->values.items[i], '=');
        setenv(arena_copy(arena, text_between(job->values.items[i], equals)).data, equals + 1,
               true);
    }
    setenv("MANTIS_JOB",
           arena_printf(arena, "%s-%016" PRIx64, job_name(&job->file), random_seed()).data, true);
    return set_token(err);
}

static void tell_of_plan(const struct local_job *job) {
    for (size_t i = 0; i < job->plan.count; i++)
        for (size_t j = 0; j < job->plan.stages[i].notes.count; j++)
            report("stage %zu: %s", i + 1, job->plan.stages[i].notes.items[j]);
    if (job->file.checkpoint_ms != OPTION_UNSET)
        report("warning: this run takes no checkpoints");
}

static int supervise(const struct local_job *job, const struct config *config,
                     struct arena *arena) {
    const size_t size = job->plan.count * sizeof(struct stage_account);
    struct supervisor self = {{&job->plan,
                               arena,
                               (const char *const *)environ,
                               {.certificate = config->certificate, .key = config->key},
                               on_line,
                               .on_end = on_end},
                              .may_be_typed = isatty(STDIN_FILENO),
                              .shows_rates = !config->quiet && has_room_for_rates(),
                              .signalled_at = NEVER,
                              .stopped_at = NEVER,
                              .accounts = arena_alloc(arena, size),
                              .earlier = arena_alloc(arena, size)};
    struct error err;
    signal(SIGPIPE, SIG_IGN);
    ev_default_loop(EVFLAG_NOENV);
    report_expect_progress();
    watch(&self, &job->file);
    if (crew_start(&self.crew, &err) < 0) {
        report("%s", err.message);
        kill_all(&self);
    }
    if (crew_is_running(&self.crew))
        ev_run(EV_DEFAULT, 0);
    if (self.orphan && !self.failed)
        blame(&self, self.orphan);
    take_accounts(&self);
    if (!config->quiet && !self.failed)
        account_print(self.accounts, job->plan.count);
    crew_free(&self.crew);
    buffer_free(&self.last_line);
    ev_loop_destroy(EV_DEFAULT);
    return self.failed ? STATUS_FAILED : self.lost_records ? STATUS_LOSSES : STATUS_DONE;
}

static int run(const void *given, struct strings operands, struct arena *arena) {
    const struct config *config = given;
    struct local_job job;
    struct error err;
    if (config->key && !config->certificate) {
        error_set(&err, "--tls-key needs --tls-cert");
        return program_misused(&err);
    }
    const int status = local_job_prepare(&job, operands, arena);
    if (status != STATUS_DONE)
        return status;
    if (job_find_programs(&job.file, job.values, &err) < 0 ||
        set_environment(&job, arena, &err) < 0) {
        report("%s", err.message);
        return STATUS_USAGE;
    }
    tell_of_plan(&job);
    return supervise(&job, config, arena);
}

const struct client_command run_command = {
    "run",   "FILE [NAME=VALUE...]", "run a job's stages on this machine",
    options, sizeof(struct config),  1,
    run};
