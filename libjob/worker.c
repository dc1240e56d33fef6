#include "libjob/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/program.h"
#include "libcommon/cli/report.h"
#include "libcommon/event/parser.h"
#include "libcommon/io/child.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"
#include "libjob/inquiry.h"

enum { LONGEST_LINE = 16 << 10, LIFELINE_FD = WORKER_LISTEN_FD + 1, FIRST_SPARE_FD };
enum { READ_END, WRITE_END };

static bool take_tally(struct member *member, struct text line) {
    const struct value json = text_starts_with(line, TEXT("{\"in\":"))
                                  ? parser_read(&(struct parser){.max_depth = 2}, line)
                                  : MISSING_VALUE;
    const struct value program = json_get(json, "program");
    if (!value_is_string(program) ||
        !text_equals(string_body(program), text_of(member->words.items[0])))
        return false;
    uint64_t count;
#define TAKE(name) member->tally.name = json_get_natural(json, #name, &count) ? (int64_t)count : 0
    TAKE(in);
    TAKE(out);
    TAKE(rejected);
    TAKE(late);
    TAKE(dropped);
#undef TAKE
    return true;
}

/* A program that the member runs shares its stderr, and may have left a line unended. */
static void end_line(struct member *member) {
    const struct worker_spec *spec = &member->worker->spec;
    struct text line = buffer_text(&member->line);
    const char *tally = memmem(line.data, line.length, "{\"in\":", strlen("{\"in\":"));
    if (tally && take_tally(member, text_between(tally, text_end(line))))
        line = text_between(line.data, tally);
    if (line.length > 0)
        spec->on_line(spec->context, member, line);
    member->line.length = 0;
}

/* Returns false if there was nothing to read. */
static bool read_errors(struct member *member) {
    char bytes[LONGEST_LINE];
    const ssize_t count = read(member->errors.fd, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] != '\n')
            buffer_append_byte(&member->line, bytes[i]);
        if (bytes[i] == '\n' || member->line.length >= LONGEST_LINE)
            end_line(member);
    }
    if (count == 0)
        ev_io_stop(EV_DEFAULT, &member->errors);
    return count > 0;
}

static void on_errors(struct ev_loop *loop UNUSED, ev_io *watcher, int events UNUSED) {
    read_errors(CONTAINER_OF(watcher, struct member, errors));
}

static void on_end(struct ev_loop *loop, ev_child *watcher, int events UNUSED) {
    enum { MOST_LAST_READS = 64 }; /* Something that it started may be writing yet. */
    struct member *member = CONTAINER_OF(watcher, struct member, end);
    struct worker *worker = member->worker;
    for (int i = 0; i < MOST_LAST_READS && read_errors(member); i++) {
    }
    end_line(member);
    ev_child_stop(loop, watcher);
    ev_io_stop(loop, &member->errors);
    close(member->errors.fd);
    member->status = watcher->rstatus;
    member->running = false;
    worker->running--;
    worker->spec.on_end(worker->spec.context, member);
}

/* What the terminal sent while this was still of its parent's group was meant for the parent. Until
 * a program has taken over its signals, later ones must wait for it rather than kill it. */
static void start_signals_afresh(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGQUIT, SIGTSTP, SIGUSR1, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        signal(numbers[i], SIG_IGN);
        signal(numbers[i], SIG_DFL);
    }
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGUSR1);
    sigprocmask(SIG_SETMASK, &held, NULL);
}

/* Each of `fds` goes to the place of its index. They are first moved out of each other's way. */
static bool arrange_descriptors(int fds[FIRST_SPARE_FD]) {
    for (int i = 0; i < FIRST_SPARE_FD; i++) {
        fds[i] = fds[i] < 0 && i <= STDOUT_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : fds[i];
        if (fds[i] >= 0 && (fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, FIRST_SPARE_FD)) < 0)
            return false;
    }
    for (int i = 0; i < FIRST_SPARE_FD; i++)
        if (fds[i] >= 0 && dup2(fds[i], i) < 0)
            return false;
    return true;
}

/* The group is not the terminal's foreground, so it could not read or write there while the
 * terminal was its own. */
static _Noreturn void become(const struct member *member, int fds[FIRST_SPARE_FD]) {
    const struct worker *worker = member->worker;
    struct arena arena = {0};
    struct strings argv = strings_copy(&arena, member->words);
    strings_add(&arena, &argv, NULL);
    if (arrange_descriptors(fds) && child_tie_to_parent(getpgrp(), LIFELINE_FD, worker->parent)) {
        ioctl(isatty(STDIN_FILENO) ? STDIN_FILENO : STDOUT_FILENO, TIOCNOTTY);
        execvpe(program_locate(argv.items[0], &arena), (char *const *)argv.items,
                (char *const *)worker->spec.environment);
    }
    report("cannot run %s: %s", argv.items[0], strerror(errno));
    _exit(127);
}

/* Returns once the child is in the worker's group, and will heed what it is sent. */
static pid_t fork_into_group(pid_t group) {
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) < 0)
        return -1;
    sigset_t all, usual;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    const pid_t pid = fork();
    if (pid == 0) {
        if (setpgid(0, group) < 0)
            _exit(127);
        start_signals_afresh();
    }
    close(ready[WRITE_END]);
    while (pid > 0 && read(ready[READ_END], &(char){0}, 1) < 0 && errno == EINTR) {
    }
    close(ready[READ_END]);
    if (pid != 0)
        sigprocmask(SIG_SETMASK, &usual, NULL);
    return pid;
}

