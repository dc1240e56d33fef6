#include "libcommon/io/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* FAILURE carries errno back, if the program cannot be run. LIFELINE carries nothing. */
enum { FEED, REPLY, FAILURE, LIFELINE, PIPES };
enum { READ_END, WRITE_END };

/* PR_SET_PDEATHSIG reaches the child alone. This has the kernel kill its whole group when the other
 * end of the pipe closes, as it does however we end. */
static bool hold_lifeline(int fd) {
    return fcntl(fd, F_SETOWN, -getpid()) == 0 && fcntl(fd, F_SETSIG, SIGKILL) == 0 &&
           fcntl(fd, F_SETFL, O_ASYNC) == 0 && fcntl(fd, F_SETFD, 0) == 0;
}

static _Noreturn void become(const struct child *child, int pipes[PIPES][2], pid_t parent) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        hold_lifeline(pipes[LIFELINE][READ_END]) &&
        dup2(pipes[FEED][READ_END], STDIN_FILENO) >= 0 &&
        (child->keeps_stdout || dup2(pipes[REPLY][WRITE_END], STDOUT_FILENO) >= 0))
        execvp(child->words[0], (char *const *)child->words);
    const int cause = errno;
    _exit(write(pipes[FAILURE][WRITE_END], &cause, sizeof cause) < 0 ? 126 : 127);
}

int child_start(struct child *child, struct error *err) {
    int pipes[PIPES][2] = {{-1, -1}, {-1, -1}, {-1, -1}, {-1, -1}};
    int cause = 0;
    for (int i = 0; i < PIPES && !cause; i++)
        cause = pipe2(pipes[i], O_CLOEXEC) < 0 ? errno : 0;
    const pid_t parent = getpid();
    signal(SIGCHLD, SIG_DFL); /* Were it ignored, the status would be thrown away. */
    if (!cause && (child->pid = fork()) == 0)
        become(child, pipes, parent);
    cause = child->pid < 0 ? errno : cause;

    child->feed_fd = pipes[FEED][WRITE_END];
    child->reply_fd = pipes[REPLY][READ_END];
    child->lifeline_fd = pipes[LIFELINE][WRITE_END];
    close(pipes[LIFELINE][READ_END]);
    close(pipes[FEED][READ_END]);
    close(pipes[REPLY][WRITE_END]);
    close(pipes[FAILURE][WRITE_END]);
    if (!cause && read(pipes[FAILURE][READ_END], &cause, sizeof cause) < 0)
        cause = errno;
    close(pipes[FAILURE][READ_END]);
    return cause ? error_set(err, "exec: cannot run %s: %s", child->words[0], strerror(cause)) : 0;
}

int child_wait(const struct child *child, struct error *err) {
    const char *name = child->words[0];
    siginfo_t end;
    if (waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOWAIT) < 0)
        return error_set_errno(err, "exec: waiting for %s", name);
    if (end.si_code != CLD_EXITED)
        return error_set(err, "exec: %s was ended by signal %d (%s)", name, end.si_status,
                         strsignal(end.si_status));
    if (child->ok_statuses[end.si_status])
        return 0;
    return error_set(err,
                     "exec: %s failed with status %d; if that is no failure, give --ok-status %d",
                     name, end.si_status, end.si_status);
}

bool child_has_ended(const struct child *child) {
    siginfo_t end = {0};
    return waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOWAIT | WNOHANG) < 0 || end.si_pid;
}

void child_signal(const struct child *child, int signal_number) {
    if (child->pid > 0)
        kill(-child->pid, signal_number);
}

void child_reap(const struct child *child) {
    if (child->pid <= 0)
        return;
    waitpid(child->pid, NULL, 0);
    close(child->lifeline_fd);
}
