/* An HTTP server that records its requests, and answers them as a script says.
 *
 *     receiver PORT [OPTION...] [ANSWER...]
 *
 * Each request takes the next answer, and the last one serves from then on. Without any it is 200.
 *
 *     503, 429:retry-after=1    a status, perhaps with one header
 *     close, reset              no answer: end the connection, gently or not
 *     hang                      no answer, for as long as the client waits
 *     hold                      200, once there is a file called "release"
 *
 * A request that one of these options refuses takes no answer from the script.
 *
 *     --require 'NAME: VALUE'   401 without this header
 *     --max-body BYTES          413 for a longer body
 *     --refuse TEXT             400 for a body that holds this
 *     --echo-path               every refusal quotes the request's path, as some servers do
 *
 * Before it answers, it adds to these in the current folder; after a restart it carries on.
 *
 *     requests    {"n","ms","connection","method","path","headers","length","status"} a line, with
 *                 the headers' names in lower case, and a word for the status if none was given
 *     N.body      the body of request N, from 1
 *     accepted    the bodies that got a 2xx, one after another */
#include <ctype.h>
#include <getopt.h>
#include <jansson.h>
#include <time.h>

#include "tests/tools/loopback.h"

struct request {
    struct buffer head, body;
    const char *method, *path; /* In `head`. */
    json_t *headers;
    bool is_authorised;
};

static struct {
    const char *required_header, *refused_text;
    size_t max_body;
    bool echoes_path;
} rules = {.max_body = SIZE_MAX};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Of the script and the files. */
static char **script;
static int last_request;

static const char *header(const struct request *request, const char *name) {
    return json_string_value(json_object_get(request->headers, name));
}

static void add_header(struct request *request, char *line) {
    if (rules.required_header && !strcmp(line, rules.required_header))
        request->is_authorised = true;
    char *name = strsep(&line, ":");
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    json_object_set_new(request->headers, name, json_string(line ? line + strspn(line, " ") : ""));
}

static bool parse_head(struct request *request) {
    char *rest;
    request->method = strtok_r(request->head.data, " ", &rest);
    request->path = strtok_r(NULL, " ", &rest);
    if (!request->path || !strtok_r(NULL, "\r\n", &rest))
        return false;
    json_object_clear(request->headers);
    request->is_authorised = !rules.required_header;
    for (char *line; (line = strtok_r(NULL, "\r\n", &rest));)
        add_header(request, line);
    return true;
}

static bool read_body(const struct peer *peer, struct request *request) {
    const char *declared = header(request, "content-length");
    const size_t length = declared ? (size_t)whole_number(declared) : 0;
    if (header(request, "expect"))
        send_text(peer, TEXT("HTTP/1.1 100 Continue\r\n\r\n"));
    request->body.length = 0;
    request->body.length = fread(buffer_reserve(&request->body, length), 1, length, peer->in);
    return request->body.length == length;
}

static const char *choose_answer(const struct request *request) {
    const struct text body = buffer_text(&request->body);
    const char *refused = rules.refused_text;
    if (header(request, "transfer-encoding"))
        return "411:connection=close";
    if (!request->is_authorised)
        return "401";
    if (body.length > rules.max_body)
        return "413";
    if (refused && memmem(body.data, body.length, refused, strlen(refused)))
        return "400";
    if (!script[0])
        return "200";
    return script[1] ? *script++ : *script;
}

static int status_of(const char *answer) { /* 0 for a word. */
    return (int)strtol(answer, NULL, 10);
}

static json_int_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void log_request(const struct peer *peer, const struct request *request,
                        const char *answer) {
    json_t *status = status_of(answer) ? json_integer(status_of(answer)) : json_string(answer);
    json_t *entry =
        json_pack("{si sI si ss ss sO sI so}", "n", last_request, "ms", now_ms(), "connection",
                  peer->number, "method", request->method, "path", request->path, "headers",
                  request->headers, "length", (json_int_t)request->body.length, "status", status);
    char *json = json_dumps(entry, JSON_COMPACT);
    if (!json)
        errx(1, "request %d is not in UTF-8", last_request);
    struct buffer line = {0};
    buffer_printf(&line, "%s\n", json);
    append_to_file("requests", buffer_text(&line));
    buffer_free(&line);
    free(json);
    json_decref(entry);
}

