/* libmql in an event loop: runs a query over standard input, and closes windows on time even while
 * no events come.
 *
 *     cc -o live-query live-query.c $(pkg-config --cflags --libs mql)
 *     mantis-source synthetic --rate 100 | ./live-query 'select count(*) window 1s'
 *
 * Options such as --time go after the query. */
#include <limits.h>
#include <mql.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct input {
    char bytes[1 << 16];
    size_t held; /* The start of a line whose end has yet to come. */
    bool ended;
};

static int print_row(void *context, const char *json, size_t length) {
    (void)context;
    return printf("%.*s\n", (int)length, json) < 0 || fflush(stdout) != 0;
}

static int print_loss(void *context, enum mql_loss kind, const char *record, size_t length,
                      const char *cause) {
    (void)context;
    (void)kind;
    fprintf(stderr, "live-query: %s: %.*s\n", cause, (int)length, record);
    return 0;
}

/* Reads once, and pushes the lines that are whole. */
static bool push_input(struct mql *query, struct input *input) {
    if (input->held == sizeof input->bytes) {
        fprintf(stderr, "live-query: a line is longer than %zu bytes\n", sizeof input->bytes);
        return false;
    }
    const ssize_t count =
        read(STDIN_FILENO, input->bytes + input->held, sizeof input->bytes - input->held);
    if (count < 0) {
        perror("live-query: read");
        return false;
    }
    input->ended = count == 0;
    input->held += (size_t)count;
    size_t whole = input->held;
    while (!input->ended && whole > 0 && input->bytes[whole - 1] != '\n')
        whole--;
    const enum mql_status status = mql_push(query, input->bytes, whole);
    input->held -= whole;
    memmove(input->bytes, input->bytes + whole, input->held);
    return status >= MQL_OK;
}

static bool run(struct mql *query) {
    struct input input = {.held = 0};
    int64_t wait_ms;
    while (!input.ended && mql_tick(query, &wait_ms) == MQL_OK) {
        struct pollfd readable = {.fd = STDIN_FILENO, .events = POLLIN};
        const int timeout = wait_ms < INT_MAX ? (int)wait_ms : INT_MAX;
        if (poll(&readable, 1, timeout) > 0 && !push_input(query, &input))
            return false;
    }
    return mql_finish(query, 0) == MQL_OK;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: live-query QUERY [OPTION...]\n");
        return 2;
    }
    const struct mql_handlers handlers = {.row = print_row, .loss = print_loss};
    struct mql_error error;
    struct mql *query = mql_compile(argv[1], (const char *const *)argv + 2, &handlers, &error);
    if (!query) {
        fprintf(stderr, "live-query: %s\n", error.message);
        return 2;
    }
    const bool done = run(query);
    mql_free(query);
    return done ? 0 : 1;
}
