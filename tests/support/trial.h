/* Puts lines through every build of the scanner. The test fails unless all of them agree with each
 * other, and with jansson, on each line's verdict and on each wanted field. */
#ifndef TESTS_SUPPORT_TRIAL_H
#define TESTS_SUPPORT_TRIAL_H

#include "libcommon/event/scanner.h"

struct trial {
    struct arena arena;
    struct fields *fields; /* None at first. A name may not hold a NUL. */
    struct event_limits limits;
    struct buffer lines;
};

/* What the scanner found, so that a test can tell that its lines were what it meant them to be. */
struct tally {
    size_t events, blank, bad;
    size_t values; /* Not counting the events themselves. */
};

struct trial *trial_new(void); /* With the default limits. */
void trial_add(struct trial *trial, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Runs the trial, and frees it. */
struct tally trial_finish(struct trial *trial);

#endif
