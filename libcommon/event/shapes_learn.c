/* Cuts an event into steps, and links them into the graph. */
#include "libcommon/event/shapes_steps.h"

#include "libcommon/base/random.h"
#include "libcommon/json/walk.h"

#ifdef VECTOR_NAME

struct lesson {
    struct shapes *shapes;
    struct step *last; /* NULL once the lesson has been given up. */
    const char *at;    /* Where the last step left off. */
    struct nest nest;
};

static bool same_step(const struct step *a, const struct step *b) {
    return a->length == b->length && a->action == b->action && a->field == b->field &&
           memcmp(a->text, b->text, WINDOW) == 0;
}

static uint64_t hash_text(uint64_t hash, const struct step *step) {
    for (size_t i = 0; i < step->length; i += sizeof(uint64_t))
        hash = random_mix(hash ^ load_word(step->text + i));
    return hash;
}

/* The text before a step goes into its hash too. Two layouts then join only where they agree on two
 * keys running, and most steps have one likely successor. */
static uint16_t *slot_for(const struct lesson *lesson, const struct step *step) {
    const uint64_t nest = random_mix(lesson->nest.arrays) + lesson->nest.field;
    const uint64_t hash = hash_text(hash_text(nest, lesson->last), step);
    return &lesson->shapes->slots[hash >> (64 - STEP_SLOT_BITS)];
}

static uint16_t new_step(const struct lesson *lesson, const struct step *step) {
    struct shapes *shapes = lesson->shapes;
    if (shapes->step_count == MOST_STEPS)
        return DEAD_END;
    shapes->steps[shapes->step_count] = *step;
    shapes->nest_after[shapes->step_count] = lesson->nest;
    return (uint16_t)shapes->step_count++;
}

static uint16_t shared_step(const struct lesson *lesson, const struct step *step) {
    uint16_t *slot = slot_for(lesson, step);
    const struct nest nest = lesson->shapes->nest_after[*slot];
    if (nest.arrays != lesson->nest.arrays || nest.field != lesson->nest.field ||
        !same_step(&lesson->shapes->steps[*slot], step))
        *slot = new_step(lesson, step);
    return *slot;
}

/* The place of a step among the last one's successors, or a free one. A full list starts afresh,
 * and since common steps come back first, they are then the first to be tried. */
static uint16_t *link_for(const struct lesson *lesson, const struct step *step) {
    uint16_t *links = lesson->last->successors;
    for (size_t i = 0; i < MOST_SUCCESSORS; i++)
        if (links[i] == DEAD_END || same_step(&lesson->shapes->steps[links[i]], step))
            return &links[i];
    return memset(links, DEAD_END, sizeof lesson->last->successors);
}

static void take_step(struct lesson *lesson, size_t length, enum action action, uint32_t field) {
    struct step step = {.field = field, .length = (uint8_t)length, .action = (uint8_t)action};
    memcpy(step.text, lesson->at, length);
    lesson->at += length;
    uint16_t *link = link_for(lesson, &step);
    if (*link == DEAD_END) /* Text may be cut within a key, where the nest does not tell all. */
        *link = action == STEP_MORE ? new_step(lesson, &step) : shared_step(lesson, &step);
    lesson->last = *link == DEAD_END ? NULL : &lesson->shapes->steps[*link];
}

static void learn_text(struct lesson *lesson, const char *end, enum action action, uint32_t field) {
    while (lesson->last && (size_t)(end - lesson->at) >= WINDOW)
        take_step(lesson, WINDOW, STEP_MORE, NO_FIELD);
    if (lesson->last)
        take_step(lesson, (size_t)(end - lesson->at), action, field);
}

static void learn_value(struct lesson *lesson, struct value value, uint32_t field);

static void learn_contents(struct lesson *lesson, struct value container, uint32_t field) {
    struct shapes *shapes = lesson->shapes;
    const uint32_t parent = container.kind == VALUE_OBJECT ? field : NO_FIELD;
    struct walk walk = walk_start(container);
    for (struct value key, value; lesson->last && walk_next(&walk, &key, &value);)
        learn_value(lesson, value, fields_find_key(shapes->fields, parent, key, &shapes->spare));
}

static void learn_container(struct lesson *lesson, struct value container, uint32_t field) {
    const struct nest outer = lesson->nest;
    if (outer.arrays >> 63) /* Too deep to record. */
        lesson->last = NULL;
    lesson->nest.arrays = outer.arrays << 1 | (container.kind == VALUE_ARRAY);
    if (field != NO_FIELD) {
        lesson->nest.field = field;
        learn_text(lesson, container.json + 1, STEP_OPEN, field);
    }
    learn_contents(lesson, container, field);
    lesson->nest = outer;
    if (field != NO_FIELD)
        learn_text(lesson, container.json + container.length, STEP_CLOSE, field);
}

static void learn_value(struct lesson *lesson, struct value value, uint32_t field) {
    if (value_is_container(value)) {
        learn_container(lesson, value, field);
        return;
    }
    if (value_is_string(value))
        learn_text(lesson, value.json + 1, STEP_STRING, field);
    else
        learn_text(lesson, value.json, STEP_ATOM, field);
    lesson->at = value.json + value.length;
}

static void forget_all(struct shapes *shapes) {
    memset(shapes->slots, DEAD_END, sizeof shapes->slots);
    shapes->steps[FIRST_STEP] = (struct step){0};
    shapes->step_count = FIRST_STEP + 1;
}

void shapes_learn(struct shapes *shapes, struct text line) {
    const struct text object = text_between(line.data, line_end(text_end(line)));
    if (object.data[0] != '{' || text_end(object)[-1] != '}')
        return;
    if (shapes->step_count == MOST_STEPS)
        forget_all(shapes);
    struct lesson lesson = {shapes, &shapes->steps[FIRST_STEP], line.data, {1 << 1, WHOLE_EVENT}};
    learn_contents(&lesson, value_of_span(VALUE_OBJECT, object), WHOLE_EVENT);
    learn_text(&lesson, text_end(line), STEP_END, NO_FIELD);
}

#endif
