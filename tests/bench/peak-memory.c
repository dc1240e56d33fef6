/* peak-memory FILE PROGRAM [ARGUMENT...]: runs the program, writes its peak resident bytes to FILE,
 * and exits as it did. */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start(char **command) {
    const pid_t child = fork();
    if (child < 0)
        err(1, "fork");
    if (child == 0) {
        execvp(command[0], command);
        err(127, "%s", command[0]);
    }
    return child;
}

int main(int argc, char **argv) {
    if (argc < 3)
        errx(2, "usage: peak-memory FILE PROGRAM [ARGUMENT...]");

    int status;
    struct rusage usage;
    if (wait4(start(argv + 2), &status, 0, &usage) < 0)
        err(1, "wait");

    FILE *file = fopen(argv[1], "w");
    if (!file || fprintf(file, "%ld\n", usage.ru_maxrss * 1024) < 0 || fclose(file) != 0)
        err(1, "%s", argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
