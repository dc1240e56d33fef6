/* A producer that sets the time of each message, which kcat cannot do.
 *
 *     kafka-stamped BROKERS TOPIC
 *
 * Each line of its input is a partition, a time in epoch milliseconds and a value, with a space
 * between them. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <librdkafka/rdkafka.h>

enum { PATIENCE_MS = 30000 };

static void on_report(rd_kafka_t *client, const rd_kafka_message_t *report, void *opaque) {
    (void)client, (void)opaque;
    if (report->err)
        errx(1, "%s", rd_kafka_err2str(report->err));
}

static void send_line(rd_kafka_t *client, const char *topic, char *line) {
    const int32_t partition = (int32_t)strtol(line, &line, 10);
    const int64_t time = strtoll(line, &line, 10);
    line += *line == ' ';
    const rd_kafka_resp_err_t code =
        rd_kafka_producev(client, RD_KAFKA_V_TOPIC(topic), RD_KAFKA_V_PARTITION(partition),
                          RD_KAFKA_V_TIMESTAMP(time), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                          RD_KAFKA_V_VALUE(line, strcspn(line, "\n")), RD_KAFKA_V_END);
    if (code)
        errx(1, "%s", rd_kafka_err2str(code));
}

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: kafka-stamped BROKERS TOPIC");
    char reason[256], line[1024];
    rd_kafka_conf_t *settings = rd_kafka_conf_new();
    rd_kafka_conf_set(settings, "bootstrap.servers", argv[1], NULL, 0);
    rd_kafka_conf_set_dr_msg_cb(settings, on_report);
    rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, settings, reason, sizeof reason);
    if (!client)
        errx(1, "%s", reason);
    while (fgets(line, sizeof line, stdin))
        send_line(client, argv[2], line);
    if (rd_kafka_flush(client, PATIENCE_MS))
        errx(1, "not every message was delivered");
    rd_kafka_destroy(client);
    return 0;
}
