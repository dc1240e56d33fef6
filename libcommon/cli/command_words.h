/* A command that a user has given as one argument, and what its exit status means. */
#ifndef LIBCOMMON_CLI_COMMAND_WORDS_H
#define LIBCOMMON_CLI_COMMAND_WORDS_H

#include "libcommon/cli/options.h"
#include "libcommon/io/child.h"

/* A row for a table of options. It fills a struct strings. */
#define OK_STATUS_OPTION(offset)                                                                   \
    {                                                                                              \
        "ok-status", OPT_STRINGS, offset, "N[,N...]",                                              \
            .help = "take these exit statuses for success too, as well as 0 (and grep's 1)"        \
    }

/* Splits the command into words, with quotes as in sh and no shell. Fails for wrong usage. */
int child_describe(struct child *child, const char *command, struct strings ok_statuses,
                   struct arena *arena, struct error *err);

#endif
