/* The messages of an SQS queue. The queue itself is the position: a message is deleted only once it
 * has been written out. */
#include <inttypes.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/table.h"
#include "libcommon/base/utf8.h"
#include "libcommon/cli/report.h"
#include "libcommon/event/parser.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"
#include "libcommon/net/aws.h"
#include "mantis-source/outlet.h"
#include "mantis-source/sources.h"

enum { MOST_AT_ONCE = 10, LONG_WAIT_SECONDS = 20, SHORT_WAIT_SECONDS = 1 };
enum { MOST_REMEMBERED = 100000, REST_MS = 1000 };

struct config {
    const char *until;
    int64_t visibility_ms;
    struct format_options format;
    struct retry_options retry;

    /* What the queue's URL shows. The region may be NULL. */
    const char *origin, *region;
};

static const struct option_spec options[] = {
    {"until", OPT_STRING, offsetof(struct config, until), "end",
     .help = "stop when the queue is empty"},
    {"visibility", OPT_DURATION, offsetof(struct config, visibility_ms), "DUR",
     .help = "hide a message from others for this long (default: as the queue says)", .least = 1000,
     .most = 12 * 3600000},
    {0},
};

struct polling {
    const struct config *config;
    const char *queue;
    struct outlet outlet;
    struct aws aws;
    struct decoder *decoder;
    struct arena arena; /* For one round. */
    struct buffer request, spare;
    const char *message_name;
    struct table left; /* The names of the messages that were rejected, and are still queued. */
    bool warned;
};

static void start_request(struct polling *self) {
    self->request.length = 0;
    buffer_printf(&self->request, "{\"QueueUrl\":");
    string_write(&self->request, text_of(self->queue));
}

/* Gives the answer, which lasts until the next call, or a missing value. */
static struct value call(struct polling *self, const char *action, int64_t wait_seconds,
                         struct error *err) {
    struct arena *arena = &self->arena;
    struct remote *remote = &self->aws.remote;
    const struct text body = buffer_text(&self->request);
    struct exchange_spec spec = {.url = arena_printf(arena, "%s/", self->aws.endpoint).data,
                                 .body = &body,
                                 .media_type = "application/x-amz-json-1.0",
                                 .timeout_ms = 1000 * wait_seconds + remote->retry.timeout_ms};
    strings_add(arena, &spec.headers,
                arena_printf(arena, "X-Amz-Target: AmazonSQS.%s", action).data);
    if (aws_ask(&self->aws, spec, err) < 0)
        return MISSING_VALUE;
    const struct value answer =
        parser_read(&(struct parser){.max_depth = 16}, remote->outcome.body);
    if (answer.kind == VALUE_OBJECT)
        return answer;
    error_set(err, "the answer is not that of SQS; check the URL and AWS_ENDPOINT_URL");
    return MISSING_VALUE;
}

static struct value receive(struct polling *self, struct error *err) {
    const int64_t wait = self->config->until ? SHORT_WAIT_SECONDS : LONG_WAIT_SECONDS;
    start_request(self);
    buffer_printf(&self->request, ",\"MaxNumberOfMessages\":%d,\"WaitTimeSeconds\":%" PRId64,
                  MOST_AT_ONCE, wait);
    if (self->config->visibility_ms != OPTION_UNSET)
        buffer_printf(&self->request, ",\"VisibilityTimeout\":%" PRId64,
                      self->config->visibility_ms / 1000);
    buffer_append_byte(&self->request, '}');
    return call(self, "ReceiveMessage", wait, err);
}

static const char *locate(struct outlet *outlet) {
    return CONTAINER_OF(outlet, struct polling, outlet)->message_name;
}

static struct text name_of(struct polling *self, struct value message) {
    const char *id = json_get_string(message, "MessageId", &self->arena);
    return arena_printf(&self->arena, "message %s", id ? id : "");
}

static void remember_left(struct polling *self, struct text name) {
    if (self->left.count == MOST_REMEMBERED)
        table_remove(&self->left, table_first(&self->left));
    table_insert(&self->left, name);
}

/* Returns true if it is done with. One that is rejected and not kept stays for the dead-letter
 * queue, and is not counted again when it comes back. */
static bool take_message(struct polling *self, struct value message) {
    struct outlet *outlet = &self->outlet;
    const struct value body = json_get(message, "Body");
    const struct text name = name_of(self, message);
    const int64_t taken = outlet->taken, rejected = outlet->rejected;
    self->message_name = name.data;
    if (!value_is_string(body) || table_find(&self->left, name))
        return false;
    outlet_take_message(outlet, self->decoder, string_content(body, &self->spare));
    if (outlet->taken > taken || outlet->rejected == rejected || outlet->run->options.rejects)
        return true;
    remember_left(self, name);
    return false;
}

