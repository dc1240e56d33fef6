/* The formats that need only be cut up: newline JSON, plain text, and whatever a codec reads. */
#include "libcommon/base/alloc.h"
#include "libcommon/format/cell.h"
#include "libcommon/format/grammar.h"

static void scan_whole_lines(struct decoder *decoder) {
    struct scanner *scanner = decoder->decoding->scanner;
    const char *last_newline = memrchr(decoder->rest.data, '\n', decoder->rest.length);
    scanner_start(scanner, text_between(decoder->rest.data, last_newline + 1));
    struct text line;
    struct value event;
    for (enum line_verdict verdict;
         (verdict = scanner_next(scanner, &line, &event)) != NO_MORE_LINES;) {
        if (verdict == LINE_EVENT)
            decoder_accept_line(decoder, line);
        else if (verdict == LINE_BAD)
            decoder_reject_json(decoder, line);
        const char *newline = text_end(line) + (*text_end(line) == '\r');
        decoder_pass_lines(decoder, (size_t)(newline + 1 - decoder->rest.data), 1);
    }
}

static void take_ndjson(struct decoder *decoder, bool last UNUSED) {
    for (struct text line; decoder_line(decoder, &line);)
        scan_whole_lines(decoder);
}

const struct grammar ndjson_grammar = {.take = take_ndjson};

static void take_text_line(struct decoder *decoder, struct text line) {
    struct buffer *events = &decoder->decoding->events;
    const size_t start = events->length;
    buffer_append_text(events, TEXT("{\"line\":"));
    if (cell_write_string(events, line)) {
        buffer_append_byte(events, '}');
        decoder_accept(decoder, start, line);
    } else {
        decoder_reject(decoder, start, line, NOT_UTF8);
    }
}

static void take_text(struct decoder *decoder, bool last UNUSED) {
    struct text line;
    for (size_t length; (length = decoder_line(decoder, &line));
         decoder_pass_lines(decoder, length, 1))
        if (text_trim(line).length > 0)
            take_text_line(decoder, line);
}

const struct grammar text_grammar = {.take = take_text};

void decoder_decode_with_codec(struct decoder *decoder, struct text message) {
    struct decoding *decoding = decoder->decoding;
    const enum mantis_codec_result result =
        codec_decode(&decoding->codec, message, &decoding->events, decoder->err);
    decoding->event_count += decoding->codec.emitted;
    if (result == MANTIS_CODEC_REJECT)
        decoder_reject(decoder, decoding->events.length, message, decoder->err->message);
    else if (result == MANTIS_CODEC_FAIL)
        decoder->outcome = DECODED_BROKEN;
}

/* After a length that cannot be believed, there is no telling where the next message starts. */
static void take_measured(struct decoder *decoder, bool last) {
    struct codec *codec = &decoder->decoding->codec;
    while (decoder->rest.length > 0 && decoder->outcome == DECODED) {
        const struct text rest = decoder->rest;
        const size_t length = codec->functions->measure(&codec->call, rest.data, rest.length);
        if (decoder_is_too_long(decoder, length ? length : rest.length)) {
            decoder_refuse(decoder, "a message is longer than the limit set by --max-event");
        } else if (length > 0 && length <= rest.length) {
            decoder_decode_with_codec(decoder, (struct text){rest.data, length});
            decoder_pass_lines(decoder, length, 0);
        } else if (last) {
            decoder_reject(decoder, decoder->decoding->events.length, rest,
                           "the input ends within this message");
            decoder_pass_lines(decoder, rest.length, 0);
        } else {
            return;
        }
    }
}

static void take_coded(struct decoder *decoder, bool last) {
    if (decoder->decoding->codec.functions->measure) {
        take_measured(decoder, last);
        return;
    }
    struct text line;
    for (size_t length; (length = decoder_line(decoder, &line));
         decoder_pass_lines(decoder, length, 1))
        if (line.length > 0)
            decoder_decode_with_codec(decoder, line);
}

const struct grammar codec_grammar = {.take = take_coded};