static const char *body_path(int number) {
    static char path[32];
    snprintf(path, sizeof path, "%d.body", number);
    return path;
}

/* Returns the answer. The log comes last, so that a test that waits for it finds the rest. */
static const char *record(const struct peer *peer, const struct request *request) {
    pthread_mutex_lock(&lock);
    const char *answer = choose_answer(request);
    append_to_file(body_path(++last_request), buffer_text(&request->body));
    if (status_of(answer) / 100 == 2)
        append_to_file("accepted", buffer_text(&request->body));
    log_request(peer, request, answer);
    pthread_mutex_unlock(&lock);
    return answer;
}

static void send_answer(const struct peer *peer, const struct request *request,
                        const char *answer) {
    const int status = status_of(answer);
    const char *colon = strchr(answer, ':'), *equals = strchr(answer, '=');
    struct buffer body = {0}, out = {0};
    if (status >= 400)
        buffer_printf(&body, "refused %s\n", rules.echoes_path ? request->path : "by the script");
    buffer_printf(&out, "HTTP/1.1 %d Scripted\r\nContent-Length: %zu\r\n", status, body.length);
    if (colon && equals)
        buffer_printf(&out, "%.*s: %s\r\n", (int)(equals - colon - 1), colon + 1, equals + 1);
    buffer_printf(&out, "\r\n%.*s", TEXT_FORMAT(buffer_text(&body)));
    send_text(peer, buffer_text(&out));
    buffer_free(&body);
    buffer_free(&out);
}

static void accept_when_released(const struct peer *peer, const struct request *request) {
    while (access("release", F_OK) != 0)
        usleep(10 * 1000);
    pthread_mutex_lock(&lock);
    append_to_file("accepted", buffer_text(&request->body));
    pthread_mutex_unlock(&lock);
    send_answer(peer, request, "200");
}

/* Returns whether the connection stays open. */
static bool carry_out(const struct peer *peer, const struct request *request, const char *answer) {
    const struct linger abruptly = {.l_onoff = 1};
    if (status_of(answer)) {
        send_answer(peer, request, answer);
        return !strstr(answer, ":connection=close");
    }
    if (!strcmp(answer, "hold")) {
        accept_when_released(peer, request);
        return true;
    }
    if (!strcmp(answer, "hang"))
        wait_for_hangup(peer);
    else if (!strcmp(answer, "reset"))
        setsockopt(peer->socket, SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly);
    else if (strcmp(answer, "close"))
        errx(2, "no such answer: %s", answer);
    return false;
}

static void receive(struct peer *peer) {
    struct request request = {.headers = json_object()};
    while (read_head(peer, &request.head) && parse_head(&request) && read_body(peer, &request) &&
           carry_out(peer, &request, record(peer, &request)))
        continue;
    buffer_free(&request.head);
    buffer_free(&request.body);
    json_decref(request.headers);
}

static void read_rules(int argc, char **argv) {
    static const struct option options[] = {
        {"require", required_argument, NULL, 'h'},
        {"max-body", required_argument, NULL, 'm'},
        {"refuse", required_argument, NULL, 'r'},
        {"echo-path", no_argument, NULL, 'e'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'h')
            rules.required_header = optarg;
        else if (option == 'm')
            rules.max_body = (size_t)whole_number(optarg);
        else if (option == 'r')
            rules.refused_text = optarg;
        else if (option == 'e')
            rules.echoes_path = true;
        else
            exit(2);
    }
}

int main(int argc, char **argv) {
    read_rules(argc, argv);
    if (optind == argc)
        errx(2, "usage: receiver PORT [OPTION...] [ANSWER...]");
    script = argv + optind + 1;
    while (access(body_path(last_request + 1), F_OK) == 0)
        last_request++;
    append_to_file("requests", TEXT(""));
    append_to_file("accepted", TEXT(""));
    serve_for_ever(whole_number(argv[optind]), receive);
}
