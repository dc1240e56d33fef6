#include "mantis-sink/link/seats.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/time/clock.h"

enum { LOBBY_SIZE = 64, WARN_EVERY_MS = 10000 }; /* Beyond those who have seats to take. */

struct guest {
    struct channel channel;
    struct seats *seats;
    struct guest **place; /* In the lobby, until it is seated. */
    struct seat *seat;
    struct buffer heard;
};

static struct guest *guest_of(struct channel *channel) {
    return CONTAINER_OF(channel, struct guest, channel);
}

static void refuse(struct guest *guest, const char *why) {
    control_write(&guest->channel.out, (struct control){CONTROL_REFUSED, .string = text_of(why)});
    channel_finish(&guest->channel);
}

static void turn_away(struct guest *guest, const char *why) {
    struct seats *seats = guest->seats;
    const int64_t now = clock_steady_ms();
    if (seats->warned_at == 0 || now - seats->warned_at >= WARN_EVERY_MS) {
        report("link: turned a caller away: %s", why);
        seats->warned_at = now;
    }
    refuse(guest, why);
}

static const char *fault_of(const struct seats *seats, struct control hello) {
    if (hello.kind != CONTROL_HELLO)
        return "this is a link between the workers of a job";
    if (!text_equals_secretly(hello.string, text_of(seats->token)))
        return "its MANTIS_LINK_TOKEN is not that of this job";
    if (hello.numbers[0] != LINK_VERSION)
        return "it speaks another version of the link";
    if (hello.numbers[2] != (int64_t)seats->count || hello.numbers[1] < 0 ||
        hello.numbers[1] >= hello.numbers[2])
        return "its --share does not fit the --to of this link";
    return NULL;
}

static void unseat(struct guest *guest) {
    struct seats *seats = guest->seats;
    if (!guest->seat)
        return;
    struct hand *hand = &seats->hands[guest->seat - seats->list];
    guest->seat->sent_before += hand->records;
    *hand = (struct hand){.out = &seats->discarded};
    guest->seat->guest = NULL;
    guest->seat->told_end = false;
    guest->seat = NULL;
}

static void enter_lobby(struct guest *guest) {
    struct seats *seats = guest->seats;
    seats->arrivals++;
    guest->place = table_insert(
        &seats->lobby, (struct text){(const char *)&seats->arrivals, sizeof seats->arrivals});
    *guest->place = guest;
    channel_set_deadline(&guest->channel, LINK_GREETING_SECONDS);
}

/* A worker that takes the place of another may call before the old connection is known to be dead.
 * If the other lives it is told, or the two would take the seat from each other for ever. */
static void seat(struct guest *guest, size_t index) {
    struct seats *seats = guest->seats;
    struct guest *sitting = seats->list[index].guest;
    if (sitting) {
        unseat(sitting);
        enter_lobby(sitting);
        refuse(sitting, "another worker with the same --share has taken its place");
    }
    table_remove(&seats->lobby, guest->place);
    guest->place = NULL;
    guest->seat = &seats->list[index];
    guest->seat->guest = guest;
    seats->hands[index] = (struct hand){.out = &guest->channel.out};
    channel_set_deadline(&guest->channel, 0);
    control_write(
        &guest->channel.out,
        (struct control){CONTROL_WELCOME, .numbers = {LINK_VERSION, guest->seat->sent_before}});
    channel_flush(&guest->channel);
}

static void take_line(struct guest *guest, struct control control) {
    if (guest->seat) {
        guest->seat->finished = guest->seat->told_end && control_is_end(control);
        channel_abort(&guest->channel);
    } else if (fault_of(guest->seats, control)) {
        turn_away(guest, fault_of(guest->seats, control));
    } else {
        seat(guest, (size_t)control.numbers[1]);
        guest->seats->on_change(guest->seats);
    }
}

static void on_data(struct channel *channel, struct text bytes) {
    struct guest *guest = guest_of(channel);
    buffer_append_text(&guest->heard, bytes);
    const struct text heard = buffer_text(&guest->heard);
    const char *newline = memchr(heard.data, '\n', heard.length);
    if (bytes.length == 0) {
        channel_abort(channel);
    } else if (newline || heard.length > LINK_LONGEST_GREETING || !is_control(heard)) {
        take_line(guest,
                  control_read(newline ? text_trim(text_between(heard.data, newline)) : TEXT("")));
        buffer_free(&guest->heard);
    }
}

