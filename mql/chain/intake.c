#include "mql/chain/intake.h"

#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/io/control.h"
#include "mql/chain/foresight.h"
#include "mql/chain/watch.h"
#include "mql/code/memo.h"
#include "mql/hop/hop.h"

/* A small event can make a large row. Past this many bytes, the rest of a block waits its turn. */
enum { MOST_PREPARED = 1 << 20 };

#define UNNUMBERED UINT64_MAX

/* A line that committing has to attend to. */
struct pending {
    const struct instruction *pause; /* Where its program stopped; NULL if it is rejected. */
    struct text line;
    uint32_t line_number, record_number; /* Within the block. */
};

/* What more there is to know of a rejected one. */
struct rejection {
    const char *fault; /* NULL if it is not an event at all. */
    size_t row_bytes;  /* What had been written before it. */
    int64_t row_count;
};

struct intake {
    struct chain *chain;
    struct scanner *scanner;
    struct machine *machine;
    struct memo memo;
    struct tally tally;
    struct tally controls; /* So much of that has proved to be no line of a file, and no record. */
    struct buffer padded;  /* For intake_push(). */

    /* Each pending line, followed by its registers or its rejection. */
    struct buffer backlog;
    struct arena texts; /* For registers whose text is not in the line. */
    size_t text_bytes;
};

struct intake *intake_new(struct chain *chain) {
    const struct program *program = chain->first->program;
    struct intake *intake = xcalloc(1, sizeof *intake);
    intake->chain = chain;
    intake->scanner = scanner_new(program->fields, chain->settings.event);
    intake->machine = machine_new(program, chain->settings.event, false);
    intake->memo = memo_new();
    intake->machine->memo = &intake->memo;
    return intake;
}

void intake_free(struct intake *intake) {
    if (!intake)
        return;
    scanner_free(intake->scanner);
    machine_free(intake->machine);
    memo_free(&intake->memo);
    buffer_free(&intake->backlog);
    buffer_free(&intake->padded);
    arena_free(&intake->texts);
    free(intake);
}

static void *set_aside(struct intake *intake, const struct instruction *pause, struct text line,
                       size_t extra) {
    struct pending *pending = (void *)buffer_reserve(&intake->backlog, sizeof *pending + extra);
    *pending = (struct pending){pause, line, (uint32_t)intake->tally.lines,
                                (uint32_t)intake->tally.records};
    intake->backlog.length += sizeof *pending + extra;
    return pending + 1;
}

static void set_aside_rejection(struct intake *intake, struct text line, const char *fault) {
    const struct machine *machine = intake->machine;
    *(struct rejection *)set_aside(intake, NULL, line, sizeof(struct rejection)) =
        (struct rejection){fault, machine->rows.length, machine->row_count};
}

static void set_aside_registers(struct intake *intake, struct text line,
                                const struct instruction *pause) {
    struct value *saved = set_aside(intake, pause, line, pause->count * sizeof *saved);
    for (uint32_t i = 0; i < pause->count; i++) {
        const struct value value = machine_arg(intake->machine, pause, i);
        value_put(&saved[i], value);
        if (value_is_borrowed(value) &&
            (uintptr_t)value.json - (uintptr_t)line.data >= line.length) {
            saved[i] = value_copy(value, &intake->texts);
            intake->text_bytes += value.length;
        }
    }
}

static void prepare_event(struct intake *intake, struct text line) {
    struct machine *machine = intake->machine;
    watches_note(intake->chain->first, machine->registers);
    value_put(&machine->registers[LINE_REGISTER], value_of_span(VALUE_OBJECT, line));
    const struct instruction *stop = machine_run(machine, machine->program->code);
    if (machine->fault)
        set_aside_rejection(intake, line, machine->fault);
    else if (stop->op == OP_IN_ORDER)
        set_aside_registers(intake, line, stop);
}

static bool is_full(const struct intake *intake) {
    return intake->backlog.length + intake->text_bytes + intake->machine->rows.length >=
           MOST_PREPARED;
}

static void prepare_more(struct intake *intake) {
    buffer_reset(&intake->machine->rows);
    buffer_reset(&intake->backlog);
    arena_reset(&intake->texts);
    intake->machine->row_count = 0;
    intake->text_bytes = 0;

    struct text line;
    for (enum line_verdict verdict;
         !is_full(intake) &&
         (verdict = scanner_next(intake->scanner, &line, intake->machine->registers)) !=
             NO_MORE_LINES;) {
        intake->tally.lines++;
        intake->tally.records += verdict != LINE_BLANK;
        if (verdict == LINE_EVENT)
            prepare_event(intake, line);
        else if (verdict == LINE_BAD)
            set_aside_rejection(intake, line, NULL);
    }
}

