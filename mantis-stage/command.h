/* The command line of mantis-stage. */
#ifndef MANTIS_STAGE_COMMAND_H
#define MANTIS_STAGE_COMMAND_H

#include "mantis-stage/operator.h"

struct command {
    struct program_options program;
    struct sizing_options sizing;
    struct settings settings;
    bool explain;
    const char *const *argv;

    struct use *uses;
    size_t use_count;
};

/* Answers --help and --version, and exits. Returns 0, or -1 for wrong usage. */
int command_read(struct command *command, struct command_line *line, struct error *err);

#endif
