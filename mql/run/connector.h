/* Sources and sinks. Each program is a table of connectors, of which its command line picks one, or
 * with --and several, which then run side by side. */
#ifndef MQL_RUN_CONNECTOR_H
#define MQL_RUN_CONNECTOR_H

#include <pthread.h>

#include "libcommon/io/control.h"
#include "libcommon/io/input.h"
#include "libcommon/io/writer.h"
#include "mql/settings.h"

/* What one connector was asked to do. */
struct errand {
    const struct connector *connector;
    struct strings operands;
    void *config;
    const char *label; /* Of the program's `label_option`, or NULL. */
    const char *name;  /* As it was given; NULL for the default. */
    const struct program_options *program;
    const struct sizing_options *sizing;
    const struct settings *settings;
    struct arena *arena; /* For the check; a running connector needs one of its own. */

    /* The check sets these, if they apply. */
    struct strings paths; /* That it will read. */
    bool writes_stdout;
    bool relays;           /* By hand it passes bytes on unread. */
    bool splits, replays;  /* For the planner: may it have several workers, and can it go back? */
    const char *why_not;   /* It may not, where that is not plain. */
    struct strings sequel; /* The command that does the rest, if it is split and given --server. */

    /* Once the run has started. */
    struct run *run;
    bool has_lanes;       /* A source may tell of its files or partitions. */
    bool needs_lines;     /* Otherwise bytes may be passed on unread. */
    struct input input;   /* A sink's to read and close. */
    struct writer writer; /* A source's to write and close. */
    pthread_t thread;
};

/* Options that fill a struct inside a connector's config. */
struct option_part {
    const struct option_spec *specs;
    size_t offset;
};

enum { MOST_OPTION_PARTS = 8 }; /* With the zeroed one that ends them. */

struct connector {
    const char *name;
    const char *operands; /* As --help shows them; NULL if it takes none. */
    size_t least_operands, most_operands;
    bool operands_are_code;
    const char *summary;
    const struct option_spec *options;
    struct option_part more_options[MOST_OPTION_PARTS];
    size_t config_size;

    /* Optional. It touches nothing outside, and fails for wrong usage. */
    int (*check)(struct errand *errand, struct error *err);
    void (*run)(struct errand *errand); /* A failure goes to the run. */
};

struct errands {
    struct program_options program;
    struct sizing_options sizing;
    struct settings settings;
    struct errand *list;
    size_t count, running; /* So many have a thread that is yet to be joined. */
};

struct connector_program {
    const char *name;
    const char *noun;                          /* "source" or "sink". */
    const char *preamble;                      /* Of --help. */
    const struct connector *const *connectors; /* The default first, and NULL after the last. */
    const struct option_spec *label_option;    /* Every connector has it. It fills the errand. */
    int (*run)(struct errands *errands);       /* Returns the exit status. */
};

int connector_main(const struct connector_program *program, int argc, char **argv);

/* Gives every errand the run. `lines` says that the program itself needs events to be read as
 * lines. */
void errands_assign(struct errands *errands, struct run *run, bool lines);

/* Runs them, each on a thread, while `meanwhile` runs on this one unless it is NULL. */
void errands_run(struct errands *errands, void (*meanwhile)(void *context), void *context);
void errands_join(struct errands *errands); /* For a `meanwhile` that must see them end. */

/* Is this one of the things that the workers of a source share out among them, this worker's? */
static inline bool errand_has_share_of(const struct errand *errand, uint64_t number) {
    return (int64_t)(number % (uint64_t)errand->program->share[1]) == errand->program->share[0];
}

/* Appends a control line of lanes, if the errand has them. */
void errand_tell_lane(const struct errand *errand, struct buffer *out, enum control_kind kind,
                      int64_t lane);

/* Passes an input to a writer, and closes both. With `tidy`, see relay(). */
void errand_copy(const struct errand *errand, struct input input, struct writer writer, bool tidy);

#endif
