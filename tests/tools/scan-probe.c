/* Scans standard input and prints what the scanner made of it, so that a test can compare builds.
 *
 *     scan-probe survey|shapes|both MAX_BYTES MAX_DEPTH SEED [PARENT:NAME]... <FILE
 *
 * The first argument says which fast paths may be used. Fields are numbered from 1 in the order
 * given, and PARENT 0 is the event. The first line out names the vector instructions in use, or is
 * "none". Then each line in gives a line of numbers: VERDICT START LENGTH and, for each field that
 * an event has, FIELD KIND START LENGTH. Places count from the start of the input. The seed decides
 * how the input is cut into batches, and what garbage follows each. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/random.h"
#include "libcommon/event/paths.h"
#include "libcommon/event/survey.h"
#include "libcommon/json/decimal.h"

enum { FIRST_FIELD_ARGUMENT = 5 };

struct probe {
    struct fields *fields;
    struct scanner *scanner;
    struct value *values;
    struct random random;
    struct buffer out;
    char *fence;       /* Reading here faults, even in a build that has no sanitizer. */
    const char *batch; /* A copy of the input from `batch_start` on. */
    size_t batch_start;
};

static struct buffer read_input(void) {
    enum { BLOCK = 1 << 16 };
    struct buffer input = {0};
    for (size_t got; (got = fread(buffer_reserve(&input, BLOCK), 1, BLOCK, stdin)) > 0;)
        input.length += got;
    if (input.length > 0 && input.data[input.length - 1] != '\n')
        buffer_append_byte(&input, '\n');
    return input;
}

static struct fields *parse_fields(struct arena *arena, char **arguments) {
    struct fields *fields = fields_new(arena);
    for (; *arguments; arguments++) {
        char *colon;
        const unsigned long parent = strtoul(*arguments, &colon, 10);
        if (*colon != ':' || parent >= fields->count)
            errx(2, "expected PARENT:NAME, found \"%s\"", *arguments);
        fields_add(fields, (uint32_t)parent, text_of(colon + 1));
    }
    return fields;
}

static char *make_fence(size_t room_before) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (room_before / page + 1) * page;
    char *start =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + room, page, PROT_NONE) != 0)
        err(1, "cannot map memory");
    return start + room;
}

/* Any bytes, or JSON's own, or one of those over and over. */
static void fill_padding(struct random *random, char *padding) {
    static const char telling[] = "{}[]\":,\\\n 1-.eta\x80\xF0";
    const uint32_t style = random_below(random, 3), count = sizeof telling - 1;
    memset(padding, telling[random_below(random, count)], SCANNER_PADDING);
    for (size_t i = 0; style > 0 && i < SCANNER_PADDING; i++)
        padding[i] =
            (char)(style == 1 ? telling[random_below(random, count)] : (char)random_next(random));
}

/* Under emulation printf() would take longer than the scan. */
static void print_number(struct probe *probe, size_t number) {
    char room[24];
    char *const end = room + sizeof room;
    buffer_append_text(&probe->out, text_between(decimal_digits(number, end), end));
    buffer_append_byte(&probe->out, ' ');
}

static void print_span(struct probe *probe, struct text span) {
    print_number(probe, probe->batch_start + (size_t)(span.data - probe->batch));
    print_number(probe, span.length);
}

static void print_values(struct probe *probe) {
    for (uint32_t field = 0; field < probe->fields->count; field++) {
        const struct value value = probe->values[field];
        if (value.kind == VALUE_MISSING)
            continue;
        /* Builds may differ in whether they notice that a string has no escapes. */
        const bool plain = value.kind == VALUE_STRING && !memchr(value.json, '\\', value.length);
        print_number(probe, field);
        print_number(probe, plain ? VALUE_ESCAPED_STRING : value.kind);
        print_span(probe, value_span(value));
    }
}

static void scan_batch(struct probe *probe, struct text lines) {
    char *padding = probe->fence - SCANNER_PADDING;
    fill_padding(&probe->random, padding);
    probe->batch = memcpy(padding - lines.length, lines.data, lines.length);
    scanner_start(probe->scanner, (struct text){probe->batch, lines.length});
    struct text line;
    enum line_verdict verdict;
    while ((verdict = scanner_next(probe->scanner, &line, probe->values)) != NO_MORE_LINES) {
        print_number(probe, verdict);
        print_span(probe, line);
        if (verdict == LINE_EVENT)
            print_values(probe);
        probe->out.data[probe->out.length - 1] = '\n';
    }
    probe->batch_start += lines.length;
}

/* Whole lines: about as often one or two of them as several chunks' worth. */
static struct text next_batch(struct random *random, struct text rest) {
    const size_t wanted = random_below(random, 64U << random_below(random, 12));
    if (wanted >= rest.length)
        return rest;
    return text_between(rest.data, (const char *)rawmemchr(rest.data + wanted, '\n') + 1);
}

static void scan_input(struct probe *probe) {
    struct buffer input = read_input();
    probe->fence = make_fence(input.length + SCANNER_PADDING);
    while (probe->batch_start < input.length) {
        const struct text rest = text_from(buffer_text(&input), probe->batch_start);
        scan_batch(probe, next_batch(&probe->random, rest));
        fwrite(probe->out.data, 1, probe->out.length, stdout);
        probe->out.length = 0;
    }
    buffer_free(&input);
}

int main(int argc, char **argv) {
    if (argc < FIRST_FIELD_ARGUMENT)
        errx(
            2,
            "usage: scan-probe survey|shapes|both MAX_BYTES MAX_DEPTH SEED [PARENT:NAME]... <FILE");
    const struct event_limits limits = {strtoll(argv[2], NULL, 10), strtoll(argv[3], NULL, 10)};
    struct arena arena = {0};
    struct probe probe = {.fields = parse_fields(&arena, argv + FIRST_FIELD_ARGUMENT),
                          .random = {strtoull(argv[4], NULL, 10)}};
    probe.values = arena_alloc(&arena, probe.fields->count * sizeof *probe.values);
    probe.scanner = scanner_new(probe.fields, limits);
    if (strcmp(argv[1], "survey") == 0)
        scanner_drop_shapes(probe.scanner);
    if (strcmp(argv[1], "shapes") == 0)
        scanner_drop_survey(probe.scanner);
    puts(survey_instructions() ? survey_instructions() : "none");
    scan_input(&probe);
    scanner_free(probe.scanner);
    buffer_free(&probe.out);
    arena_free(&arena);
    return fflush(stdout) != 0 || ferror(stdout);
}
