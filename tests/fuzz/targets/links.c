/* What goes over a link: the hello and the other control lines, and partial aggregates.
 *
 * The input is a byte that picks an operator, and lines. Events go to the operator's half before a
 * link, and control lines to its half after. "!EDITS" damages the partials that are sent next. With
 * events alone, the halves must give as many rows as the whole, and the same. */
#include <jansson.h>
#include <stdlib.h>

#include "libcommon/base/base64.h"
#include "libcommon/json/canonical.h"
#include "mantis-sink/link/dealer.h"
#include "mantis-source/link/merger.h"
#include "mql/chain/state.h"
#include "tests/fuzz/worker.h"

enum { HANDS = 3 };

/* jansson has no opinion of the string, which is not decoded, and refuses a leading zero. */
static void check_control(struct text line, struct arena *arena) {
    const struct control control = control_read(exact_copy(arena, line));
    if (control.kind == CONTROL_UNKNOWN)
        return;
    struct buffer *written = scratch_buffer(arena);
    control_write(written, control);
    const struct control again = control_read((struct text){written->data, written->length - 1});
    REQUIRE(again.kind == control.kind && text_equals(again.string, control.string));
    json_t *array = json_loadb(line.data, line.length, 0, NULL);
    for (size_t i = 0; i < COUNT_OF(control.numbers); i++) {
        REQUIRE(again.numbers[i] == control.numbers[i]);
        REQUIRE(!array || json_integer_value(json_array_get(array, i + 1)) == control.numbers[i]);
    }
    json_decref(array);
}

/* What one end has dealt, the other counts; and merged time never goes back. */
static void deal_and_merge(struct text lines, enum route route, struct arena *arena) {
    struct dealer dealer = dealer_new(route, 0, NULL);
    struct merger merger = merger_new();
    struct buffer *told = scratch_buffer(arena);
    dealer_resize(&dealer, HANDS, 1);
    merger_resize(&merger, HANDS, FIRST_MOMENT, told);
    for (size_t i = 0; i < HANDS; i++)
        dealer_seat(&dealer, i, scratch_buffer(arena));
    dealer_deal(&dealer, scanner_pad(scratch_buffer(arena), lines));
    int64_t records = 0;
    for (size_t i = 0; i < HANDS; i++) {
        struct link_piece piece;
        for (struct text dealt = buffer_text(dealer.hands[i].out); dealt.length > 0;) {
            const int64_t settled = merger.told.settled;
            link_take(&dealt, SIZE_MAX, &piece);
            records += piece.events + (piece.control.kind == CONTROL_PARTIAL);
            if (piece.is_control && piece.control.kind != CONTROL_PARTIAL)
                merger_take(&merger, i, piece.control, FIRST_MOMENT, told);
            else
                merger_note_record(&merger, i, told);
            REQUIRE(merger.told.settled >= settled);
        }
    }
    REQUIRE(records == dealer.taken * (route == ROUTE_BROADCAST ? HANDS : 1));
    merger_free(&merger);
    dealer_free(&dealer);
}

static void push_damaged(struct post *receiver, struct control partial, struct text edits,
                         struct arena *arena) {
    struct buffer *state = scratch_buffer(arena), *spelled = scratch_buffer(arena),
                  *line = scratch_buffer(arena);
    REQUIRE(base64_read(state, partial.string));
    receiver->has_met_damage |= damage(state, edits);
    base64_write(spelled, buffer_text(state));
    partial.string = buffer_text(spelled);
    control_write(line, partial);
    worker_push(receiver, buffer_text(line));
}

static void carry(struct post *sender, struct post *receiver, struct text edits,
                  struct arena *arena) {
    for (struct text lines = buffer_text(&sender->output); lines.length > 0;) {
        const struct text line = take_until(&lines, '\n');
        const struct control control = control_read(line);
        REQUIRE(!is_control(line) || control.kind != CONTROL_UNKNOWN);
        if (control.kind == CONTROL_PARTIAL)
            push_damaged(receiver, control, edits, arena);
        else
            worker_push(receiver, line);
    }
    sender->output.length = 0;
}

