#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/utf8.h"
#include "libcommon/event/parser.h"
#include "libcommon/format/grammar.h"
#include "libcommon/json/walk.h"

int decoding_open(struct decoding *decoding, const struct format_options *options,
                  struct event_limits limits, struct decoding_host host, struct error *err) {
    *decoding = (struct decoding){options, limits, .host = host};
    decoding->scanner = scanner_new(fields_new(&decoding->arena), limits);
    return codec_open(&decoding->codec, options, limits, err);
}

void decoding_close(struct decoding *decoding) {
    codec_close(&decoding->codec);
    scanner_free(decoding->scanner);
    arena_free(&decoding->arena);
    buffer_free(&decoding->events);
    buffer_free(&decoding->spare);
}

struct decoder *decoder_new(struct decoding *decoding, enum format format, const char *name) {
    static const struct grammar *const grammars[] = {
        [FORMAT_NDJSON] = &ndjson_grammar, [FORMAT_CSV] = &csv_grammar,
        [FORMAT_TSV] = &csv_grammar,       [FORMAT_JSON] = &json_grammar,
        [FORMAT_LOGFMT] = &logfmt_grammar, [FORMAT_TEXT] = &text_grammar};
    const struct grammar *grammar = decoding->codec.functions ? &codec_grammar : grammars[format];
    struct decoder *decoder = xmalloc(sizeof *decoder);
    *decoder = (struct decoder){decoding, format, grammar, xcalloc(1, grammar->state_size + 1),
                                .name = name};
    return decoder;
}

static void restart(struct decoder *decoder) {
    if (decoder->grammar->release)
        decoder->grammar->release(decoder->state);
    memset(decoder->state, 0, decoder->grammar->state_size);
    buffer_reset(&decoder->held);
    decoder->offset = decoder->line = decoder->searched = decoder->preamble.length = 0;
    decoder->in_long_line = false;
    decoder->outcome = DECODED;
}

void decoder_free(struct decoder *decoder) {
    if (!decoder)
        return;
    restart(decoder);
    buffer_free(&decoder->held);
    buffer_free(&decoder->preamble);
    free(decoder->state);
    free(decoder);
}

/* Returns false while it is too soon to tell what the input starts with. */
static bool pass_byte_order_mark(struct decoder *decoder) {
    const struct text start = decoder->rest;
    if (starts_as_utf16(start)) {
        decoder_refuse(decoder, "this is UTF-16; convert it with iconv -f UTF-16 -t UTF-8");
        return false;
    }
    if (text_starts_with(start, UTF8_BOM))
        decoder_pass(decoder, UTF8_BOM.length);
    return start.length >= UTF8_BOM.length || memchr(start.data, '\n', start.length) ||
           (start.length > 0 && (uint8_t)start.data[0] <= '~');
}

static bool pass_title(struct decoder *decoder) {
    while ((int64_t)decoder->line < decoder->decoding->options->skip && !decoder->is_resuming) {
        const char *newline = memchr(decoder->rest.data, '\n', decoder->rest.length);
        decoder_pass(decoder,
                     newline ? (size_t)(newline + 1 - decoder->rest.data) : decoder->rest.length);
        if (!newline)
            return false;
    }
    return true;
}

static bool is_binary(const struct decoder *decoder) {
    return decoder->grammar == &codec_grammar;
}

static enum decoded take_held(struct decoder *decoder, bool last, struct error *err) {
    struct buffer *held = &decoder->held;
    memset(buffer_reserve(held, SCANNER_PADDING), 0, SCANNER_PADDING);
    decoder->rest = buffer_text(held);
    decoder->err = err;
    if ((decoder->offset > 0 || is_binary(decoder) || pass_byte_order_mark(decoder)) &&
        pass_title(decoder))
        decoder->grammar->take(decoder, last);
    decoding_deliver(decoder->decoding);
    if (decoder->rest.length < held->length)
        memmove(held->data, decoder->rest.data, decoder->rest.length);
    held->length = decoder->rest.length;
    return decoder->outcome;
}

enum decoded decoder_feed(struct decoder *decoder, struct text bytes, struct error *err) {
    buffer_append_text(&decoder->held, bytes);
    return take_held(decoder, false, err);
}

enum decoded decoder_end(struct decoder *decoder, struct error *err) {
    const struct text held = buffer_text(&decoder->held);
    const struct mantis_codec *codec = decoder->decoding->codec.functions;
    const bool unended = held.length > 0 ? text_end(held)[-1] != '\n' : decoder->in_long_line;
    const bool ends_line = unended && !(codec && codec->measure);
    buffer_append(&decoder->held, "\n", ends_line);
    const enum decoded outcome = take_held(decoder, true, err);
    decoder->offset -= ends_line && decoder->offset > 0;
    return outcome;
}

