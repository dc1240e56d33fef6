/* Each source is one file, and one row of the table in main.c. */
#ifndef MANTIS_SOURCE_SOURCES_H
#define MANTIS_SOURCE_SOURCES_H

#include "libcommon/cli/connector.h"

extern const struct connector file_source, synthetic_source;

#endif
