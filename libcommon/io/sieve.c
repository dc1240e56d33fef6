#include "libcommon/io/sieve.h"

#include <fcntl.h>
#include <unistd.h>

#include "libcommon/base/utf8.h"
#include "libcommon/cli/losses.h"
#include "libcommon/time/clock.h"
#include "libcommon/vector/bits.h"

enum { LEAST_SPLICE = 64 << 10 };

static struct text content_of(struct text line) {
    return text_trim(text_from(line, text_starts_with(line, UTF8_BOM) ? UTF8_BOM.length : 0));
}

static void reject(const struct sieve *self, struct text line) {
    struct error cause;
    scanner_explain(line, self->limits, &cause);
    self->run->counters.in++;
    losses_count(self->run->losses,
                 &(struct loss){LOSS_REJECTED, self->block.source, self->lines, cause.message});
}

/* To copy into a pipe costs more than all the looking, so the pipe is given the file's own pages.
 * Returns what is left for copying. */
static struct text splice_from_file(const struct sieve *self, struct text lines) {
    const int fd = self->reader.input->fd;
    if (lines.length < LEAST_SPLICE || !self->block.from_regular_file || fd < 0 ||
        !writer_flush(self->writer))
        return lines;
    const size_t read_since =
        self->reader.held.length + (size_t)(text_end(self->block.text) - lines.data);
    off_t offset = lseek(fd, 0, SEEK_CUR) - (off_t)read_since;
    writer_expect_plenty(self->writer);
    const enum activity before = timesheet_switch(ACTIVITY_WAITING);
    pthread_mutex_lock(&self->run->output); /* A barrier must not land within a line. */
    for (ssize_t moved; lines.length > 0 && (moved = splice(fd, &offset, self->writer->fd, NULL,
                                                            lines.length, 0)) > 0;) {
        lines = text_from(lines, (size_t)moved);
        self->run->counters.bytes_out += moved;
    }
    pthread_mutex_unlock(&self->run->output);
    timesheet_switch(before);
    return lines;
}

static void pass_on(const struct sieve *self, struct text lines, int64_t count) {
    const struct text rest = splice_from_file(self, lines);
    self->run->counters.in += count;
    writer_put(self->writer, rest, count);
}

/* Returns 0 unless every line starts with a brace. The inner loop has no branch and a fixed length,
 * so the compiler makes vectors of it; its count can overflow only if there are empty lines. */
static inline __attribute__((always_inline)) int64_t count_if_plain(struct text text) {
    enum { AT_ONCE = 448 };
    const char *at = text.data, *last = text_end(text) - 1;
    int64_t count = 1;
    uint8_t odd = *at != '{';
    for (; last - at >= AT_ONCE; at += AT_ONCE) {
        uint8_t ends = 0;
        for (size_t i = 0; i < AT_ONCE; i++) {
            ends = (uint8_t)(ends + (at[i] == '\n'));
            odd |= (uint8_t)((at[i] == '\n') & (at[i + 1] != '{'));
        }
        count += ends;
    }
    for (; at < last; at++) {
        count += *at == '\n';
        odd |= *at == '\n' && at[1] != '{';
    }
    return odd ? 0 : count;
}

#ifdef VECTOR_NAME
VECTOR static int64_t count_with_vectors(struct text text) {
    return count_if_plain(text);
}
#endif

static int64_t count_plain_lines(struct text text) {
#ifdef VECTOR_NAME
    if (vectors_supported())
        return count_with_vectors(text);
#endif
    return count_if_plain(text);
}

/* A rejected line leaves its newline, so that the next program numbers the others rightly. */
static void sift_lines(struct sieve *self) {
    const struct text text = self->block.text;
    const char *start = text.data;
    int64_t count = count_plain_lines(text);
    self->lines += (uint64_t)count;
    for (const char *at = count ? text_end(text) : start, *newline; at < text_end(text);
         at = newline + 1) {
        newline = rawmemchr(at, '\n');
        self->lines++;
        const struct text content =
            *at == '{' ? text_between(at, newline) : content_of(text_between(at, newline));
        if (content.length > 0 && *content.data != '{') {
            pass_on(self, text_between(start, at), count);
            reject(self, text_between(at, newline));
            start = newline;
            count = 0;
        } else {
            count += content.length > 0;
        }
    }
    pass_on(self, text_between(start, text_end(text)), count);
}

void sieve_pass(struct sieve *self) {
    const struct block *block = &self->block;
    self->lines = block->starts_source ? 0 : self->lines;
    if (block->kind == BLOCK_LINES) {
        sift_lines(self);
        return;
    }
    block_reject(block, self->run, self->limits, self->lines + 1);
    self->run->counters.in += block->starts_line;
    self->lines += block->kind == BLOCK_LONG_LINE_END;
    writer_put(self->writer, (struct text){"\n", block->kind == BLOCK_LONG_LINE_END}, 0);
}

struct sieve sieve_new(struct input *input, struct writer *writer, struct event_limits limits) {
    return (struct sieve){input->run, writer, limits,
                          .reader = reader_new(input, limits.max_bytes)};
}

void sieve_free(struct sieve *self) {
    buffer_free(&self->block.storage);
    reader_free(&self->reader);
}

void sieve_start_after(struct sieve *self, uint64_t lines, bool in_long_line) {
    self->lines = lines;
    self->reader.in_long_line = in_long_line;
    self->reader.source_started = true;
}

bool sieve_read(struct sieve *self) {
    enum read_result result;
    while ((result = reader_next(&self->reader, &self->block)) == READ_WOULD_WAIT)
        if (writer_flush(self->writer))
            run_wait(self->run, self->reader.input->fd, NEVER);
    return result == READ_BLOCK;
}

void sieve(struct input *input, struct writer *writer, struct event_limits limits) {
    struct sieve self = sieve_new(input, writer, limits);
    while (sieve_read(&self))
        sieve_pass(&self);
    sieve_free(&self);
    input_close(input);
}
