#include "libcommon/io/relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/utf8.h"
#include "libcommon/time/clock.h"

enum {
    COPY_SIZE = 64 << 10,
    LEAST_SPLICE = 16 << 10,
    MOST_SPLICE = 1 << 20,
    LINE_GRACE_MS = 500, /* How long the rest of a line is waited for after a signal. */
};

struct relay {
    struct input *input;
    struct writer *writer;
    struct buffer read; /* Read but not passed on: only ever the start of a possible BOM. */
    bool may_splice, may_see_bom, ended;
    bool mid_line;
};

static int64_t bytes_waiting(const struct input *input) {
    struct stat status;
    if (input->kind == FILE_REGULAR)
        return fstat(input->fd, &status) < 0 ? 0 : status.st_size - lseek(input->fd, 0, SEEK_CUR);
    int count = 0;
    return ioctl(input->fd, FIONREAD, &count) < 0 ? 0 : count;
}

/* Leaves the last byte to be copied, since we must know whether it ends a line. Returns false if
 * it moved nothing. Where splice() fails, copying either works or names the side at fault. */
static bool splice_some(struct relay *relay) {
    const int64_t waiting =
        relay->may_splice && !relay->may_see_bom ? bytes_waiting(relay->input) : 0;
    if (waiting < LEAST_SPLICE)
        return false;
    writer_expect_plenty(relay->writer);
    const size_t wanted = (size_t)time_min(waiting - 1, MOST_SPLICE);
    const ssize_t moved = splice(relay->input->fd, NULL, relay->writer->fd, NULL, wanted, 0);
    relay->may_splice = moved > 0;
    if (moved > 0) {
        input_count(relay->input, (size_t)moved);
        relay->mid_line = true;
    }
    return moved > 0;
}

static void pass_on(struct relay *relay, struct text bytes) {
    if (bytes.length > 0)
        relay->mid_line = text_end(bytes)[-1] != '\n';
    writer_put(relay->writer, bytes, 0);
    writer_flush(relay->writer);
    relay->read.length = 0;
}

static void copy_some(struct relay *relay, bool to_line_end) {
    const ssize_t count =
        input_read(relay->input, buffer_reserve(&relay->read, COPY_SIZE), COPY_SIZE);
    relay->ended = count == 0;
    relay->read.length += count > 0 ? (size_t)count : 0;
    struct text bytes = buffer_text(&relay->read);
    if (relay->may_see_bom && text_starts_with(bytes, UTF8_BOM))
        bytes = text_from(bytes, UTF8_BOM.length);
    else if (relay->may_see_bom && text_starts_with(UTF8_BOM, bytes) && !relay->ended)
        return;
    relay->may_see_bom = false;
    const char *newline = to_line_end ? memrchr(bytes.data, '\n', bytes.length) : NULL;
    pass_on(relay, newline ? text_between(bytes.data, newline + 1) : bytes);
}

static void finish_line(struct relay *relay) {
    const struct input *input = relay->input;
    const int64_t deadline = clock_steady_ms() + LINE_GRACE_MS;
    while (relay->mid_line && !relay->ended && !input->run->halted && clock_steady_ms() < deadline)
        if (run_wait(input->run, input->fd, LINE_GRACE_MS))
            copy_some(relay, true);
}

static void relay_file(struct relay *relay) {
    struct input *input = relay->input;
    while (!relay->ended && !input_must_stop(input))
        if (run_wait(input->run, input->fd, NEVER) && !splice_some(relay))
            copy_some(relay, false);
    finish_line(relay);
}

void relay(struct input *input, struct writer *writer, bool tidy) {
    for (bool ended = true; ended && input_open(input); input_close(input)) {
        struct relay file = {input, writer, .may_splice = !writer->terminal, .may_see_bom = tidy};
        relay_file(&file);
        if (tidy && file.mid_line && !input->run->halted)
            pass_on(&file, TEXT("\n"));
        buffer_free(&file.read);
        ended = file.ended;
    }
}
