/* What the files of the Kafka source share. */
#ifndef MANTIS_SOURCE_KAFKA_CONSUMER_H
#define MANTIS_SOURCE_KAFKA_CONSUMER_H

#include "libcommon/net/kafka.h"
#include "mantis-source/bookmark.h"
#include "mantis-source/kafka/ledger.h"
#include "mantis-source/kafka/porter.h"
#include "mantis-source/kafka/when.h"
#include "mantis-source/outlet.h"

enum { FIELD_TOPIC, FIELD_PARTITION, FIELD_OFFSET, FIELD_KEY, FIELD_TIME, FIELD_COUNT };

struct consumer_config {
    const char *group, *from_text, *until_text, *state;
    const char *fields[FIELD_COUNT]; /* The name for each that is wanted. */
    struct kafka_options kafka;
    struct retry_options retry;
    struct format_options format;

    /* Worked out by the check. */
    struct strings topics;
    struct when from, until;
    bool adds_fields;
};

struct consumer {
    const struct consumer_config *config;
    struct run *run;
    struct kafka kafka;
    struct outlet outlet;
    struct bookmark bookmark;
    struct ledger ledger;
    struct when from;
    bool grouped, refuses_gaps;
    bool has_assignment, rebalancing, commit_must_wait, paused, leaving;

    /* flow.c */
    struct porter porter;
    struct decoder *decoder;
    struct buffer gathered, fields, place;
    int64_t gathered_count, gathered_bytes;
    bool has_news; /* Some partition has moved since the last load. */
    bool carrying; /* A load has been handed over, and is yet to be entered as written. */
    const rd_kafka_message_t *message;
    struct partition *partition; /* Of that message, or the last. */
    const rd_kafka_topic_t *topic;
    const struct partition *in_lane; /* Whose events a job takes the next ones for. */
    int64_t moved_at;
    struct backlog {
        int64_t messages, bytes;
    } queue_limit, drained; /* Of librdkafka's queue, and taken from it since it was empty. */
};

/* flow.c: from messages to the output. */
void flow_start(struct consumer *self);
void flow_gather(struct consumer *self); /* Polls, unless there is no room and nothing is paused. */
void flow_tell_lane(struct consumer *self, struct partition *partition, enum control_kind kind);
bool flow_is_stalled(const struct consumer *self);

/* Waits for up to so long for all that is gathered to be written out. */
void flow_settle(struct consumer *self, int64_t timeout_ms);

/* assignment.c: which partitions are read, from where and to where. */
int assignment_take_all(struct consumer *self, struct error *err); /* Those that are new. */
void assignment_on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t code,
                             rd_kafka_topic_partition_list_t *list, void *opaque);
void assignment_on_commit(rd_kafka_t *client, rd_kafka_resp_err_t code,
                          rd_kafka_topic_partition_list_t *list, void *opaque);
void assignment_pause(struct consumer *self, bool paused);
void assignment_refetch(struct consumer *self); /* From what is gathered, and at once. */

/* Likewise, after a spell without fetching: a partition that was at its end may no longer be. */
void assignment_catch_up(struct consumer *self);

void assignment_finish_one(struct consumer *self, struct partition *partition);
bool assignment_is_finished(const struct consumer *self);

/* Commits what has been written, and unless the timeout is 0, waits to hear. */
int assignment_commit(struct consumer *self, int64_t timeout_ms, struct error *err);

#endif
