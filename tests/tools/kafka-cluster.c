/* librdkafka's mock cluster, on loopback TCP. A topic that a client asks for is made on the spot,
 * with four partitions.
 *
 *     kafka-cluster BROKERS [TOPIC:PARTITIONS]...
 *
 * It prints its bootstrap list. Then it takes commands until its input ends, one a line, and
 * answers each with "ok" once it is in force, or with "error: " and the reason.
 *
 *     create TOPIC PARTITIONS
 *     down BROKER|all                  brokers count from 1; leaders stay where they are
 *     up BROKER|all
 *     delay BROKER|all MILLISECONDS    before each answer
 *     leader TOPIC PARTITION BROKER
 *     coordinator GROUP BROKER
 *     fail REQUEST COUNT ERROR         the next so many, of a kind in `request_kinds`
 *     heal REQUEST                     forgets the failures still to come
 *     topic-error TOPIC ERROR          in its metadata, until set to NO_ERROR
 *
 * An error is a number or librdkafka's name for it, such as NOT_LEADER_FOR_PARTITION. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "libcommon/base/alloc.h"

enum { MAX_WORDS = 4 };

static const struct {
    const char *name;
    int16_t api_key;
} request_kinds[] = {
    {"produce", 0},   {"fetch", 1}, {"list-offsets", 2}, {"commit", 8},
    {"committed", 9}, {"join", 11}, {"heartbeat", 12},   {"producer-id", 22},
};

static rd_kafka_mock_cluster_t *cluster;
static int broker_count;
static const char *problem; /* With the command in hand. */

static void check(rd_kafka_resp_err_t error) {
    if (error && !problem)
        problem = rd_kafka_err2str(error);
}

static int number_of(const char *word) {
    char *end;
    const long number = strtol(word, &end, 10);
    if (end == word || *end)
        problem = "not a number";
    return (int)number;
}

static rd_kafka_resp_err_t error_of(const char *word) {
    const struct rd_kafka_err_desc *errors;
    size_t count;
    rd_kafka_get_err_descs(&errors, &count);
    for (size_t i = 0; i < count; i++)
        if (errors[i].name && !strcmp(errors[i].name, word))
            return errors[i].code;
    return (rd_kafka_resp_err_t)number_of(word);
}

static int16_t api_key_of(const char *word) {
    for (size_t i = 0; i < COUNT_OF(request_kinds); i++)
        if (!strcmp(request_kinds[i].name, word))
            return request_kinds[i].api_key;
    problem = "no such kind of request";
    return -1;
}

struct brokers {
    int first, last;
};

static struct brokers brokers_of(const char *word) {
    if (!strcmp(word, "all"))
        return (struct brokers){1, broker_count};
    return (struct brokers){number_of(word), number_of(word)};
}

static void create_topic(char **words) {
    const int partitions = number_of(words[1]);
    if (!problem)
        check(rd_kafka_mock_topic_create(cluster, words[0], partitions, broker_count));
}

static void take_down(char **words) {
    for (struct brokers left = brokers_of(words[0]); left.first <= left.last; left.first++)
        check(rd_kafka_mock_broker_set_down(cluster, left.first));
}

static void bring_up(char **words) {
    for (struct brokers left = brokers_of(words[0]); left.first <= left.last; left.first++)
        check(rd_kafka_mock_broker_set_up(cluster, left.first));
}

static void delay_answers(char **words) {
    for (struct brokers left = brokers_of(words[0]); left.first <= left.last; left.first++)
        check(rd_kafka_mock_broker_set_rtt(cluster, left.first, number_of(words[1])));
}

static void move_leader(char **words) {
    check(rd_kafka_mock_partition_set_leader(cluster, words[0], number_of(words[1]),
                                             number_of(words[2])));
}

static void move_coordinator(char **words) {
    check(rd_kafka_mock_coordinator_set(cluster, "group", words[0], number_of(words[1])));
}

static void fail_requests(char **words) {
    const int16_t api_key = api_key_of(words[0]);
    const rd_kafka_resp_err_t error = error_of(words[2]);
    for (int left = number_of(words[1]); left > 0 && !problem; left--)
        rd_kafka_mock_push_request_errors_array(cluster, api_key, 1, &error);
}

static void heal_requests(char **words) {
    rd_kafka_mock_clear_request_errors(cluster, api_key_of(words[0]));
}

static void set_topic_error(char **words) {
    rd_kafka_mock_topic_set_error(cluster, words[0], error_of(words[1]));
}

static const struct {
    const char *name;
    int argument_count;
    void (*run)(char **arguments);
} commands[] = {
    {"create", 2, create_topic}, {"down", 1, take_down},     {"up", 1, bring_up},
    {"delay", 2, delay_answers}, {"leader", 3, move_leader}, {"coordinator", 2, move_coordinator},
    {"fail", 3, fail_requests},  {"heal", 1, heal_requests}, {"topic-error", 2, set_topic_error},
};

static void obey(char *line) {
    char *words[MAX_WORDS + 1];
    int count = 0;
    for (char *word; count <= MAX_WORDS && (word = strsep(&line, " "));)
        words[count++] = word;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (count > 0 && count == commands[i].argument_count + 1 &&
            !strcmp(words[0], commands[i].name)) {
            commands[i].run(words + 1);
            return;
        }
    }
    problem = "no such command, or not with so many words";
}

static void obey_input(void) {
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        problem = NULL;
        obey(line);
        printf("%s%s\n", problem ? "error: " : "ok", problem ? problem : "");
    }
}

static void create_listed_topic(char *listed) {
    char *name = strsep(&listed, ":");
    create_topic((char *[]){name, listed ? listed : ""});
    if (problem)
        errx(2, "topic %s: %s", name, problem);
}

/* The cluster lives inside a client, which would warn that it has no broker to talk to. */
static rd_kafka_t *quiet_client(void) {
    char reason[256];
    rd_kafka_conf_t *settings = rd_kafka_conf_new();
    rd_kafka_conf_set(settings, "log_level", "3", NULL, 0);
    rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, settings, reason, sizeof reason);
    if (!client)
        errx(1, "%s", reason);
    return client;
}

int main(int argc, char **argv) {
    broker_count = argc > 1 ? number_of(argv[1]) : 0;
    if (problem || broker_count < 1)
        errx(2, "usage: kafka-cluster BROKERS [TOPIC:PARTITIONS]...");
    rd_kafka_t *client = quiet_client();
    cluster = rd_kafka_mock_cluster_new(client, broker_count);
    if (!cluster)
        errx(1, "the cluster did not start");
    for (int i = 2; i < argc; i++)
        create_listed_topic(argv[i]);

    setlinebuf(stdout);
    puts(rd_kafka_mock_cluster_bootstraps(cluster));
    obey_input();
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(client);
    return 0;
}