/* A key that was spelled in two ways may come out in either. */
static struct text in_one_spelling(const struct buffer *rows, struct arena *arena) {
    struct buffer *out = scratch_buffer(arena);
    for (struct text rest = buffer_text(rows); rest.length > 0; buffer_append_byte(out, '\n'))
        canonical_write(out, value_of_json(take_until(&rest, '\n')));
    return buffer_text(out);
}

/* In whatever order they are. */
static void require_same_rows(struct text some, struct text others) {
    for (struct text rest = some; rest.length > 0;) {
        const struct text row = take_until(&rest, '\n');
        if (some.length != others.length ||
            !memmem(others.data, others.length, row.data, row.length))
            REQUIRE_SAME(some, others);
    }
    REQUIRE(some.length == others.length);
}

static void run_halves(struct post whole, struct text lines, struct arena *arena) {
    struct post sender = whole, receiver = whole;
    struct post *const posts[] = {&whole, &sender, &receiver};
    whole.hop = HOP_NONE;
    receiver.hop = HOP_RECEIVE;
    for (size_t i = 0; i < COUNT_OF(posts); i++)
        worker_start(posts[i], arena);
    while (lines.length > 0) {
        const struct text line = take_until(&lines, '\n');
        if (is_control(line)) {
            receiver.has_met_damage = true;
            worker_push(&receiver, line);
        } else if (text_starts_with(line, TEXT("!"))) {
            chain_drain(sender.chain);
            carry(&sender, &receiver, text_from(line, 1), arena);
        } else {
            worker_push(&whole, line);
            worker_push(&sender, line);
        }
    }
    worker_finish(&whole);
    worker_finish(&sender);
    carry(&sender, &receiver, TEXT(""), arena);
    worker_finish(&receiver);
    require_objects(buffer_text(&receiver.output));
    if (!receiver.has_met_damage && !whole.is_full && !sender.is_full && whole.losses == 0)
        require_same_rows(in_one_spelling(&whole.output, arena),
                          in_one_spelling(&receiver.output, arena));
    for (size_t i = 0; i < COUNT_OF(posts); i++) {
        worker_stop(posts[i]);
        buffer_free(&posts[i]->output);
    }
}

/* Those that need not round, so that the order of merging cannot show. */
#define REDUCE                                                                                     \
    " reduce 'count(*), sum(length(x)), round(stddev(length(x)) * 0) as s, min(v), max(v), "       \
    "median(v), count(distinct x), approx_distinct(x)'"

void fuzz_links(struct text input, struct arena *arena) {
    static const struct post choices[] = {
        {"key-by k window 1s" REDUCE, "--time t", .hop = HOP_COMBINE},
        {"key-by k window 3s --slide 1s" REDUCE, "--time t --late 0ms", .hop = HOP_COMBINE},
        {"key-by k window 1s" REDUCE, "--time t --fill", .hop = HOP_COMBINE},
        {"key-by 'k, x'" REDUCE, "", .hop = HOP_COMBINE},
        {"window 1s top 2 --by v", "--time t", .hop = HOP_COMBINE},
        {"key-by k window 1s --session reduce 'list(x)'", "--time t", .hop = HOP_ROUTE},
        {"key-by k absent 1s", "--time t", .hop = HOP_ROUTE},
        {"key-by k dedupe x --within 1s", "--time t", .hop = HOP_ROUTE},
    };
    const size_t choice = take_byte(&input);
    for (struct text lines = input; lines.length > 0;)
        check_control(take_until(&lines, '\n'), arena);
    deal_and_merge(input, (enum route)(choice % (ROUTE_BROADCAST + 1)), arena);
    run_halves(choices[choice % COUNT_OF(choices)], input, arena);
}