static int start_member(struct member *member, int fds[FIRST_SPARE_FD], struct error *err) {
    struct worker *worker = member->worker;
    int errors[2];
    if (pipe2(errors, O_CLOEXEC) < 0)
        return error_set_errno(err, "cannot make a pipe");
    fds[STDERR_FILENO] = errors[WRITE_END];
    const pid_t pid = fork_into_group(worker->members->pid);
    if (pid == 0)
        become(member, fds);
    const int status =
        pid < 0 ? error_set_errno(err, "cannot start %s", member->words.items[0]) : 0;
    close(errors[WRITE_END]);
    if (status < 0) {
        close(errors[READ_END]);
        return -1;
    }
    member->pid = pid;
    member->running = true;
    worker->running++;
    fcntl(errors[READ_END], F_SETFL, O_NONBLOCK);
    ev_io_init(&member->errors, on_errors, errors[READ_END], EV_READ);
    ev_child_init(&member->end, on_end, pid, 0);
    ev_io_start(EV_DEFAULT, &member->errors);
    ev_child_start(EV_DEFAULT, &member->end);
    return 0;
}

static int start_members(struct worker *worker, int lifeline_fd, struct error *err) {
    const struct worker_spec *spec = &worker->spec;
    int status = 0, input_fd = spec->input_fd;
    for (size_t i = 0; i < spec->count && status == 0; i++) {
        const bool last = i + 1 == spec->count;
        int ends[2] = {-1, spec->output_fd};
        if (!last && pipe2(ends, O_CLOEXEC) < 0)
            status = error_set_errno(err, "cannot make a pipe");
        const bool piped = !last && status == 0;
        if (status == 0)
            status = start_member(
                &worker->members[i],
                (int[]){input_fd, ends[WRITE_END], -1, last ? spec->listen_fd : -1, lifeline_fd},
                err);
        if (i > 0)
            close(input_fd);
        if (piped)
            close(ends[WRITE_END]);
        if (piped && status < 0)
            close(ends[READ_END]);
        input_fd = ends[READ_END];
    }
    return status;
}

int worker_start(struct worker *worker, struct worker_spec spec, struct error *err) {
    *worker = (struct worker){spec, xcalloc(spec.count, sizeof *worker->members), .lifeline_fd = -1,
                              .parent = getpid()};
    for (size_t i = 0; i < spec.count; i++)
        worker->members[i] = (struct member){worker, .words = spec.commands[i]};
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return error_set_errno(err, "cannot make a pipe");
    worker->lifeline_fd = lifeline[WRITE_END];
    const int status = start_members(worker, lifeline[READ_END], err);
    close(lifeline[READ_END]);
    return status;
}

void worker_free(struct worker *worker) {
    for (size_t i = 0; i < worker->spec.count; i++)
        buffer_free(&worker->members[i].line);
    if (worker->members && worker->lifeline_fd >= 0)
        close(worker->lifeline_fd);
    free(worker->members);
}

/* libev reaps a child before it tells us, and from then on its number may be another's. */
static void signal_member(struct member *member, int signal_number) {
    if (member->running && !ev_is_pending(&member->end))
        kill(member->pid, signal_number);
}

void member_stop(struct member *member) {
    if (!member->was_stopped)
        signal_member(member, SIGINT);
    member->was_stopped = true;
}

void worker_kill(struct worker *worker) {
    for (size_t i = 0; i < worker->spec.count; i++)
        signal_member(&worker->members[i], SIGKILL);
}

void worker_kill_all_but_last(struct worker *worker) {
    for (size_t i = 0; i + 1 < worker->spec.count; i++)
        signal_member(&worker->members[i], SIGKILL);
}

void worker_set_paused(struct worker *worker, bool paused) {
    for (size_t i = 0; i < worker->spec.count; i++)
        signal_member(&worker->members[i], paused ? SIGSTOP : SIGCONT);
}

void worker_ask_tallies(struct worker *worker) {
    for (size_t i = 0; i < worker->spec.count; i++)
        signal_member(&worker->members[i], SIGUSR1);
}

void tally_add(struct tally *sum, struct tally more) {
    *sum = (struct tally){sum->in + more.in, sum->out + more.out, sum->rejected + more.rejected,
                          sum->late + more.late, sum->dropped + more.dropped};
}

struct tally worker_tally(const struct worker *worker) {
    struct tally sum = {0};
    for (size_t i = 0; i < worker->spec.count; i++)
        tally_add(&sum, worker->members[i].tally);
    sum.in = worker->spec.count > 0 ? worker->members->tally.in : 0;
    sum.out = worker->spec.count > 0 ? worker->members[worker->spec.count - 1].tally.out : 0;
    return sum;
}

int64_t worker_progress(const struct worker *worker) {
    int64_t sum = 0;
    for (size_t i = 0; i < worker->spec.count; i++)
        sum += worker->members[i].tally.in + worker->members[i].tally.out;
    return sum;
}

static bool exited_with(const struct member *member, int status) {
    return WIFEXITED(member->status) && WEXITSTATUS(member->status) == status;
}

bool member_has_failed(const struct member *member) {
    return !exited_with(member, STATUS_DONE) && !member_has_lost_records(member);
}

bool member_has_lost_records(const struct member *member) {
    return exited_with(member, STATUS_LOSSES);
}

bool member_is_orphaned(const struct member *member) {
    return exited_with(member, STATUS_ORPHANED);
}

void member_describe_end(const struct member *member, struct error *words) {
    const char *name = member->words.items[0];
    if (WIFSIGNALED(member->status))
        error_set(words, "%s (process %d) was killed by signal %d (%s)", name, (int)member->pid,
                  WTERMSIG(member->status), strsignal(WTERMSIG(member->status)));
    else
        error_set(words, "%s (process %d) failed with status %d", name, (int)member->pid,
                  WEXITSTATUS(member->status));
}
