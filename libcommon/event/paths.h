/* Lets a test put every line through one fast path. Left alone, a scanner chooses as it goes. */
#ifndef LIBCOMMON_EVENT_PATHS_H
#define LIBCOMMON_EVENT_PATHS_H

#include "libcommon/event/scanner.h"

/* Each takes a scanner that has not been started. */
void scanner_drop_shapes(struct scanner *scanner);
void scanner_drop_survey(struct scanner *scanner);

#endif
