/* What the mock servers share. They use plain sockets and none of the product's network code. */
#ifndef TESTS_TOOLS_LOOPBACK_H
#define TESTS_TOOLS_LOOPBACK_H

#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/buffer.h"

struct peer {
    int socket;
    FILE *in;   /* Reads the socket, and owns it. */
    int number; /* Connections count from 1. */
    void (*serve)(struct peer *peer);
};

static inline long whole_number(const char *text) {
    char *end;
    const long number = strtol(text, &end, 10);
    if (end == text || *end || number < 0)
        errx(2, "not a whole number: %s", text);
    return number;
}

static inline void append_to_file(const char *path, struct text content) {
    FILE *file = fopen(path, "a");
    if (!file || fwrite(content.data, 1, content.length, file) < content.length || fclose(file))
        err(1, "%s", path);
}

/* Returns false if the peer has gone. */
static inline bool send_text(const struct peer *peer, struct text text) {
    return send(peer->socket, text.data, text.length, MSG_NOSIGNAL) == (ssize_t)text.length;
}

/* Leaves a request's line and headers in `head`, with a NUL after them. */
static inline bool read_head(const struct peer *peer, struct buffer *head) {
    head->length = 0;
    for (int byte; (byte = getc(peer->in)) != EOF;) {
        buffer_printf(head, "%c", byte);
        if (head->length >= 4 && !strcmp(head->data + head->length - 4, "\r\n\r\n"))
            return true;
    }
    return false;
}

static inline void wait_for_hangup(const struct peer *peer) {
    while (getc(peer->in) != EOF)
        continue;
}

/* Prints the port, which the system picks if it is 0, once connections are being taken. */
static inline int listen_on_loopback(long port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        err(1, "port %ld", port);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return listener;
}

static inline void *run_peer(void *argument) {
    struct peer *peer = argument;
    peer->serve(peer);
    fclose(peer->in);
    free(peer);
    return NULL;
}

/* Gives each connection a thread, and closes it when `serve` returns. */
static inline _Noreturn void serve_for_ever(long port, void (*serve)(struct peer *peer)) {
    const int listener = listen_on_loopback(port);
    for (int number = 1;; number++) {
        struct peer *peer = xmalloc(sizeof *peer);
        *peer =
            (struct peer){.socket = accept(listener, NULL, NULL), .number = number, .serve = serve};
        peer->in = fdopen(peer->socket, "r");
        pthread_t thread;
        if (!peer->in || pthread_create(&thread, NULL, run_peer, peer))
            err(1, "accept");
        pthread_detach(thread);
    }
}

#endif