/* Most messages are one object on one line, and that needs none of the machinery. */
static bool take_plain_message(struct decoder *decoder, struct text message) {
    struct decoding *decoding = decoder->decoding;
    if ((decoder->grammar != &json_grammar && decoder->grammar != &ndjson_grammar) ||
        decoding->options->skip > 0 || decoder_is_too_long(decoder, message.length))
        return false;
    char *copy = buffer_reserve(&decoding->events, message.length + 1 + SCANNER_PADDING);
    *(char *)mempcpy(copy, message.data, message.length) = '\n';
    struct text line;
    struct value event;
    scanner_start(decoding->scanner, (struct text){copy, message.length + 1});
    if (scanner_next(decoding->scanner, &line, &event) != LINE_EVENT ||
        line.length != message.length)
        return false;
    decoding->events.length = message.length + 1;
    decoding->event_count = 1;
    return true;
}

enum decoded decoder_message(struct decoder *decoder, struct text message, struct error *err) {
    decoder->is_message = true;
    decoder->err = err;
    if (take_plain_message(decoder, message)) {
        decoding_deliver(decoder->decoding);
        return DECODED;
    }
    if (is_binary(decoder)) {
        decoder_decode_with_codec(decoder, message);
    } else {
        buffer_append_text(&decoder->held, message);
        if (decoder_end(decoder, err) == DECODED_REFUSED)
            decoder_reject(decoder, 0, message, err->message);
    }
    decoding_deliver(decoder->decoding);
    const enum decoded outcome = decoder->outcome;
    restart(decoder);
    return outcome;
}

bool decoder_awaits_quote(const struct decoder *decoder) {
    return decoder->grammar == &csv_grammar && decoder->outcome == DECODED &&
           decoder->held.length > 0 && memchr(decoder->held.data, '\n', decoder->held.length);
}

void decoder_give_up_on_quote(struct decoder *decoder) {
    if (decoder_awaits_quote(decoder))
        take_held(decoder, true, &(struct error){0});
}

void decoder_abandon(struct decoder *decoder, const char *cause) {
    decoder_give_up_on_quote(decoder);
    if (decoder->in_long_line)
        decoder_keep(decoder, TEXT(""), true);
    else if (text_trim(buffer_text(&decoder->held)).length > 0)
        decoder_reject(decoder, 0, buffer_text(&decoder->held), cause);
    restart(decoder);
}

bool decoder_pause(struct decoder *decoder) {
    struct parser parser = {.max_depth = (uint32_t)decoder->decoding->limits.max_depth};
    struct error err;
    if (decoder->grammar == &ndjson_grammar &&
        parser_read(&parser, buffer_text(&decoder->held)).kind == VALUE_OBJECT) {
        decoder_end(decoder, &err);
        decoder->line--; /* Its newline is still to come. */
    }
    return text_trim(buffer_text(&decoder->held)).length > 0;
}

void decoder_rest(struct decoder *decoder) {
    if (decoder->held.length == 0)
        buffer_free(&decoder->held);
}

size_t decoder_held(const struct decoder *decoder) {
    return decoder->held.length;
}

struct decoder_place decoder_place(const struct decoder *decoder) {
    return (struct decoder_place){decoder->offset, decoder->line, buffer_text(&decoder->preamble),
                                  decoder->in_long_line};
}

/* Only these have a preamble. Any other grammar would take one for a record. */
static bool may_have_preamble(const struct decoder *decoder) {
    return decoder->grammar == &json_grammar ||
           (decoder->grammar == &csv_grammar && !decoder->decoding->options->columns);
}

enum decoded decoder_resume(struct decoder *decoder, struct decoder_place place,
                            struct error *err) {
    if (place.preamble.length > 0 && !may_have_preamble(decoder)) {
        error_set(err, PLACE_DOES_NOT_FIT);
        return DECODED_REFUSED;
    }
    decoder->is_resuming = true;
    enum decoded outcome =
        place.preamble.length > 0 ? decoder_feed(decoder, place.preamble, err) : DECODED;
    decoder->is_resuming = false;
    if (outcome == DECODED && decoder->held.length > 0) {
        error_set(err, PLACE_DOES_NOT_FIT);
        outcome = DECODED_REFUSED;
    }
    decoder->offset = place.offset;
    decoder->line = place.line;
    decoder->in_long_line = place.in_long_line;
    return outcome;
}
