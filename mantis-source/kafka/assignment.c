/* Every partition starts at an offset that we have worked out, never at librdkafka's "latest" or
 * "stored". So there is always a position to save, and to go back to after a pause. */
#include <inttypes.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/time/clock.h"
#include "mantis-source/kafka/consumer.h"

typedef rd_kafka_topic_partition_list_t partition_list;

enum { HANDOVER_MS = 1000, LOOK_AGAIN_MS = 100 };

/* What the brokers say of some partitions, each list in the same order. */
struct soundings {
    partition_list *first, *end, *at_time, *committed;
};

static struct partition *entry_of(struct consumer *self,
                                  const rd_kafka_topic_partition_t *element) {
    return ledger_find(&self->ledger, element->topic, element->partition);
}

static rd_kafka_resp_err_t first_error(const partition_list *list, rd_kafka_resp_err_t code) {
    for (int i = 0; !code && i < list->cnt; i++)
        code = list->elems[i].err;
    return code;
}

/* `question` is a time, or one of librdkafka's names for the ends, or its name for "committed". */
static partition_list *ask(struct consumer *self, const partition_list *list, int64_t question,
                           struct error *err) {
    struct retry *retry = &self->kafka.retry;
    const int64_t deadline = clock_steady_ms() + retry->timeout_ms;
    for (int64_t left = retry->timeout_ms;; run_wait(self->run, -1, LOOK_AGAIN_MS)) {
        partition_list *answer = rd_kafka_topic_partition_list_copy(list);
        for (int i = 0; i < answer->cnt; i++)
            answer->elems[i].offset = question;
        const rd_kafka_resp_err_t code = first_error(
            answer,
            (question == RD_KAFKA_OFFSET_STORED ? rd_kafka_committed : rd_kafka_offsets_for_times)(
                self->kafka.client, answer, poll_timeout(time_min(left, STOP_DEADLINE_MS / 2))));
        if (!code)
            return answer;
        rd_kafka_topic_partition_list_destroy(answer);
        if ((left = deadline - clock_steady_ms()) <= 0 || retry_must_stop(retry)) {
            kafka_explain(&self->kafka, "cannot learn where to start", code, err);
            return NULL;
        }
    }
}

static int take_soundings(struct consumer *self, const partition_list *list,
                          struct soundings *found, struct error *err) {
    if (!(found->first = ask(self, list, RD_KAFKA_OFFSET_BEGINNING, err)) ||
        !(found->end = ask(self, list, RD_KAFKA_OFFSET_END, err)))
        return -1;
    if (self->from.kind == WHEN_TIME && !(found->at_time = ask(self, list, self->from.value, err)))
        return -1;
    return self->grouped && !(found->committed = ask(self, list, RD_KAFKA_OFFSET_STORED, err)) ? -1
                                                                                               : 0;
}

static void free_soundings(struct soundings found) {
    partition_list *const lists[] = {found.first, found.end, found.at_time, found.committed};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i])
            rd_kafka_topic_partition_list_destroy(lists[i]);
}

/* A partition that has been added since we started has no old messages to pass over. */
static bool is_late_addition(const struct consumer *self) {
    return self->has_assignment && !self->grouped;
}

static int64_t fresh_start(const struct consumer *self, const struct soundings *found, int i) {
    const int64_t first = found->first->elems[i].offset, end = found->end->elems[i].offset;
    if (self->from.kind == WHEN_EARLIEST || is_late_addition(self))
        return first;
    if (self->from.kind == WHEN_OFFSET)
        return time_max(first, time_min(self->from.value, end));
    const bool has_later = found->at_time && found->at_time->elems[i].offset >= 0;
    return has_later ? found->at_time->elems[i].offset : end;
}

/* A fetch cannot start beyond the end, so what comes between there and --from is passed over. */
static int64_t first_wanted(const struct consumer *self) {
    if (self->from.kind == WHEN_OFFSET)
        return is_late_addition(self) ? 0 : self->from.value;
    return self->from.kind == WHEN_TIME && self->from.value > clock_wall_ms() ? INT64_MAX : 0;
}

