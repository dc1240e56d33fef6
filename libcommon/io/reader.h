/* Cuts an input into blocks of whole lines, in bounded memory. */
#ifndef LIBCOMMON_IO_READER_H
#define LIBCOMMON_IO_READER_H

#include "libcommon/event/scanner.h"
#include "libcommon/io/input.h"

/* A line past the limit is never held whole: it comes in parts, without its newline. */
enum block_kind { BLOCK_LINES, BLOCK_LONG_LINE_PART, BLOCK_LONG_LINE_END };

struct block {
    struct buffer storage; /* Reused from one block to the next; its owner frees it. */
    size_t margin;         /* Unused, at its start. */
    struct text text;      /* Lines end with a newline, and are padded for the scanner. */
    enum block_kind kind;
    const char *source;
    bool starts_source, from_regular_file;
    bool starts_line; /* False only for the later parts of a long one. */
};

/* Its text, and whatever was read with that. */
static inline struct text block_as_read(const struct block *block) {
    return text_from(buffer_text(&block->storage), block->margin);
}

struct reader {
    struct input *input;
    size_t longest_line;
    struct buffer held; /* Read, but not yet handed out. */
    size_t searched;    /* So much of it is known to hold no newline. */
    bool in_long_line, source_started;
};

enum read_result { READ_BLOCK, READ_WOULD_WAIT, READ_END };

struct reader reader_new(struct input *input, int64_t max_event_bytes);
void reader_free(struct reader *reader);

/* Never waits. The end also comes when the input must stop. */
enum read_result reader_next(struct reader *reader, struct block *block);

/* Counts a long line as rejected, at its first part, and keeps every part. */
void block_reject(const struct block *block, struct run *run, struct event_limits limits,
                  uint64_t line);

#endif
