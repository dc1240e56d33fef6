#include "mql/aggregate/fold.h"

#include "libcommon/json/walk.h"
#include "mql/aggregate/list.h"
#include "mql/aggregate/saving.h"

/* Text is kept by the state; a computed number is held as it is. */
struct folded {
    struct value value; /* Missing before the first event. */
};

static void replace(struct folded *folded, struct value value) {
    struct value old = folded->value;
    folded->value = value_is_null(value) ? NULL_VALUE : value_keep(value);
    value_release(&old);
}

/* As every aggregate skips nulls, an event that makes the expression null changes nothing. */
static const char *take_step(const struct fold *fold, struct folded *folded, struct value initial) {
    struct machine *machine = fold->machine;
    if (folded->value.kind == VALUE_MISSING)
        replace(folded, initial);
    machine->registers[fold->so_far] = folded->value;
    machine_run(machine, machine->program->code);
    if (!machine->fault && !value_is_null(machine->registers[fold->next]))
        replace(folded, machine->registers[fold->next]);
    return machine->fault;
}

static const char *add(const struct aggregate *self, void *state, const struct value *input,
                       uint64_t arrival UNUSED) {
    const struct fold *fold = self->detail;
    for (uint32_t i = 0; i < fold->inputs.count; i++)
        fold->machine->registers[fold->inputs.list[i]] = input[1 + i];
    return take_step(fold, state, input[0]);
}

static struct value result(const struct aggregate *self, void *state, struct buffer *out UNUSED) {
    const struct value value = ((struct folded *)state)->value;
    return value.kind == VALUE_MISSING ? ((const struct fold *)self->detail)->when_empty : value;
}

static void release(const struct aggregate *self UNUSED, void *state) {
    value_release(&((struct folded *)state)->value);
}

static void save(const void *state, struct buffer *out) {
    const struct value value = ((const struct folded *)state)->value;
    struct buffer json = {0};
    value_write(&json, value);
    save_count(out, value.kind != VALUE_MISSING);
    save_text(out, buffer_text(&json));
    buffer_free(&json);
}

static bool restore(const struct aggregate *self UNUSED, void *state, struct text *saved) {
    uint64_t started;
    struct text json;
    if (!restore_count(saved, &started) || !restore_json(saved, &json))
        return false;
    if (started)
        replace(state, value_of_json(json));
    return true;
}

const struct aggregate_type fold_type = {sizeof(struct folded), .add = add,   .result = result,
                                         .release = release,    .save = save, .restore = restore};

static const char *record(const struct aggregate *self, void *state, const struct value *input,
                          uint64_t arrival) {
    const struct fold *fold = self->detail;
    struct buffer *array = &fold->machine->spare[0];
    array->length = 0;
    for (uint32_t i = 0; i <= fold->inputs.count; i++) {
        buffer_append_byte(array, i == 0 ? '[' : ',');
        value_write(array, input[i]);
    }
    buffer_append_byte(array, ']');
    const struct value inputs = value_of_json(buffer_text(array));
    return list_add(self, state, &inputs, arrival);
}

static const char *replay_one(const struct fold *fold, struct folded *folded, struct value inputs) {
    struct walk walk = walk_start(inputs);
    struct value none, initial = NULL_VALUE;
    walk_next(&walk, &none, &initial);
    for (uint32_t i = 0; i < fold->inputs.count; i++)
        walk_next(&walk, &none, &fold->machine->registers[fold->inputs.list[i]]);
    return take_step(fold, folded, initial);
}

static struct value replay(const struct aggregate *self, void *state, struct buffer *out) {
    struct fold *fold = self->detail;
    struct folded folded = {0};
    struct value none, inputs;
    for (struct walk walk = walk_start(list_result(self, state, out));
         walk_next(&walk, &none, &inputs);)
        if (replay_one(fold, &folded, inputs))
            hint_raise(fold->skipped);
    out->length = 0;
    value_write(out, result(self, &folded, NULL));
    release(self, &folded);
    return value_of_json(buffer_text(out));
}

const struct aggregate_type replayed_fold_type = {
    sizeof(struct buffer), .grows = true,           .add = record,     .merge = list_merge,
    .result = replay,      .release = list_release, .save = list_save, .restore = list_restore};