static int64_t resumed_start(const struct consumer *self, const struct partition *partition,
                             int64_t known, int64_t first, int64_t end) {
    if (known >= first && known <= end)
        return known;
    struct error gap;
    error_set(&gap, "%s, partition %" PRId32 ": offset %" PRId64 " %s", partition->topic,
              partition->number, known,
              known < first ? "has expired, with messages that were never read"
                            : "is past its end");
    if (self->refuses_gaps) {
        run_fail(self->run, &gap);
        return known;
    }
    report("%s; starting at %" PRId64, gap.message, first);
    return first;
}

/* What we have gathered will be written, even if the group has not heard so. Returns true if there
 * was nothing to go by but --from. */
static bool place(struct consumer *self, const struct soundings *found, int i) {
    struct partition *partition = entry_of(self, &found->first->elems[i]);
    const int64_t first = found->first->elems[i].offset, end = found->end->elems[i].offset;
    const struct when until = self->config->until;
    partition->committed =
        found->committed ? time_max(found->committed->elems[i].offset, NO_OFFSET) : NO_OFFSET;
    const int64_t known = time_max(partition->gathered, partition->committed);
    const int64_t start = known == NO_OFFSET ? fresh_start(self, found, i)
                                             : resumed_start(self, partition, known, first, end);
    if (known == NO_OFFSET)
        partition->first_wanted = first_wanted(self);
    else if (partition->committed != NO_OFFSET)
        partition->first_wanted = 0;
    if (start != partition->gathered)
        partition->gathered = partition->handed_over = partition->written = start;
    if (partition->end == INT64_MAX && (until.kind == WHEN_LATEST || until.kind == WHEN_OFFSET))
        partition->end = until.kind == WHEN_LATEST ? end : until.value;
    partition->assigned = true;
    partition->at_end = false;
    partition->done = start >= partition->end;
    if (!partition->done)
        flow_tell_lane(self, partition, CONTROL_EXPECT);
    return known == NO_OFFSET;
}

static void say_where_it_starts(const struct consumer *self, int fresh, int64_t backlog,
                                int64_t passed) {
    if (self->has_assignment || fresh == 0 || backlog > 0 || passed == 0)
        return;
    if (self->from.kind == WHEN_UNSAID)
        report("waiting for new messages; --from earliest would read the %" PRId64
               " that are there",
               passed);
    else if (self->from.kind != WHEN_LATEST)
        report("the brokers find no message as late as --from %s; passing over the %" PRId64
               " that are there",
               self->config->from_text, passed);
}

static int find_starts(struct consumer *self, partition_list *list, struct error *err) {
    struct soundings found = {0};
    const int status = list->cnt > 0 ? take_soundings(self, list, &found, err) : 0;
    int fresh = 0;
    int64_t backlog = 0, passed = 0;
    for (int i = 0; status == 0 && i < list->cnt; i++) {
        fresh += place(self, &found, i);
        list->elems[i].offset = entry_of(self, &list->elems[i])->gathered;
        backlog += found.end->elems[i].offset - list->elems[i].offset;
        passed += list->elems[i].offset - found.first->elems[i].offset;
    }
    say_where_it_starts(self, fresh, backlog, passed);
    free_soundings(found);
    return status;
}

static bool is_incremental(const struct consumer *self) {
    const char *protocol = self->grouped ? rd_kafka_rebalance_protocol(self->kafka.client) : NULL;
    return !self->grouped || (protocol && strcmp(protocol, "COOPERATIVE") == 0);
}

static rd_kafka_resp_err_t code_of(rd_kafka_error_t *error) {
    const rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    rd_kafka_error_destroy(error);
    return code;
}

/* A group takes partitions away only to give many of them back. Had they rested meanwhile, time
 * would have run ahead of what is still to be read in them. */
static void rest_those_not_ours(struct consumer *self) {
    EACH_PARTITION(partition, &self->ledger)
        if (!partition->assigned || partition->done)
            flow_tell_lane(self, partition, CONTROL_REST);
}

