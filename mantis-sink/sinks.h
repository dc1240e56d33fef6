/* Each sink is one file, and one row of the table in main.c. */
#ifndef MANTIS_SINK_SINKS_H
#define MANTIS_SINK_SINKS_H

#include "libcommon/cli/connector.h"

extern const struct connector stdout_sink, file_sink, null_sink;

#endif
