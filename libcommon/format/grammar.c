#include "libcommon/format/grammar.h"

#include <stdio.h>

enum { MOST_UNDELIVERED = 1 << 20 }; /* A short row can make a long event. */

void decoding_deliver(struct decoding *decoding) {
    if (decoding->event_count > 0)
        decoding->host.take(decoding->host.context, buffer_text(&decoding->events),
                            decoding->event_count);
    buffer_reset(&decoding->events);
    decoding->event_count = 0;
}

void decoder_pass_lines(struct decoder *decoder, size_t length, uint64_t lines) {
    decoder->rest = text_from(decoder->rest, length);
    decoder->offset += length;
    decoder->line += lines;
    decoder->searched = 0;
}

void decoder_pass(struct decoder *decoder, size_t length) {
    decoder_pass_lines(decoder, length,
                       text_count((struct text){decoder->rest.data, length}, '\n'));
}

void decoder_start_rejection(struct decoder *decoder, const char *cause) {
    const struct decoding_host *host = &decoder->decoding->host;
    const bool has_lines = decoder->grammar != &codec_grammar;
    decoding_deliver(decoder->decoding);
    host->reject(host->context, decoder->name, has_lines ? decoder->line + 1 : 0, cause);
}

void decoder_keep(const struct decoder *decoder, struct text part, bool last_part) {
    decoder->decoding->host.keep(decoder->decoding->host.context, part, last_part);
}

void decoder_reject(struct decoder *decoder, size_t start, struct text record, const char *cause) {
    decoder->decoding->events.length = start;
    decoder_start_rejection(decoder, cause);
    decoder_keep(decoder, record, true);
}

void decoder_reject_json(struct decoder *decoder, struct text record) {
    struct error cause;
    scanner_explain(record, decoder->decoding->limits, &cause);
    decoder_reject(decoder, decoder->decoding->events.length, record, cause.message);
}

void decoder_accept(struct decoder *decoder, size_t start, struct text record) {
    struct decoding *decoding = decoder->decoding;
    if (decoder_is_too_long(decoder, decoding->events.length - start)) {
        struct error cause;
        scanner_explain_too_long(decoding->limits, &cause);
        decoder_reject(decoder, start, record, cause.message);
        return;
    }
    buffer_append_byte(&decoding->events, '\n');
    decoding->event_count++;
    if (decoding->events.length >= MOST_UNDELIVERED)
        decoding_deliver(decoding);
}

void decoder_accept_line(struct decoder *decoder, struct text event) {
    const size_t start = decoder->decoding->events.length;
    buffer_append_text(&decoder->decoding->events, event);
    decoder_accept(decoder, start, event);
}

void decoder_refuse(struct decoder *decoder, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(decoder->err->message, sizeof decoder->err->message, format, arguments);
    va_end(arguments);
    decoder->outcome = DECODED_REFUSED;
}

void decoder_start_rejecting_long(struct decoder *decoder) {
    struct error cause;
    scanner_explain_too_long(decoder->decoding->limits, &cause);
    decoder_start_rejection(decoder, cause.message);
}

static void pass_long_line(struct decoder *decoder, const char *newline) {
    if (!decoder->in_long_line)
        decoder_start_rejecting_long(decoder);
    const struct text part = newline ? text_between(decoder->rest.data, newline) : decoder->rest;
    decoder_keep(decoder, part, newline != NULL);
    decoder_pass_lines(decoder, part.length + (newline != NULL), newline != NULL);
    decoder->in_long_line = !newline;
}

/* Gives as much of the first line as has come, and returns its newline or NULL. */
static const char *find_line(struct decoder *decoder, struct text *line) {
    const struct text rest = decoder->rest, fresh = text_from(rest, decoder->searched);
    const char *newline = memchr(fresh.data, '\n', fresh.length);
    *line = newline ? text_between(rest.data, newline) : rest;
    decoder->searched = line->length;
    line->length -= line->length > 0 && text_end(*line)[-1] == '\r';
    return newline;
}

bool decoder_starts_long_line(struct decoder *decoder) {
    struct text line;
    find_line(decoder, &line);
    return decoder_is_too_long(decoder, line.length);
}

size_t decoder_first_line(struct decoder *decoder, struct text *line) {
    const char *newline = find_line(decoder, line);
    if (!decoder->in_long_line && !decoder_is_too_long(decoder, line->length))
        return newline ? decoder->searched + 1 : 0;
    pass_long_line(decoder, newline);
    return 0;
}

size_t decoder_line(struct decoder *decoder, struct text *line) {
    while (decoder->rest.length > 0 && decoder->outcome == DECODED) {
        const uint64_t offset = decoder->offset;
        const size_t length = decoder_first_line(decoder, line);
        if (length > 0 || decoder->offset == offset)
            return length;
    }
    return 0;
}