static int take(struct consumer *self, partition_list *list, struct error *err) {
    rd_kafka_t *client = self->kafka.client;
    const int status = self->leaving ? 0 : find_starts(self, list, err);
    const rd_kafka_resp_err_t code = is_incremental(self)
                                         ? code_of(rd_kafka_incremental_assign(client, list))
                                         : rd_kafka_assign(client, list);
    rest_those_not_ours(self);
    self->has_assignment = status == 0;
    self->moved_at = clock_steady_ms();
    (self->paused ? rd_kafka_pause_partitions : rd_kafka_resume_partitions)(client, list);
    return status == 0 && code
               ? kafka_explain(&self->kafka, "cannot take its partitions", code, err)
               : status;
}

/* Each topic is dealt round the workers from a start of its own, so that small topics do not fall
 * on the same few, and a new partition moves no other. */
static bool is_ours(const struct consumer *self, size_t topic, int32_t number) {
    const struct errand *errand = self->outlet.errand;
    const uint64_t start = topic * (uint64_t)errand->program->share[1] / self->config->topics.count;
    return errand_has_share_of(errand, start + (uint64_t)number);
}

int assignment_take_all(struct consumer *self, struct error *err) {
    const struct strings topics = self->config->topics;
    partition_list *list = rd_kafka_topic_partition_list_new(0);
    int32_t count = 1;
    for (size_t i = 0; i < topics.count && count > 0; i++) {
        if ((count = kafka_count_partitions(&self->kafka, topics.items[i], err)) == 0)
            error_set(err, "%s: there is no topic %s", self->kafka.retry.name, topics.items[i]);
        for (int32_t number = 0; number < count && !self->grouped; number++)
            if (is_ours(self, i, number) &&
                !ledger_find(&self->ledger, topics.items[i], number)->assigned)
                rd_kafka_topic_partition_list_add(list, topics.items[i], number);
    }
    const int status = count <= 0 ? -1 : list->cnt > 0 ? take(self, list, err) : 0;
    self->has_assignment |= status == 0 && !self->grouped; /* Even if its share is none. */
    rd_kafka_topic_partition_list_destroy(list);
    return status;
}

/* If the reader is stalled, what it has not yet taken will be read again by the next owner. */
static void give_up(struct consumer *self, const partition_list *list) {
    rd_kafka_t *client = self->kafka.client;
    struct error err;
    if (!self->leaving) {
        flow_settle(self, self->paused ? 0 : HANDOVER_MS);
        if (!rd_kafka_assignment_lost(client) && assignment_commit(self, HANDOVER_MS, &err) < 0)
            report("%s", err.message);
    }
    for (int i = 0; i < list->cnt; i++)
        entry_of(self, &list->elems[i])->assigned = false;
    if (is_incremental(self))
        code_of(rd_kafka_incremental_unassign(client, list));
    else
        rd_kafka_assign(client, NULL);
}

void assignment_on_rebalance(rd_kafka_t *client UNUSED, rd_kafka_resp_err_t code,
                             partition_list *list, void *opaque) {
    struct consumer *self = CONTAINER_OF(opaque, struct consumer, kafka);
    struct error err;
    self->rebalancing = code != RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    if (self->rebalancing)
        give_up(self, list);
    else if (take(self, list, &err) < 0 && !run_signalled(self->run))
        run_fail(self->run, &err);
}

static partition_list *list_unfinished(const struct consumer *self) {
    partition_list *list = rd_kafka_topic_partition_list_new(0);
    EACH_PARTITION(partition, &self->ledger)
        if (partition->assigned && !partition->done)
            rd_kafka_topic_partition_list_add(list, partition->topic, partition->number)->offset =
                partition->gathered;
    return list;
}

void assignment_refetch(struct consumer *self) {
    partition_list *list = list_unfinished(self);
    if (list->cnt > 0)
        code_of(rd_kafka_seek_partitions(self->kafka.client, list,
                                         poll_timeout(self->kafka.retry.timeout_ms)));
    rd_kafka_topic_partition_list_destroy(list);
}

