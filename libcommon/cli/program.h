/* What every program's main() has in common. */
#ifndef LIBCOMMON_CLI_PROGRAM_H
#define LIBCOMMON_CLI_PROGRAM_H

#include "libcommon/cli/options.h"

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_LOSSES = 3, /* Done, but records were lost and no --rejects kept them. */
};

struct program_options {
    bool help, version, stats, strict;
    const char *rejects;
    int64_t threads;
};
extern const struct option_spec program_option_specs[];

extern const struct option_spec event_limit_specs[]; /* They fill a struct event_limits. */

/* These size a stage of a job. By hand they are checked, and do nothing. */
struct sizing_options {
    int64_t workers[2], cpu, memory, network;
};
extern const struct option_spec sizing_option_specs[];

/* Answers --help, with what write_help appends, or --version, and exits. Otherwise returns. */
void program_answer_questions(const struct program_options *options, const char *name,
                              void (*write_help)(struct buffer *out));

/* Writes text that is not events to standard output, frees it, and returns the exit status. */
int program_print(struct buffer *text);
int program_print_version(const char *name);

/* Reports a mistake on the command line, and returns STATUS_USAGE. */
int program_misused(const struct error *err);

#endif
