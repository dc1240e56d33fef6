#include "libcommon/io/reader.h"

#include "libcommon/base/utf8.h"
#include "libcommon/cli/losses.h"
#include "libcommon/io/control.h"

enum { BLOCK_SIZE = 256 << 10 }; /* It is scanned while still in the second-level cache. */
enum { CACHE_LINE = 64 };

struct reader reader_new(struct input *input, int64_t max_event_bytes) {
    const size_t not_of_the_event = UTF8_BOM.length + strlen("\r");
    return (struct reader){.input = input,
                           .longest_line = (size_t)max_event_bytes + not_of_the_event};
}

void reader_free(struct reader *reader) {
    buffer_free(&reader->held);
}

static void swap(struct buffer *a, struct buffer *b) {
    const struct buffer was_a = *a;
    *a = *b;
    *b = was_a;
}

/* Copying a short remnant lets each thread keep a buffer that is in its own cache. The margin makes
 * it end where a line of the cache does, so the kernel copies the next read a fifth faster. */
static void move_held(struct reader *reader, struct block *block) {
    struct buffer *storage = &block->storage;
    const struct text held = buffer_text(&reader->held);
    buffer_reset(storage);
    if (held.length > BLOCK_SIZE) {
        block->margin = 0;
        swap(&reader->held, storage);
    } else {
        const char *room =
            buffer_reserve(storage, CACHE_LINE + held.length + BLOCK_SIZE + SCANNER_PADDING);
        storage->length = block->margin = -((uintptr_t)room + held.length) % CACHE_LINE;
        buffer_append_text(storage, held);
    }
    buffer_reset(&reader->held);
}

/* The next call may bring another block. What is held has no margin. */
static void hold_all(struct reader *reader, struct block *block) {
    if (block->margin > 0)
        buffer_append_text(&reader->held, block_as_read(block));
    else
        swap(&reader->held, &block->storage);
}

/* Hands out `length` bytes, and holds what follows `taken`. */
static void hand_out(struct reader *reader, struct block *block, enum block_kind kind,
                     size_t length, size_t taken) {
    buffer_append_text(&reader->held, text_from(block_as_read(block), taken));
    memset(buffer_reserve(&block->storage, SCANNER_PADDING), 0, SCANNER_PADDING);
    block->text = (struct text){block_as_read(block).data, length};
    block->kind = kind;
    block->source = reader->input->name;
    block->from_regular_file = reader->input->kind == FILE_REGULAR;
    block->starts_source = !reader->source_started;
    reader->source_started = reader->input->fd >= 0;
    block->starts_line = !reader->in_long_line;
    reader->in_long_line = kind == BLOCK_LONG_LINE_PART;
    reader->searched = 0;
}

/* Nothing follows an end line, so it can only be the last of a block. */
static void take_any_end(struct reader *reader, struct block *block) {
    const char *newline = memrchr(block->text.data, '\n', block->text.length - 1);
    const struct text last =
        text_between(newline ? newline + 1 : block->text.data, text_end(block->text) - 1);
    const struct control control = control_read(last);
    if (!control_is_end(control))
        return;
    block->text = text_between(block->text.data, last.data);
    reader->input->run->upstream_cut = control.kind == CONTROL_CUT;
    reader->input->run->has_end_line = true;
    input_close(reader->input);
}

/* Makes a block of what is in its storage, if that is enough for one. */
static bool cut_block(struct reader *reader, struct block *block) {
    const struct text all = block_as_read(block), fresh = text_from(all, reader->searched);
    const char *newline = (reader->in_long_line ? memchr : memrchr)(fresh.data, '\n', fresh.length);
    const size_t before = newline ? (size_t)(newline - all.data) : 0;
    if (newline && reader->in_long_line)
        hand_out(reader, block, BLOCK_LONG_LINE_END, before, before + 1);
    else if (newline)
        hand_out(reader, block, BLOCK_LINES, before + 1, before + 1);
    else if (all.length > (reader->in_long_line ? 0 : reader->longest_line))
        hand_out(reader, block, BLOCK_LONG_LINE_PART, all.length, all.length);
    else
        reader->searched = all.length;
    if (newline && block->kind == BLOCK_LINES && reader->input->wired)
        take_any_end(reader, block);
    return reader->searched == 0 && all.length > 0;
}

static void read_more(struct reader *reader, struct block *block) {
    struct buffer *storage = &block->storage;
    char *room = buffer_reserve(storage, BLOCK_SIZE + SCANNER_PADDING);
    const ssize_t count = input_read(reader->input, room, BLOCK_SIZE);
    if (count > 0)
        storage->length += (size_t)count;
    if (count != 0)
        return;
    input_close(reader->input);
    if (reader->input->wired)
        run_lose_upstream(reader->input->run);
    else if (block_as_read(block).length > 0 || reader->in_long_line)
        buffer_append_byte(storage, '\n');
    else
        reader->source_started = false;
}

enum read_result reader_next(struct reader *reader, struct block *block) {
    move_held(reader, block);
    while (!cut_block(reader, block)) {
        const bool ended = !input_open(reader->input) || input_must_stop(reader->input);
        if (ended || !input_ready(reader->input)) {
            hold_all(reader, block);
            return ended ? READ_END : READ_WOULD_WAIT;
        }
        read_more(reader, block);
    }
    return READ_BLOCK;
}

void block_reject(const struct block *block, struct run *run, struct event_limits limits,
                  uint64_t line) {
    if (block->starts_line) {
        struct error cause;
        scanner_explain_too_long(limits, &cause);
        losses_count(run->losses,
                     &(struct loss){LOSS_REJECTED, block->source, line, cause.message});
    }
    losses_keep(run->losses, block->text, block->kind == BLOCK_LONG_LINE_END);
}