void assignment_catch_up(struct consumer *self) {
    EACH_PARTITION(partition, &self->ledger) {
        if (!partition->assigned || partition->done)
            continue;
        partition->at_end = false;
        flow_tell_lane(self, partition, CONTROL_EXPECT);
    }
    assignment_refetch(self); /* After a seek, the end is announced afresh. */
}

/* A pause throws away what was fetched ahead, so reading goes on from our own count. */
void assignment_pause(struct consumer *self, bool paused) {
    if (!paused)
        assignment_catch_up(self);
    partition_list *list = list_unfinished(self);
    (paused ? rd_kafka_pause_partitions : rd_kafka_resume_partitions)(self->kafka.client, list);
    rd_kafka_topic_partition_list_destroy(list);
    self->paused = paused;
}

void assignment_finish_one(struct consumer *self, struct partition *partition) {
    partition_list *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, partition->topic, partition->number);
    rd_kafka_pause_partitions(self->kafka.client, list);
    rd_kafka_topic_partition_list_destroy(list);
    partition->done = true;
    flow_tell_lane(self, partition, CONTROL_REST);
}

bool assignment_is_finished(const struct consumer *self) {
    if (self->config->until.kind == WHEN_UNSAID || !self->has_assignment || self->rebalancing)
        return false;
    EACH_PARTITION(partition, &self->ledger)
        if (partition->assigned && !partition->done)
            return false;
    return true;
}

static void note_commit(struct consumer *self, const partition_list *list) {
    for (int i = 0; list && i < list->cnt; i++)
        if (!list->elems[i].err)
            entry_of(self, &list->elems[i])->committed = list->elems[i].offset;
}

void assignment_on_commit(rd_kafka_t *client UNUSED, rd_kafka_resp_err_t code, partition_list *list,
                          void *opaque) {
    struct consumer *self = CONTAINER_OF(opaque, struct consumer, kafka);
    struct error words;
    error_set(&words, "offsets were not committed: %s", rd_kafka_err2str(code));
    if (!code)
        note_commit(self, list);
    else if (code != RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS &&
             code != RD_KAFKA_RESP_ERR__NO_OFFSET)
        kafka_warn(&self->kafka, words.message);
}

static rd_kafka_resp_err_t commit_and_wait(struct consumer *self, const partition_list *list,
                                           int64_t timeout_ms) {
    rd_kafka_queue_t *queue = rd_kafka_queue_new(self->kafka.client);
    rd_kafka_resp_err_t code = rd_kafka_commit_queue(self->kafka.client, list, queue, NULL, NULL);
    rd_kafka_event_t *event = code ? NULL : rd_kafka_queue_poll(queue, poll_timeout(timeout_ms));
    if (!code)
        code = event ? first_error(rd_kafka_event_topic_partition_list(event),
                                   rd_kafka_event_error(event))
                     : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (!code)
        note_commit(self, list);
    rd_kafka_event_destroy(event);
    rd_kafka_queue_destroy(queue);
    return code;
}

int assignment_commit(struct consumer *self, int64_t timeout_ms, struct error *err) {
    partition_list *list = rd_kafka_topic_partition_list_new(0);
    EACH_PARTITION(partition, &self->ledger)
        if (self->grouped && partition->assigned && partition_has_position(partition) &&
            partition->written != partition->committed)
            rd_kafka_topic_partition_list_add(list, partition->topic, partition->number)->offset =
                partition->written;
    const rd_kafka_resp_err_t code = list->cnt == 0 ? RD_KAFKA_RESP_ERR_NO_ERROR
                                     : timeout_ms > 0
                                         ? commit_and_wait(self, list, timeout_ms)
                                         : rd_kafka_commit(self->kafka.client, list, true);
    rd_kafka_topic_partition_list_destroy(list);
    self->commit_must_wait = code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS;
    return code ? kafka_explain(&self->kafka,
                                "offsets were not committed, so some events will be read again",
                                code, err)
                : 0;
}
