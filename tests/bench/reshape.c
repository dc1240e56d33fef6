/* reshape shuffled|utf8|escaped: rewrites the events of gen-events, to take away what flatters a
 * scanner. "shuffled" gives every event its own order of keys. The other two move the text of
 * top-level strings into other scripts, as raw UTF-8 or as \u escapes. */
#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/random.h"
#include "libcommon/base/utf8.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

enum shape { SHUFFLED, UTF8, ESCAPED };
enum { MAX_MEMBERS = 64 };

struct member {
    struct value key, value;
};

/* Where a run of letters starts in Cyrillic, Greek, Hiragana, Han and emoji: two to four bytes. */
static const uint32_t scripts[] = {0x430, 0x3b1, 0x3042, 0x4e00, 0x1f600};

static void put_character(struct buffer *out, uint32_t code_point, enum shape shape) {
    if (shape == UTF8) {
        utf8_append(out, code_point);
    } else if (code_point < 0x10000) {
        buffer_printf(out, "\\u%04x", code_point);
    } else {
        const uint32_t bits = code_point - 0x10000;
        buffer_printf(out, "\\u%04x\\u%04x", 0xd800 + (bits >> 10), 0xdc00 + (bits & 0x3ff));
    }
}

/* The length picks the script, so that equal strings stay equal. */
static void put_foreign(struct buffer *out, struct text body, enum shape shape) {
    const uint32_t script = scripts[body.length % COUNT_OF(scripts)];
    for (const char *at = body.data, *end = text_end(body); at < end;) {
        const unsigned char byte = (unsigned char)*at;
        uint32_t unused;
        const size_t length = byte == '\\' ? string_read_escape(at, end, &unused) : 1;
        if (isalnum(byte))
            put_character(out, script + byte % 32, shape);
        else
            buffer_append(out, at, length);
        at += length;
    }
}

static void put_member(struct buffer *out, struct member member, enum shape shape) {
    buffer_append_text(out, value_span(member.key));
    buffer_append_byte(out, ':');
    if (shape == SHUFFLED || !value_is_string(member.value)) {
        buffer_append_text(out, value_span(member.value));
        return;
    }
    const struct text body = string_body(member.value), sought_by_w3 = TEXT("Android");
    buffer_append_byte(out, '"');
    if (memmem(body.data, body.length, sought_by_w3.data, sought_by_w3.length))
        buffer_append_text(out, body); /* Kept before its translation, so that W3 still matches. */
    put_foreign(out, body, shape);
    buffer_append_byte(out, '"');
}

static uint32_t read_members(struct text event, struct member members[MAX_MEMBERS]) {
    uint32_t count = 0;
    struct walk walk = walk_start(value_of_json(event));
    for (struct member next; walk_next(&walk, &next.key, &next.value); members[count++] = next)
        if (count == MAX_MEMBERS)
            errx(1, "an event has more than %d members", MAX_MEMBERS);
    return count;
}

static void shuffle(struct member *members, uint32_t count, struct random *random) {
    for (; count > 1; count--) {
        struct member *picked = &members[random_below(random, count)];
        const struct member last = members[count - 1];
        members[count - 1] = *picked;
        *picked = last;
    }
}

static void put_event(struct buffer *out, struct text event, enum shape shape,
                      struct random *random) {
    struct member members[MAX_MEMBERS];
    const uint32_t count = read_members(event, members);
    if (shape == SHUFFLED)
        shuffle(members, count, random);
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_byte(out, i == 0 ? '{' : ',');
        put_member(out, members[i], shape);
    }
    buffer_append_text(out, TEXT("}\n"));
}

static enum shape shape_named(const char *name) {
    static const char *const names[] = {"shuffled", "utf8", "escaped"};
    for (enum shape shape = SHUFFLED; shape <= ESCAPED; shape++)
        if (strcmp(name, names[shape]) == 0)
            return shape;
    errx(2, "usage: reshape shuffled|utf8|escaped");
}

int main(int argc, char **argv) {
    const enum shape shape = shape_named(argc == 2 ? argv[1] : "");
    struct random random = {1};
    struct buffer out = {0};
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0; out.length = 0) {
        put_event(&out, (struct text){line, (size_t)length - 1}, shape, &random);
        fwrite(out.data, 1, out.length, stdout);
    }
    free(line);
    buffer_free(&out);
    if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout))
        err(1, "cannot copy the events");
    return 0;
}
