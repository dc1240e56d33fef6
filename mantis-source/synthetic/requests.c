#include "mantis-source/synthetic/requests.h"

#include "libcommon/base/alloc.h"
#include "libcommon/json/number.h"

enum { USERS = 100000 };

static const char *const methods[] = {"GET", "POST", "PUT", "DELETE"};
static const char *const services[] = {"playback", "catalog", "search",  "profiles", "license",
                                       "ratings",  "images",  "billing", "account",  "login"};
static const char *const actions[] = {"list", "get", "start", "update", "stop"};
static const char *const countries[] = {"US", "BR", "GB", "DE", "IN", "MX", "FR", "CA",
                                        "JP", "KR", "ES", "IT", "AU", "AR", "TR", "NL"};
static const char *const tags[] = {"prod",   "edge",   "us-east-1", "eu-west-1",
                                   "cached", "canary", "retry"};

static const struct client {
    const char *type, *os, *before_version, *after_version;
} clients[] = {
    {"desktop", "Windows", "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/",
     ".0.0.0 Safari/537.36"},
    {"phone", "Android", "Mozilla/5.0 (Linux; Android 14; Pixel 8) Chrome/",
     ".0.0.0 Mobile Safari/537.36"},
    {"phone", "iOS", "Mozilla/5.0 (iPhone; CPU iPhone OS 17_1 like Mac OS X) CriOS/",
     ".0 Mobile/15E148"},
    {"tv", "Tizen", "Mozilla/5.0 (SMART-TV; Linux; Tizen 7.0) Chrome/", ".0.0.0 TV Safari/537.36"},
    {"desktop", "macOS", "Mozilla/5.0 (Macintosh; Intel Mac OS X 14.1) Firefox/", ".0"},
    {"tv", "Roku", "Roku/DVP-12.5 PlayerApp/", ".1"},
};

static const struct outcome {
    uint32_t percent;
    int64_t status;
    const char *message;
} outcomes[] = {
    {86, 200, "request completed"}, {6, 304, "served from edge cache"}, {4, 404, "no such title"},
    {2, 401, "token expired"},      {1, 500, "upstream timed out"},     {1, 503, "pool exhausted"},
};

/* Favours the first of a list, as traffic does. */
static size_t skewed(struct random *random, size_t count) {
    const double fraction = random_fraction(random);
    return (size_t)(fraction * fraction * fraction * (double)count);
}
#define PICK(random, list) (&(list)[skewed(random, COUNT_OF(list))])

/* A product of random factors, which has the long tail of latencies and sizes. */
static int64_t around(struct random *random, double typical) {
    uint64_t bits = random_next(random);
    for (int i = 0; i < 8; i++, bits >>= 8)
        typical *= 0.5 + (double)(bits & 0xFF) / 255;
    return (int64_t)typical;
}

static const struct outcome *pick_outcome(struct random *random) {
    const struct outcome *outcome = outcomes;
    for (uint32_t left = random_below(random, 100); left >= outcome->percent; outcome++)
        left -= outcome->percent;
    return outcome;
}

static void put(struct buffer *out, const char *text) {
    buffer_append_text(out, text_of(text));
}

static void put_text(struct buffer *out, const char *before, const char *text) {
    put(out, before);
    put(out, text);
}

static void put_number(struct buffer *out, const char *before, int64_t number) {
    put(out, before);
    number_write(out, value_of_int(number));
}

static void put_id(struct buffer *out, uint64_t bits) {
    char hex[16];
    for (size_t i = 0; i < sizeof hex; i++, bits >>= 4)
        hex[i] = "0123456789abcdef"[bits & 0xF];
    buffer_append(out, hex, sizeof hex);
}

static void put_client(struct buffer *out, struct random *random) {
    const struct client *client = PICK(random, clients);
    put_text(out, ",\"device\":{\"type\":\"", client->type);
    put_text(out, "\",\"os\":\"", client->os);
    put_number(out, "\",\"version\":\"", 10 + random_below(random, 8));
    put_number(out, ".", random_below(random, 5));
    put_number(out, ".", random_below(random, 10));
    put_text(out, "\"},\"user_agent\":\"", client->before_version);
    put_number(out, "", 110 + random_below(random, 20));
    put_text(out, client->after_version, "\"");
}

static void put_tags(struct buffer *out, struct random *random) {
    const uint32_t count = random_below(random, 4), first = random_below(random, COUNT_OF(tags));
    put(out, ",\"tags\":[");
    for (uint32_t i = 0; i < count; i++) {
        put_text(out, i ? ",\"" : "\"", tags[(first + 2 * i) % COUNT_OF(tags)]);
        put(out, "\"");
    }
    put(out, "]");
}

void request_write(struct buffer *out, struct random *random, int64_t ts) {
    const struct outcome *outcome = pick_outcome(random);
    const int64_t latency_us = around(random, outcome->status >= 500 ? 600000 : 60000);
    put_number(out, "{\"ts\":", ts);
    put(out, ",\"request_id\":\"");
    put_id(out, random_next(random));
    put_id(out, random_next(random));
    put_text(out, "\",\"method\":\"", *PICK(random, methods));
    put_text(out, "\",\"path\":\"/api/v1/", *PICK(random, services));
    put_text(out, "/", *PICK(random, actions));
    put_number(out, "\",\"status\":", outcome->status);
    put_number(out, ",\"latency_ms\":", latency_us / 1000);
    put_number(out,
               latency_us % 1000 < 10    ? ".00"
               : latency_us % 1000 < 100 ? ".0"
                                         : ".",
               latency_us % 1000);
    put_number(out, ",\"bytes\":", around(random, 12000));
    put_text(out, ",\"country\":\"", *PICK(random, countries));
    put_number(out, "\",\"user_id\":", (int64_t)(random_mix(1 + random_below(random, USERS)) >> 1));
    put_client(out, random);
    put_tags(out, random);
    put_text(out, ",\"message\":\"", outcome->message);
    put(out, "\"}\n");
}
