/* mantis-sink sse 2>&1 | subscribers FILE: opens a connection for each query in the file, and at
 * the end of the stream says how many events each got, in the words of mql --count. */
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/bench/subscribe.h"

enum { MOST = 4096, AT_A_TIME = 256 };

struct subscriber {
    int fd;
    bool in_line;
    long events;
};

/* Of what the sink sends these subscribers, only an event's line starts with a "d". */
static bool read_some(struct subscriber *self) {
    static char bytes[1 << 18];
    const ssize_t length = read(self->fd, bytes, sizeof bytes);
    if (length < 0)
        err(1, "read");
    for (const char *at = bytes, *end = bytes + length; at < end;) {
        self->events += !self->in_line && *at == 'd';
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        self->in_line = !newline;
        at = newline ? newline + 1 : end;
    }
    return length > 0;
}

static int subscribe_all(const char *path, struct subscriber *all, int poller) {
    FILE *queries = fopen(path, "r");
    if (!queries)
        err(1, "%s", path);
    const uint16_t port = await_port();
    int count = 0;
    for (char query[1024]; count < MOST && fgets(query, sizeof query, queries); count++) {
        all[count].fd = subscribe(port, query);
        struct epoll_event interest = {EPOLLIN, {.ptr = &all[count]}};
        if (epoll_ctl(poller, EPOLL_CTL_ADD, all[count].fd, &interest) < 0)
            err(1, "epoll");
    }
    fclose(queries);
    return count;
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "usage: mantis-sink sse 2>&1 | subscribers FILE");
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    static struct subscriber all[MOST];
    const int poller = epoll_create1(0), count = subscribe_all(argv[1], all, poller);
    for (int connected = count; connected > 0;) {
        struct epoll_event ready[AT_A_TIME];
        for (int i = epoll_wait(poller, ready, AT_A_TIME, -1) - 1; i >= 0; i--) {
            struct subscriber *subscriber = ready[i].data.ptr;
            if (!read_some(subscriber)) {
                close(subscriber->fd);
                connected--;
            }
        }
    }
    for (int i = 0; i < count; i++)
        printf("{\"query\":%d,\"matches\":%ld}\n", i + 1, all[i].events);
    return 0;
}
