/* Runs the builds of tests/tools/scan-probe.c that are under $MANTIS_BUILD. */
#ifndef TESTS_SUPPORT_PROBE_H
#define TESTS_SUPPORT_PROBE_H

#include "tests/support/trial.h"

struct build {
    const char *instructions; /* What the probe must say that it used. */
    const char *fast_paths;
    const char *path;
    const char *emulator; /* Or NULL. */
};

extern const struct build portable_build;

/* Those that this machine can run, closed by a zeroed one. */
const struct build *vector_builds(void);

/* Returns the probe's report on each of the trial's lines, in the trial's arena. */
struct text probe_run(const struct build *build, struct trial *trial);

#endif
