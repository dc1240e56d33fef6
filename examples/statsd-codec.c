/* A codec for StatsD's lines, in both directions.
 *
 *     cc -shared -fPIC -o statsd-codec.so statsd-codec.c
 *     mantis-source tcp --listen :8125 --codec statsd-codec.so:statsd
 *     mantis-sink tcp --connect :8125 --codec statsd-codec.so:statsd
 *
 *     page.views:1|c|@0.1      {"name":"page.views","value":1,"type":"c","rate":0.1}
 *     queue.depth:-3|g         {"name":"queue.depth","value":-3,"type":"g","delta":true}
 *
 * A sign makes a gauge's value a change, which is what "delta" says. Sets and tags are rejected. */
#include <mantis-codec.h>
#include <regex.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NUMBER "((0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?)"
#define METRIC "^([^:|\"\\[:cntrl:]]+):([-+]?)" NUMBER "\\|(c|g|ms|h|d)(\\|@" NUMBER ")?$"

enum { NAME = 1, SIGN = 2, VALUE = 3, TYPE = 7, RATE = 9, GROUPS }; /* Of METRIC. */
enum { LONGEST_LINE = 1024, LONGEST_EVENT = LONGEST_LINE + 64 };

struct span {
    int length;
    const char *text;
};
#define SPAN(span) (span).length, (span).text /* For "%.*s". */

static int reject(struct mantis_codec_call *call, const char *cause) {
    call->error = cause;
    return MANTIS_CODEC_REJECT;
}

static int start(struct mantis_codec_call *call) {
    call->data = malloc(sizeof(regex_t));
    if (call->data && regcomp(call->data, METRIC, REG_EXTENDED) == 0)
        return MANTIS_CODEC_OK;
    free(call->data);
    call->error = "out of memory";
    return MANTIS_CODEC_FAIL;
}

static void stop(struct mantis_codec_call *call) {
    regfree(call->data);
    free(call->data);
}

static bool split(const regex_t *metric, const char *line, size_t length, struct span *parts) {
    char copy[LONGEST_LINE] = "";
    regmatch_t found[GROUPS];
    if (length >= sizeof copy || memchr(line, '\0', length))
        return false;
    memcpy(copy, line, length);
    if (regexec(metric, copy, GROUPS, found, 0) != 0)
        return false;
    for (int i = 0; i < GROUPS; i++)
        parts[i] = found[i].rm_so < 0
                       ? (struct span){0, ""}
                       : (struct span){found[i].rm_eo - found[i].rm_so, line + found[i].rm_so};
    return true;
}

static void emit_metric(struct mantis_codec_call *call, const struct span *parts) {
    const bool is_delta = parts[SIGN].length > 0 && *parts[TYPE].text == 'g';
    char event[LONGEST_EVENT];
    const int length = snprintf(
        event, sizeof event, "{\"name\":\"%.*s\",\"value\":%s%.*s,\"type\":\"%.*s\"%s%.*s%s}",
        SPAN(parts[NAME]), *parts[SIGN].text == '-' ? "-" : "", SPAN(parts[VALUE]),
        SPAN(parts[TYPE]), parts[RATE].length > 0 ? ",\"rate\":" : "", SPAN(parts[RATE]),
        is_delta ? ",\"delta\":true" : "");
    call->emit(call, event, (size_t)length);
}

/* A message of Kafka's, or the body of a request, may hold many lines. */
static int decode(struct mantis_codec_call *call, const char *message, size_t length) {
    for (size_t at = 0; at < length;) {
        const char *line = message + at, *newline = memchr(line, '\n', length - at);
        const size_t size = newline ? (size_t)(newline - line) : length - at;
        struct span parts[GROUPS];
        if (split(call->data, line, size, parts))
            emit_metric(call, parts);
        else if (size > 0)
            return reject(call, "a metric is NAME:NUMBER|TYPE, and then perhaps |@RATE");
        at += size + 1;
    }
    return MANTIS_CODEC_OK;
}

/* Without its quotes, if it has any. It is empty if the event has no such member. */
static struct span member(struct mantis_codec_call *call, const char *name) {
    size_t length;
    const char *json = call->field(call, name, &length);
    if (!json)
        return (struct span){0, ""};
    return *json == '"' ? (struct span){(int)length - 2, json + 1}
                        : (struct span){(int)length, json};
}

/* The line is checked as it would be when read, so no event can forge another metric. */
static int encode(struct mantis_codec_call *call, const char *event, size_t event_length) {
    (void)event, (void)event_length;
    const struct span name = member(call, "name"), value = member(call, "value"),
                      type = member(call, "type"), rate = member(call, "rate");
    const bool is_delta = *member(call, "delta").text == 't', is_negative = *value.text == '-';
    if (*type.text == 'g' && is_negative && !is_delta)
        return reject(call, "StatsD would take a negative gauge for a change");
    char line[LONGEST_LINE];
    struct span parts[GROUPS];
    const size_t length = (size_t)snprintf(line, sizeof line, "%.*s:%s%.*s|%.*s%s%.*s", SPAN(name),
                                           is_delta && !is_negative ? "+" : "", SPAN(value),
                                           SPAN(type), rate.length > 0 ? "|@" : "", SPAN(rate));
    if (!split(call->data, line, length, parts))
        return reject(call, "a metric needs a plain name, a number as its value, and a type");
    call->emit(call, line, length);
    return MANTIS_CODEC_OK;
}

const struct mantis_codec statsd = {
    .version = MANTIS_CODEC_VERSION,
    .init = start,
    .decode = decode,
    .encode = encode,
    .close = stop,
    .content_type = "text/plain",
};