/* Writes the messages out, and makes the request that deletes them. Returns how many that has. */
static size_t take_messages(struct polling *self, struct value messages) {
    size_t count = 0;
    struct value none, message;
    start_request(self);
    buffer_printf(&self->request, ",\"Entries\":[");
    for (struct walk walk = walk_start(messages); walk_next(&walk, &none, &message);) {
        const struct value receipt = json_get(message, "ReceiptHandle");
        if (value_is_string(receipt) && take_message(self, message)) {
            buffer_printf(&self->request, "%s{\"Id\":\"%zu\",\"ReceiptHandle\":%.*s}",
                          count ? "," : "", count, TEXT_FORMAT(value_span(receipt)));
            count++;
        }
    }
    buffer_printf(&self->request, "]}");
    return outlet_flush(&self->outlet) ? count : 0;
}

/* The answer is 200 even where some were not deleted. */
static int delete_taken(struct polling *self, struct error *err) {
    self->aws.remote.retry.delivers = true;
    const struct value answer = call(self, "DeleteMessageBatch", 0, err);
    self->aws.remote.retry.delivers = false;
    if (value_is_null(answer))
        return error_prefix(
            err, "messages that were written out could not be deleted, and will come again");
    const char *code =
        json_get_string(json_element(json_get(answer, "Failed"), 0), "Code", &self->arena);
    if (code && !self->warned)
        report("%s: a message could not be deleted (%s), and will come again", self->queue, code);
    self->warned |= code != NULL;
    return 0;
}

static bool has_news(struct polling *self, struct value messages) {
    struct value none, message;
    for (struct walk walk = walk_start(messages); walk_next(&walk, &none, &message);)
        if (!table_find(&self->left, name_of(self, message)))
            return true;
    return false;
}

static int poll_queue(struct polling *self, struct error *err) {
    size_t stale = 0;
    for (struct retry *retry = &self->aws.remote.retry; !retry_must_stop(retry);) {
        arena_reset(&self->arena);
        const struct value answer = receive(self, err), messages = json_get(answer, "Messages");
        if (value_is_null(answer))
            return retry_must_stop(retry) ? 0 : -1;
        if (has_news(self, messages)) {
            stale = 0;
            if (take_messages(self, messages) > 0 && delete_taken(self, err) < 0)
                return -1;
        } else if (self->config->until) {
            /* New messages may stand behind those that have come back, until one has twice. */
            stale += json_count(messages);
            if (json_count(messages) == 0 || stale > self->left.count)
                return 0;
        } else if (json_count(messages) > 0) { /* A queue may hand them back at once. */
            run_wait(self->outlet.run, -1, REST_MS);
        }
    }
    return 0;
}

static void run_sqs(struct errand *errand) {
    const struct config *config = errand->config;
    struct polling self = {config, .queue = errand->operands.items[0], .left = table_new(1)};
    outlet_open(&self.outlet, errand, &config->format);
    self.outlet.locate = locate;
    self.decoder =
        decoder_new(&self.outlet.decoding, format_or(&config->format, FORMAT_JSON), self.queue);
    struct error err;
    if (aws_open(&self.aws, retry_new(errand->run, self.queue, &config->retry, false), "sqs",
                 config->region, config->origin, &err) < 0 ||
        poll_queue(&self, &err) < 0) {
        error_prefix(&err, self.queue);
        run_fail(errand->run, &err);
    }
    aws_close(&self.aws);
    decoder_free(self.decoder);
    outlet_close(&self.outlet);
    arena_free(&self.arena);
    table_free(&self.left);
    buffer_free(&self.request);
    buffer_free(&self.spare);
}

static int read_queue_url(const char *url, struct arena *arena, struct config *config,
                          struct error *err) {
    const bool is_url = text_starts_with(text_of(url), TEXT("http://")) ||
                        text_starts_with(text_of(url), TEXT("https://"));
    const char *host = is_url ? strstr(url, "//") + 2 : "", *path = strchrnul(host, '/');
    if (strchr(url, '@'))
        return error_set(err, "a queue's URL holds no password; set AWS_SECRET_ACCESS_KEY");
    if (path == host || !*path || !path[1] || utf8_find_invalid(text_of(url)))
        return error_set(
            err, "\"%s\" is not of the form https://sqs.REGION.amazonaws.com/ACCOUNT/QUEUE", url);
    config->origin = arena_copy(arena, text_between(url, path)).data;
    const char *domain = strstr(config->origin, ".amazonaws.com");
    if (domain && text_starts_with(text_of(host), TEXT("sqs."))) {
        const char *region = host + strlen("sqs.");
        config->region = arena_copy(arena, (struct text){region, strcspn(region, ".")}).data;
    }
    return 0;
}

static int check(struct errand *errand, struct error *err) {
    struct config *config = errand->config;
    errand->replays = errand->splits = true;
    if (config->until && strcmp(config->until, "end") != 0)
        return error_set(err, "--until takes only \"end\" here");
    if (read_queue_url(errand->operands.items[0], errand->arena, config, err) < 0)
        return -1;
    return outlet_check_format(errand, &config->format, err);
}

const struct connector sqs_source = {
    .name = "sqs",
    .operands = "URL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "take the messages of a queue, and delete each once it is written out",
    .options = options,
    .more_options = {{reading_option_specs, offsetof(struct config, format)},
                     {codec_option_specs, offsetof(struct config, format)},
                     {retry_option_specs, offsetof(struct config, retry)}},
    .config_size = sizeof(struct config),
    .check = check,
    .run = run_sqs,
};
