/* What a decoder gives does not depend on how its input is cut up, or on where it was resumed. */
#include "libcommon/format/decoder.h"

#include <inttypes.h>
#include <stdio.h>

#include "libcommon/base/utf8.h"
#include "libcommon/event/parser.h"
#include "libcommon/format/packing.h"
#include "tests/unit/unit.h"

enum { MUTANTS = 400, SMALL_LIMIT = 48, LARGE_LIMIT = 1 << 20 };

#define LONG "a value that takes its record past the smaller of the limits"

static const struct sample {
    enum format format;
    const char *bytes;
} samples[] = {
    {FORMAT_NDJSON, "\xEF\xBB\xBF{\"a\":1}\r\n\n{\"a\":\n{\"a\":\"" LONG "\"} {\"b\":2}\n[1]\n{}"},
    {FORMAT_JSON, "[{\"a\":1},2,{\"a\":\"" LONG "\\\"}\",\"b\":{}},\"x]\",{\"a\":[3]}]\n[{}]"},
    {FORMAT_JSON, "[\n  {\n    \"a\": 1\n  },\n  {\n    \"a\": \"open,\n    \"b\": [\n      {}\n"
                  "    ]\n  }, {\n    \"a\": \"" LONG "\"\n  },\n  {\"a\": 2,\n  {\"a\": 3}\n]\n"},
    {FORMAT_JSON, "[INFO] up\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n{\"a\":1} \r\n{\"a\":\n {\"b\":2}\n"
                  "{\"c\":3}\n" LONG "\n\xEF\xBB\xBF{}\n[WARN] {}\n{\"a\":[\n{\"d\":4}"},
    {FORMAT_CSV, "\xEF\xBB\xBF"
                 "a,\"b\nc\"\r\n1,\"x\r\n\"\"y\"\r\n,\n2\n3,\"open\n4,\"z\"\n5," LONG
                 "\n6,\"é\n" LONG "\"\n007,5\" disk"},
    {FORMAT_CSV, "sep=;\n\na; b\n1; \"x; y\"\na; b\n2; 3,5\n"},
    {FORMAT_CSV, "\"a\nx\";b\n1;2\n\xEF\xBB\xBFsep=;\n\xEF\xBB\xBF\"3\n\";4\n"},
    {FORMAT_TSV, "a\tb\n1\t\"x\" y\n\"p\tq\"\t\n1\t2\t3\n"},
    {FORMAT_LOGFMT, "a=1 b=\"x \\\"y\\u00e9\" c\n\nwords\na=\"open\na=\"" LONG "\" b=2\nd=true"},
    {FORMAT_TEXT, "one\r\n\n\xFF\n" LONG "\n\"two\"\t"},
};

/* A decoder, and a transcript of all that it does. */
struct trial {
    struct format_options options;
    struct decoding decoding;
    struct decoder *decoder;
    enum format format;
    enum decoded outcome;
    struct buffer transcript;
};

static void take(void *context, struct text lines, int64_t count) {
    struct trial *trial = context;
    assert_int_equal(text_count(lines, '\n'), count);
    for (const char *at = lines.data, *end; at < text_end(lines); at = end + 1) {
        end = memchr(at, '\n', (size_t)(text_end(lines) - at));
        assert_true(end - at <= trial->decoding.limits.max_bytes);
        assert_int_equal(parser_read(&(struct parser){.max_depth = 8}, text_between(at, end)).kind,
                         VALUE_OBJECT);
    }
    buffer_append_text(&trial->transcript, lines);
}

static void reject(void *context, const char *source UNUSED, uint64_t line, const char *cause) {
    buffer_printf(&((struct trial *)context)->transcript, "line %" PRIu64 ": %s: ", line, cause);
}

static void keep(void *context, struct text part, bool last_part) {
    struct trial *trial = context;
    buffer_append_text(&trial->transcript, part);
    buffer_append(&trial->transcript, "<\n", last_part ? 2 : 0);
}

static void trial_open(struct trial *trial, enum format format, int64_t limit) {
    /* With --skip 0, no header is taken for a title, as none is after resuming. */
    *trial = (struct trial){.options = {.skip = 0}, .format = format};
    assert_int_equal(
        decoding_open(&trial->decoding, &trial->options, (struct event_limits){limit, 8},
                      (struct decoding_host){trial, take, reject, keep}, &(struct error){0}),
        0);
    trial->decoder = decoder_new(&trial->decoding, format, "in");
}

static void trial_feed(struct trial *trial, struct text bytes) {
    if (trial->outcome == DECODED)
        trial->outcome = decoder_feed(trial->decoder, bytes, &(struct error){0});
}

/* Returns the transcript, which the caller frees. */
static struct buffer trial_close(struct trial *trial) {
    if (trial->outcome == DECODED)
        trial->outcome = decoder_end(trial->decoder, &(struct error){0});
    buffer_printf(&trial->transcript, "outcome %d", trial->outcome);
    decoder_free(trial->decoder);
    decoding_close(&trial->decoding);
    return trial->transcript;
}

/* Changes to a new decoder, and returns the offset that it must be fed from. */
static size_t trial_resume(struct trial *trial) {
    const struct decoder_place place = decoder_place(trial->decoder);
    struct decoder *next = decoder_new(&trial->decoding, trial->format, "in");
    assert_null(utf8_find_invalid(place.preamble));
    assert_int_equal(decoder_resume(next, place, &(struct error){0}), DECODED);
    decoder_free(trial->decoder);
    trial->decoder = next;
    return place.offset;
}

