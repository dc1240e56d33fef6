#include "mql/code/shape.h"

#include "libcommon/json/duplicates.h"
#include "libcommon/json/string.h"
#include "libcommon/json/walk.h"

enum { SHORT_LABEL = 16 };

static void release(void *shape) {
    table_free(&((struct shape *)shape)->members);
}

struct shape *shape_new(struct arena *arena) {
    struct shape *shape = arena_alloc(arena, sizeof *shape);
    shape->arena = arena;
    shape->members = table_new(sizeof(struct column));
    arena_defer(arena, release, shape);
    return shape;
}

static void append_child(struct column *parent, struct column *child) {
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = child;
    parent->last_child = child;
}

/* The key of a member at the top is just its name. No name starts with 0xFF, which is not UTF-8. */
static struct text key_of(const struct shape *shape, const struct column *parent,
                          struct text name) {
    if (parent == &shape->root)
        return name;
    return arena_printf(shape->arena, "\xFF%p %.*s", (const void *)parent, TEXT_FORMAT(name));
}

static struct column *child_named(struct shape *shape, struct column *parent, struct text name) {
    const struct text key = key_of(shape, parent, name);
    struct column *child = table_find(&shape->members, key);
    if (child)
        return child;
    child = table_insert(&shape->members, key);
    const struct text quoted = value_span(string_new(shape->arena, name));
    child->label = arena_printf(shape->arena, "%.*s:%*s", TEXT_FORMAT(quoted), SHORT_LABEL, "");
    child->label.length -= SHORT_LABEL;
    append_child(parent, child);
    return child;
}

bool shape_add(struct shape *shape, struct path path, reg value, enum null_rule nulls) {
    struct column *member = &shape->root;
    for (size_t i = 0; i < path.count; i++) {
        if (member->sources.count > 0)
            return false; /* The whole of this parent is there already. */
        member = child_named(shape, member, path.steps[i].name);
    }
    const bool taken = member->sources.count > 0;
    member->first_child = member->last_child = NULL;
    if (nulls == NULL_WRITTEN)
        member->sources = (struct registers){0};
    member->nulls = taken && nulls == NULL_LEFT_OUT ? member->nulls : nulls;
    registers_add(shape->arena, &member->sources, value);
    return taken;
}

void shape_copy(struct shape *shape, struct text prefix) {
    shape->copies_all |= prefix.length == 0;
    *ARENA_PUSH(shape->arena, shape->prefixes, shape->prefix_count) = prefix;
    if (!shape->copies)
        append_child(&shape->root,
                     shape->copies = arena_alloc(shape->arena, sizeof(struct column)));
}

bool shape_copies(const struct shape *shape, struct text name) {
    for (size_t i = 0; i < shape->prefix_count; i++)
        if (text_starts_with(name, shape->prefixes[i]))
            return true;
    return false;
}

const struct column *shape_find(const struct shape *shape, const struct column *parent,
                                struct text name) {
    return table_find(&shape->members, key_of(shape, parent, name));
}

const char *shape_describe(const struct shape *shape) {
    struct buffer words = {0};
    for (const struct column *member = shape->root.first_child; member; member = member->next) {
        const struct text key = member == shape->copies ? TEXT("...") : member_key(member);
        buffer_printf(&words, "%s%.*s", words.length ? ", " : "", TEXT_FORMAT(key));
    }
    const struct text kept =
        arena_printf(shape->arena, "as {%.*s}", TEXT_FORMAT(buffer_text(&words)));
    buffer_free(&words);
    return kept.data;
}

void shape_sources(const struct shape *shape, struct registers *sources) {
    for (const struct column *member = table_first(&shape->members); member;
         member = table_next(member))
        for (uint32_t i = 0; i < member->sources.count; i++)
            registers_add(shape->arena, sources, member->sources.list[i]);
}

static inline struct value value_of_member(const struct column *member,
                                           const struct value *registers) {
    struct value value = registers[member->sources.list[member->sources.count - 1]];
    for (uint32_t i = member->sources.count - 1; value_is_null(value) && i > 0;)
        value = registers[member->sources.list[--i]];
    return value;
}

static bool is_written(const struct column *member, struct value value) {
    return !value_is_null(value) || member->nulls == NULL_WRITTEN;
}

/* Members are written with a comma after each, and the last comma becomes the brace. */
static void close_object(struct buffer *out) {
    out->length -= out->data[out->length - 1] == ',';
    buffer_append_byte(out, '}');
}

static void write_value(struct buffer *out, struct value value) {
    value_write(out, value);
    buffer_append_byte(out, ',');
}

/* Most of a projection's time goes here. A label is padded, so that a short one is one move. */
static inline void write_member(struct buffer *out, struct text key, struct value value) {
    const bool verbatim = value_is_borrowed(value) && !value_is_container(value);
    char *at = buffer_reserve(out, SHORT_LABEL + key.length + value.length);
    if (key.length <= SHORT_LABEL)
        memcpy(at, key.data, SHORT_LABEL);
    else
        memcpy(at, key.data, key.length);
    out->length += key.length + (verbatim ? value.length + 1 : 0);
    if (verbatim)
        *(char *)mempcpy(at + key.length, value.json, value.length) = ',';
    else
        write_value(out, value);
}

static bool is_replaced(const struct shape *shape, struct text name,
                        const struct value *registers) {
    const struct column *own = shape_find(shape, &shape->root, name);
    return own && own->sources.count > 0 && is_written(own, value_of_member(own, registers));
}

static void write_copies(struct buffer *out, const struct shape *shape, struct machine *machine,
                         struct value other) {
    struct value key, value;
    if (!shape->copies_all) /* A null is left out, and must not uncover an earlier value. */
        other = json_without_duplicates(other, &machine->spare[1]);
    for (struct walk walk = walk_start(other); walk_next(&walk, &key, &value);) {
        const struct text name = string_content(key, &machine->spare[0]);
        if ((shape->copies_all || (!value_is_null(value) && shape_copies(shape, name))) &&
            !is_replaced(shape, name, machine->registers)) {
            buffer_append_text(out, value_span(key));
            buffer_append_byte(out, ':');
            write_value(out, value);
        }
    }
}

static void write_parent(struct buffer *out, const struct column *parent,
                         const struct value *registers);

static inline void write_own(struct buffer *out, const struct column *member,
                             const struct value *registers) {
    if (member->sources.count == 0) {
        write_parent(out, member, registers);
        return;
    }
    const struct value value = value_of_member(member, registers);
    if (is_written(member, value))
        write_member(out, member->label, value);
}

static void write_parent(struct buffer *out, const struct column *parent,
                         const struct value *registers) {
    const size_t start = out->length;
    buffer_append_text(out, parent->label);
    buffer_append_byte(out, '{');
    for (const struct column *child = parent->first_child; child; child = child->next)
        write_own(out, child, registers);
    if (out->data[out->length - 1] == '{') {
        out->length = start;
    } else {
        close_object(out);
        buffer_append_byte(out, ',');
    }
}

void shape_write(struct buffer *out, const struct shape *shape, struct machine *machine,
                 struct value other) {
    buffer_append_byte(out, '{');
    for (const struct column *member = shape->root.first_child; member; member = member->next) {
        if (member == shape->copies)
            write_copies(out, shape, machine, other);
        else
            write_own(out, member, machine->registers);
    }
    close_object(out);
}

static struct value build_row(struct machine *machine, const struct instruction *at) {
    struct buffer *row = machine_result(machine, at);
    shape_write(row, at->detail, machine, machine_arg(machine, at, 0));
    return machine_value(machine, row);
}

const struct function row_function = {.name = "row", .run = build_row};