static void on_sent(struct channel *channel) {
    guest_of(channel)->seats->on_change(guest_of(channel)->seats);
}

static void on_closed(struct channel *channel) {
    struct guest *guest = guest_of(channel);
    struct seats *seats = guest->seats;
    const bool was_seated = guest->seat != NULL;
    if (was_seated && !guest->seat->finished && seats->tells_of_leavers && seats->on_change)
        report("link: worker %td has left before the end of the stream; waiting for it to return",
               guest->seat - seats->list);
    unseat(guest);
    if (guest->place)
        table_remove(&seats->lobby, guest->place);
    buffer_free(&guest->heard);
    free(guest);
    if (was_seated && seats->on_change)
        seats->on_change(seats);
}

/* A crowd of strangers cannot keep a worker out, since the oldest of them makes way. */
static void on_connection(struct door *door, int fd) {
    static const struct channel_handlers handlers = {on_data, on_sent, channel_abort, on_closed};
    struct seats *seats = CONTAINER_OF(door, struct seats, door);
    if (seats->lobby.count >= seats->count + LOBBY_SIZE)
        channel_destroy(&(*(struct guest **)table_first(&seats->lobby))->channel);
    struct guest *guest = xcalloc(1, sizeof *guest);
    channel_open(&guest->channel, door->loop, fd, door->tls, &handlers);
    guest->seats = seats;
    enter_lobby(guest);
}

bool seats_open(struct seats *seats, struct run *run, struct ev_loop *loop,
                const struct door_options *options) {
    seats->door = (struct door){loop, on_connection, "set MANTIS_LINK_TOKEN, or give",
                                .guarded = *seats->token != '\0'};
    seats->list = xcalloc(seats->count, sizeof *seats->list);
    seats->hands = xcalloc(seats->count, sizeof *seats->hands);
    seats->lobby = table_new(sizeof(struct guest *));
    for (size_t i = 0; i < seats->count; i++)
        seats->hands[i].out = &seats->discarded;
    return door_open(&seats->door, run, options);
}

void seats_close(struct seats *seats) {
    seats->on_change = NULL;
    for (struct guest *const *waiting; (waiting = table_first(&seats->lobby));)
        channel_destroy(&(*waiting)->channel);
    for (size_t i = 0; i < seats->count; i++)
        if (seats->list[i].guest)
            channel_destroy(&seats->list[i].guest->channel);
    door_free(&seats->door);
    table_free(&seats->lobby);
    buffer_free(&seats->discarded);
    free(seats->list);
    free(seats->hands);
}

bool seats_are_full(const struct seats *seats) {
    for (size_t i = 0; i < seats->count; i++)
        if (!seats->list[i].guest || seats->list[i].guest->channel.state != CHANNEL_OPEN)
            return false;
    return true;
}

int64_t seats_take_undelivered(struct seats *seats) {
    int64_t count = 0;
    for (size_t i = 0; i < seats->count; i++) {
        if (!seats->list[i].guest) {
            count += seats->hands[i].records;
            seats->hands[i].records = 0;
        }
    }
    return count;
}

void seats_flush(struct seats *seats, size_t least) {
    buffer_reset(&seats->discarded);
    for (size_t i = 0; i < seats->count; i++) {
        struct channel *channel = seats->list[i].guest ? &seats->list[i].guest->channel : NULL;
        if (channel && channel_backlog(channel) >= least && !ev_is_active(&channel->writer))
            channel_flush(channel);
        seats->hands[i].backlog = channel ? channel_backlog(channel) : 0;
    }
}

size_t seats_tell_end(struct seats *seats, enum control_kind end) {
    size_t waiting = 0;
    for (size_t i = 0; i < seats->count; i++) {
        struct seat *seat = &seats->list[i];
        if (seat->guest && !seat->told_end)
            control_write(seats->hands[i].out,
                          (struct control){end, .numbers = {seats->hands[i].records}});
        seat->told_end = seat->guest != NULL;
        waiting += seat->guest && !seat->finished;
    }
    seats_flush(seats, 1);
    return waiting;
}

bool seats_are_finished(const struct seats *seats) {
    for (size_t i = 0; i < seats->count; i++)
        if (!seats->list[i].finished)
            return false;
    return true;
}