static struct buffer in_pieces(enum format format, int64_t limit, struct text input, size_t size) {
    struct trial trial;
    trial_open(&trial, format, limit);
    for (size_t at = 0; at < input.length; at += size)
        trial_feed(&trial, (struct text){input.data + at,
                                         size < input.length - at ? size : input.length - at});
    return trial_close(&trial);
}

static struct buffer resumed(enum format format, int64_t limit, struct text input, size_t stop) {
    struct trial trial;
    trial_open(&trial, format, limit);
    trial_feed(&trial, (struct text){input.data, stop});
    if (trial.outcome == DECODED)
        trial_feed(&trial, text_from(input, trial_resume(&trial)));
    return trial_close(&trial);
}

static void show(const char *title, struct text bytes) {
    printf("%s:\n", title);
    fwrite(bytes.data, 1, bytes.length, stdout);
    putchar('\n');
}

static void check_same(struct buffer actual, const struct buffer *expected, struct text input) {
    if (!text_equals(buffer_text(&actual), buffer_text(expected))) {
        show("input", input);
        show("expected", buffer_text(expected));
        show("got", buffer_text(&actual));
        fail();
    }
    buffer_free(&actual);
}

TEST(samples_give_the_same_in_pieces_of_any_size_and_resumed_anywhere) {
    for (size_t i = 0; i < 2 * COUNT_OF(samples); i++) {
        const enum format format = samples[i / 2].format;
        const struct text input = text_of(samples[i / 2].bytes);
        const int64_t limit = i % 2 ? SMALL_LIMIT : LARGE_LIMIT;
        struct buffer whole = in_pieces(format, limit, input, input.length);
        assert_non_null(strstr(whole.data, "}\n"));
        assert_non_null(strstr(whole.data, "outcome 0"));
        for (size_t n = 1; n <= input.length; n++) {
            check_same(in_pieces(format, limit, input, n), &whole, input);
            check_same(resumed(format, limit, input, n), &whole, input);
        }
        buffer_free(&whole);
    }
}

/* Puts a telling byte, or a stretch of the sample, in place of a few bytes. */
static void mutate(struct buffer *bytes, struct text sample, struct random *random) {
    static const char telling[] = "{}[]\"\",,:;\\\n\n\r\t =1\xFF";
    const struct text old = buffer_text(bytes);
    const size_t at = random_below(random, (uint32_t)old.length + 1);
    const size_t after = at + random_below(random, 3);
    const size_t from = random_below(random, (uint32_t)sample.length);
    struct buffer changed = {0};
    buffer_append(&changed, old.data, at);
    if (random_below(random, 4) > 0)
        buffer_append(&changed, &telling[random_below(random, sizeof telling)], 1);
    else
        buffer_append(&changed, sample.data + from,
                      random_below(random, (uint32_t)(sample.length - from)));
    buffer_append_text(&changed, text_from(old, after < old.length ? after : old.length));
    buffer_free(bytes);
    *bytes = changed;
}

static void check_mutant(enum format format, struct text input, struct random *random) {
    const int64_t limit = random_below(random, 2) ? SMALL_LIMIT : LARGE_LIMIT;
    struct buffer whole = in_pieces(format, limit, input, input.length);
    check_same(in_pieces(format, limit, input, 1), &whole, input);
    check_same(in_pieces(format, limit, input, 2 + random_below(random, 60)), &whole, input);
    check_same(resumed(format, limit, input, random_below(random, (uint32_t)input.length + 1)),
               &whole, input);
    buffer_free(&whole);

    struct trial trial;
    trial_open(&trial, format, limit);
    decoder_message(trial.decoder, input, &(struct error){0});
    whole = trial_close(&trial);
    buffer_free(&whole);
}

TEST(so_do_mutants_of_them) {
    struct random random = {1};
    for (size_t i = 0; i < MUTANTS * COUNT_OF(samples); i++) {
        const struct sample *sample = &samples[i % COUNT_OF(samples)];
        struct buffer input = {0};
        buffer_append_text(&input, text_of(sample->bytes));
        for (uint32_t left = 1 + random_below(&random, 5); left > 0; left--)
            mutate(&input, text_of(sample->bytes), &random);
        check_mutant(sample->format, buffer_text(&input), &random);
        buffer_free(&input);
    }
}

static void check_unpacking(enum compression compression, struct text packed, size_t first_member) {
    struct unpacker *unpacker = unpacker_new(compression);
    struct buffer plain = {0};
    struct error err;
    for (size_t i = 1; i <= packed.length; i++) {
        struct text byte = {packed.data + i - 1, 1}, piece;
        do {
            assert_int_equal(unpack(unpacker, &byte, &piece, &err), 0);
            buffer_append_text(&plain, piece);
        } while (piece.length > 0);
        assert_int_equal(unpacker_check_end(unpacker, &err) == 0,
                         i == first_member || i == packed.length);
    }
    assert_text(buffer_text(&plain), TEXT(LONG "and more"));
    buffer_free(&plain);
    unpacker_free(unpacker);
}

TEST(packed_data_may_end_only_where_a_member_does) {
    for (enum compression kind = COMPRESSION_GZIP; kind <= COMPRESSION_ZSTD; kind++) {
        struct buffer packed = {0};
        pack(kind, TEXT(LONG), &packed);
        const size_t first_member = packed.length;
        pack(kind, TEXT("and more"), &packed);
        check_unpacking(kind, buffer_text(&packed), first_member);
        buffer_free(&packed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_give_the_same_in_pieces_of_any_size_and_resumed_anywhere),
        cmocka_unit_test(so_do_mutants_of_them),
        cmocka_unit_test(packed_data_may_end_only_where_a_member_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