void intake_prepare(struct intake *intake, struct text lines) {
    intake->tally = intake->controls = (struct tally){0};
    scanner_start(intake->scanner, lines);
    prepare_more(intake);
}

/* Delivers the rows that were written while preparing, up to some point. */
static void deliver_up_to(const struct intake *intake, struct rejection *done,
                          struct rejection point) {
    struct chain *chain = intake->chain;
    if (point.row_count > done->row_count && !chain->halted) {
        const struct text rows = {intake->machine->rows.data + done->row_bytes,
                                  point.row_bytes - done->row_bytes};
        chain->halted =
            !chain->host.write(chain->host.context, rows, point.row_count - done->row_count);
    }
    *done = point;
}

static const void *commit_rejection(struct intake *intake, const struct pending *pending,
                                    struct rejection *done) {
    const struct rejection *rejection = (const void *)(pending + 1);
    struct chain *chain = intake->chain;
    deliver_up_to(intake, done, *rejection);
    if (!rejection->fault && chain->takes_controls && is_control(pending->line)) {
        intake->controls.lines++;
        intake->controls.records += !chain_take_control(chain, pending->line);
        return rejection + 1;
    }
    struct error cause;
    if (!rejection->fault)
        scanner_explain(pending->line, chain->settings.event, &cause);
    chain_lose(chain,
               (struct loss){LOSS_REJECTED, .line = chain->first->line,
                             .cause = rejection->fault ? rejection->fault : cause.message},
               pending->line);
    return rejection + 1;
}

static const void *commit_event(struct stage *stage, const struct pending *pending) {
    const struct value *saved = (const void *)(pending + 1);
    struct value *registers = stage->machine->registers;
    for (uint32_t i = 0; i < pending->pause->count; i++)
        registers[pending->pause->args[i]] = *saved++;
    registers[LINE_REGISTER] = value_of_span(VALUE_OBJECT, pending->line);
    stage->events++;
    stage_resume(stage, pending->pause + 1);
    return saved;
}

/* Returns the first line that it has not looked at. */
static const void *look_ahead(const struct pending *pending, const void *end, struct step *step) {
    struct foresight foresight = {.step = step};
    while ((const void *)pending < end && pending->pause && foresight.count < FORESEEN_EVENTS) {
        const struct value *saved = (const void *)(pending + 1);
        foresight_add(&foresight, pending->pause, saved);
        pending = (const void *)(saved + pending->pause->count);
    }
    foresight_fetch(&foresight);
    return pending;
}

static struct tally commit_prepared(struct intake *intake, uint64_t lines_before) {
    struct chain *chain = intake->chain;
    struct rejection done = {0};
    const struct text backlog = buffer_text(&intake->backlog);
    for (const void *at = backlog.data, *foreseen = at; at < (const void *)text_end(backlog);) {
        const struct pending *pending = at;
        if (at >= foreseen && foreseeable_step(pending->pause))
            foreseen = look_ahead(pending, text_end(backlog), foreseeable_step(pending->pause));
        chain->first->line = lines_before == UNNUMBERED || chain->unnumbered
                                 ? 0
                                 : lines_before + pending->line_number - intake->controls.lines;
        at = pending->pause ? commit_event(chain->first, pending)
                            : commit_rejection(intake, pending, &done);
        if (!chain_wants_input(chain))
            return (struct tally){pending->line_number, pending->record_number};
    }
    deliver_up_to(
        intake, &done,
        (struct rejection){NULL, intake->machine->rows.length, intake->machine->row_count});
    return intake->tally;
}

struct tally intake_commit(struct intake *intake, uint64_t lines_before) {
    struct tally used = {0};
    chain_tick(intake->chain, 0);
    while (chain_wants_input(intake->chain)) {
        used = commit_prepared(intake, lines_before);
        if (!is_full(intake))
            break;
        prepare_more(intake);
    }
    chain_deliver(intake->chain);
    return (struct tally){used.lines - intake->controls.lines,
                          used.records - intake->controls.records};
}

struct tally intake_push(struct intake *intake, struct text lines) {
    intake_prepare(intake, scanner_pad(&intake->padded, lines));
    return intake_commit(intake, UNNUMBERED);
}
