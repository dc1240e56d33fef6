/* Each source is one file, and one row of the table in main.c. */
#ifndef MANTIS_SOURCE_SOURCES_H
#define MANTIS_SOURCE_SOURCES_H

#include "mql/run/connector.h"

extern const struct connector file_source, synthetic_source, job_source, publish_source,
    kafka_source, sse_source, http_source, tcp_source, s3_source, sqs_source, exec_source,
    link_source;

#endif
