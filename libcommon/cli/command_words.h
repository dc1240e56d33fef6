/* A command that a user has given as one argument, and what its exit status means. */
#ifndef LIBCOMMON_CLI_COMMAND_WORDS_H
#define LIBCOMMON_CLI_COMMAND_WORDS_H

#include "libcommon/cli/options.h"
#include "libcommon/io/child.h"

struct exec_options {
    struct strings ok_statuses, pipes;
};

/* Rows for a table of options, given the offset of a struct exec_options. */
#define EXEC_OPTIONS(offset)                                                                       \
    {"ok-status", OPT_STRINGS, (offset) + offsetof(struct exec_options, ok_statuses), "N[,N...]",  \
     .help = "take these exit statuses for success too, as well as 0 (and grep's 1)"},             \
    {                                                                                              \
        "pipe", OPT_STRINGS, (offset) + offsetof(struct exec_options, pipes), "COMMAND",           \
            .help = "pipe its output, which need not be events, through this; may be repeated"     \
    }

/* Splits the command into words, with quotes as in sh and no shell. Fails for wrong usage. */
int child_describe(struct child *child, const char *command, const struct exec_options *options,
                   struct arena *arena, struct error *err);

#endif
