/* Sources and sinks. Each program is a table of connectors, of which its command line picks one. */
#ifndef LIBCOMMON_CLI_CONNECTOR_H
#define LIBCOMMON_CLI_CONNECTOR_H

#include "libcommon/cli/run.h"
#include "libcommon/event/scanner.h"

/* What a connector was asked to do. */
struct errand {
    struct program_options program;
    struct event_limits limits;
    struct strings operands;
    void *config;
};

struct connector {
    const char *name;
    const char *operands; /* As --help shows them; NULL if it takes none. */
    size_t least_operands, most_operands;
    const char *summary;
    const struct option_spec *options;
    size_t config_size;
    int (*run)(const struct errand *errand); /* Returns the exit status. */
};

struct connector_program {
    const char *name;
    const char *noun;     /* "source" or "sink". */
    const char *preamble; /* Of --help. */
    const struct connector *const
        *connectors; /* The default comes first, and NULL after the last. */
};

int connector_main(const struct connector_program *program, int argc, char **argv);

/* Whether a flag needs each line to be looked at. If none does, bytes can be passed on unread. */
bool errand_needs_lines(const struct errand *errand);

#endif
