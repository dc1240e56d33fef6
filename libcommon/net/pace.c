#include "libcommon/net/pace.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "libcommon/cli/units.h"
#include "libcommon/time/clock.h"

enum {
    LOOK_EVERY_MS = 200,
    MOST_SOCKETS = 16384, /* Any more keep the share that they start with. */
};

struct paced {
    int fd;
    uint64_t cookie; /* It tells this socket from a later one with the same descriptor. */
    uint64_t sent;
};

static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    int64_t rate, share;
    struct paced *sockets;
    int64_t *demands;
    size_t count;
} pacer = {PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

int64_t pace_fair_share(int64_t rate, const int64_t *demands, size_t count) {
    int64_t share = count > 0 ? rate / (int64_t)count : rate;
    for (int64_t before = -1; share > before;) {
        int64_t left = rate, wanting = 0;
        for (size_t i = 0; i < count; i++) {
            wanting += demands[i] >= share;
            left -= demands[i] < share ? demands[i] : 0;
        }
        if (wanting == 0)
            return rate;
        before = share;
        share = left / wanting;
    }
    return time_max(1, share);
}

static uint64_t cookie_of(int fd) {
    uint64_t cookie = 0;
    getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof cookie});
    return cookie;
}

static void set_pace(int fd, int64_t rate) {
    setsockopt(fd, SOL_SOCKET, SO_MAX_PACING_RATE, &(unsigned long){(unsigned long)rate},
               sizeof(unsigned long));
}

/* Returns -1 once it is closed. One with a stalled reader has a backlog, but no use for a share. */
static int64_t take_demand(struct paced *socket, int64_t elapsed_ms) {
    struct tcp_info info = {.tcpi_snd_wnd = UINT32_MAX}; /* An old kernel does not say. */
    if (cookie_of(socket->fd) != socket->cookie ||
        getsockopt(socket->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) < 0)
        return -1;
    const int64_t sent = (int64_t)(info.tcpi_bytes_acked - socket->sent);
    socket->sent = info.tcpi_bytes_acked;
    return info.tcpi_notsent_bytes > 0 && info.tcpi_snd_wnd >= info.tcpi_snd_mss
               ? ALL_IT_CAN_GET
               : 1000 * sent / time_max(1, elapsed_ms);
}

static void divide_rate(int64_t elapsed_ms) {
    size_t open = 0;
    for (size_t i = 0; i < pacer.count; i++)
        if ((pacer.demands[open] = take_demand(&pacer.sockets[i], elapsed_ms)) >= 0)
            pacer.sockets[open++] = pacer.sockets[i];
    pacer.count = open;
    const int64_t share = pace_fair_share(pacer.rate, pacer.demands, open);
    for (size_t i = 0; i < open && share != pacer.share; i++)
        set_pace(pacer.sockets[i].fd, share);
    pacer.share = share;
}

static void *keep_dividing(void *unused) {
    for (int64_t before = clock_steady_ms(), now;; before = now) {
        poll(NULL, 0, LOOK_EVERY_MS);
        now = clock_steady_ms();
        pthread_mutex_lock(&pacer.lock);
        divide_rate(now - before);
        pthread_mutex_unlock(&pacer.lock);
    }
    return unused;
}

/* This may be inside a user's application, so it takes no signal and never ends the program. With
 * no thread to be had, each socket has the whole rate. */
static void start_pacer(void) {
    const char *setting = getenv("MANTIS_NETWORK");
    int64_t rate;
    if (!setting || !units_read_size(text_of(setting), &rate) || rate == 0)
        return;
    pacer.rate = pacer.share = rate;
    pacer.demands = calloc(MOST_SOCKETS, sizeof *pacer.demands);
    pacer.sockets = pacer.demands ? calloc(MOST_SOCKETS, sizeof *pacer.sockets) : NULL;
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    pthread_t thread;
    if (pacer.sockets && pthread_create(&thread, NULL, keep_dividing, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

/* The kernel would take megabytes, which at a slow pace are minutes with no sign of progress. */
static void shorten_queue(int fd) {
    enum { LEAST = 16 << 10, MOST = 4 << 20 };
    const int bytes = (int)time_max(LEAST, time_min(pacer.rate / 4, MOST));
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof bytes);
}

void pace_socket(int fd) {
    pthread_once(&pacer.once, start_pacer);
    if (pacer.rate == 0)
        return;
    shorten_queue(fd);
    pthread_mutex_lock(&pacer.lock);
    set_pace(fd, pacer.share);
    if (pacer.sockets && pacer.count < MOST_SOCKETS)
        pacer.sockets[pacer.count++] = (struct paced){fd, .cookie = cookie_of(fd)};
    pthread_mutex_unlock(&pacer.lock);
}
