/* Each command of the client is one file, and one row of the table in main.c. */
#ifndef MANTIS_CLI_COMMANDS_H
#define MANTIS_CLI_COMMANDS_H

#include "libjob/job.h"

struct client_command {
    const char *name, *operands, *summary;
    const struct option_spec *options;
    size_t config_size;
    size_t least_operands;
    int (*run)(const void *config, struct strings operands,
               struct arena *arena); /* Gives the exit status. */
};

extern const struct client_command explain_command, run_command;

/* A job on this machine. */
struct local_job {
    struct job_file file;
    struct strings values;
    struct job_plan plan;
};

/* Takes FILE [NAME=VALUE...]. As under sh, a parameter may also be in the environment. If it fails,
 * it has said why, and gives the exit status. */
int local_job_prepare(struct local_job *job, struct strings operands, struct arena *arena);

#endif
