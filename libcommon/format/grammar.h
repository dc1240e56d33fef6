/* What a decoder shares with the files that know each format. */
#ifndef LIBCOMMON_FORMAT_GRAMMAR_H
#define LIBCOMMON_FORMAT_GRAMMAR_H

#include "libcommon/format/decoder.h"

#define NOT_UTF8 "not UTF-8; convert it, as with iconv -f WINDOWS-1252 -t UTF-8"
#define CR_ALONE "lines end in CR alone; convert them with tr '\\r' '\\n'"
#define PLACE_DOES_NOT_FIT "its position was saved for another format, or other options"

struct grammar {
    size_t state_size;

    /* Deals with whole records at the front of `rest`, and passes over them. With `last` it must
     * leave none: no more will come, and the last line has been ended. */
    void (*take)(struct decoder *decoder, bool last);
    void (*release)(void *state); /* May be NULL. */
};
extern const struct grammar ndjson_grammar, json_grammar, csv_grammar, logfmt_grammar, text_grammar,
    codec_grammar;

struct decoder {
    struct decoding *decoding;
    enum format format;
    const struct grammar *grammar;
    void *state; /* The grammar's. It starts zeroed. */
    const char *name;

    struct buffer held;
    struct text rest; /* Of `held`, while it is being taken. SCANNER_PADDING bytes follow it. */
    size_t searched;  /* So much of it is known to hold no newline. */
    uint64_t offset, line; /* How many bytes and lines come before it. */
    struct buffer preamble;
    bool in_long_line, is_message, is_resuming;

    enum decoded outcome;
    struct error *err;
};

/* Moves the start of `rest` on. The first counts the lines that it passes; the second is told. */
void decoder_pass(struct decoder *decoder, size_t length);
void decoder_pass_lines(struct decoder *decoder, size_t length, uint64_t lines);

/* Gives the first line that is left, less its ending, and returns its whole length. Returns 0 if it
 * has not all come. Lines that are too long are rejected on the way. */
size_t decoder_line(struct decoder *decoder, struct text *line);
size_t decoder_first_line(struct decoder *decoder, struct text *line); /* 0 after such a one. */
bool decoder_starts_long_line(struct decoder *decoder);

/* An event is appended to the decoding's `events`, from `start` on, and then one of these is
 * called. Rejecting takes it back. `record` is what it was made of, at the start of `rest`. */
void decoder_accept(struct decoder *decoder, size_t start, struct text record);
void decoder_reject(struct decoder *decoder, size_t start, struct text record, const char *cause);

void decoding_deliver(struct decoding *decoding); /* Gives the host what has been accepted. */

void decoder_accept_line(struct decoder *decoder, struct text event); /* One that is sound. */
void decoder_reject_json(struct decoder *decoder, struct text record);

/* For a record that comes in parts, which then go to the host's `keep`. */
void decoder_start_rejection(struct decoder *decoder, const char *cause);
void decoder_start_rejecting_long(struct decoder *decoder);
void decoder_keep(const struct decoder *decoder, struct text part, bool last_part);

void decoder_refuse(struct decoder *decoder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void decoder_decode_with_codec(struct decoder *decoder, struct text message);

static inline bool decoder_is_too_long(const struct decoder *decoder, size_t length) {
    return length > (size_t)decoder->decoding->limits.max_bytes;
}

#endif
