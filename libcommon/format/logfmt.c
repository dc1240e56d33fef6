/* logfmt: level=info msg="two words" took=1.5 cached */
#include "libcommon/base/alloc.h"
#include "libcommon/base/utf8.h"
#include "libcommon/format/cell.h"
#include "libcommon/format/grammar.h"
#include "libcommon/json/string.h"

struct pairs {
    const char *at, *end;
    struct buffer *out, *spare;
};

static bool is_gap(char c) {
    return c == ' ' || c == '\t';
}

static struct text take_word(struct pairs *pairs, char stop) {
    const char *start = pairs->at;
    while (pairs->at < pairs->end && !is_gap(*pairs->at) && *pairs->at != stop)
        pairs->at++;
    return text_between(start, pairs->at);
}

/* An escape that JSON does not have, as in a Windows path, stands for itself. */
static const char *write_quoted(struct pairs *pairs) {
    pairs->spare->length = 0;
    for (pairs->at++; pairs->at < pairs->end && *pairs->at != '"';) {
        uint32_t character = 0;
        const size_t escape =
            *pairs->at == '\\' ? string_read_escape(pairs->at, pairs->end, &character) : 0;
        if (escape)
            utf8_append(pairs->spare, character);
        else
            buffer_append_byte(pairs->spare, *pairs->at);
        pairs->at += escape ? escape : 1;
    }
    if (pairs->at++ == pairs->end)
        return "not logfmt: a quote is not closed";
    buffer_reserve(pairs->spare, sizeof(uint64_t));
    return cell_write_string(pairs->out, buffer_text(pairs->spare)) ? NULL : NOT_UTF8;
}

/* Each of these returns its fault, or NULL. */

static const char *write_value(struct pairs *pairs) {
    if (pairs->at < pairs->end && *pairs->at == '"')
        return write_quoted(pairs);
    const struct text word = take_word(pairs, '\r');
    if (pairs->at < pairs->end && *pairs->at == '\r')
        return CR_ALONE;
    if (!text_equals(word, TEXT("true")) && !text_equals(word, TEXT("false")))
        return cell_write(pairs->out, word) ? NULL : NOT_UTF8;
    buffer_append_text(pairs->out, word);
    return NULL;
}

static const char *write_pair(struct pairs *pairs, bool *has_value) {
    const struct text key = take_word(pairs, '=');
    if (memchr(key.data, '\r', key.length))
        return CR_ALONE;
    if (key.length == 0 || memchr(key.data, '"', key.length))
        return "not logfmt: a key is missing, or has a quote in it";
    if (!cell_write_string(pairs->out, key))
        return NOT_UTF8;
    buffer_append_byte(pairs->out, ':');
    if (pairs->at == pairs->end || *pairs->at != '=') {
        buffer_append_text(pairs->out, TEXT("true"));
        return NULL;
    }
    pairs->at++;
    *has_value = true;
    return write_value(pairs);
}

static const char *write_pairs(struct pairs *pairs) {
    bool has_value = false;
    for (char before = '{'; pairs->at < pairs->end; before = ',') {
        buffer_append_byte(pairs->out, before);
        const char *fault = write_pair(pairs, &has_value);
        if (fault)
            return fault;
        while (pairs->at < pairs->end && is_gap(*pairs->at))
            pairs->at++;
    }
    buffer_append_byte(pairs->out, '}');
    return has_value ? NULL : "not logfmt: it has no KEY=VALUE";
}

static void take_line(struct decoder *decoder, struct text line) {
    struct decoding *decoding = decoder->decoding;
    const size_t mark = text_starts_with(line, UTF8_BOM) ? UTF8_BOM.length : 0; /* After cat. */
    const struct text trimmed = text_trim(text_from(line, mark));
    if (trimmed.length == 0)
        return;
    const size_t start = decoding->events.length;
    const char *fault = write_pairs(
        &(struct pairs){trimmed.data, text_end(trimmed), &decoding->events, &decoding->spare});
    if (fault)
        decoder_reject(decoder, start, line, fault);
    else
        decoder_accept(decoder, start, line);
}

static void take(struct decoder *decoder, bool last UNUSED) {
    struct text line;
    for (size_t length; (length = decoder_line(decoder, &line));
         decoder_pass_lines(decoder, length, 1))
        take_line(decoder, line);
}

const struct grammar logfmt_grammar = {.take = take};
