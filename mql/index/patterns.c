#include "mql/index/patterns.h"

enum {
    GRAM = 4, /* Each literal is looked for by this many of its bytes. */
    SLOT_BITS = 12,
    MOST_CACHED_BYTES = 2 << 20,
    LONGEST_CACHED = 1024,
    CACHE_ENTRY_COST = 96,
};

struct probe {
    struct predicate *predicate;
    size_t offset; /* Of the gram in the literal. */
    struct probe *next;
};

struct answer {
    struct predicate **held;
    size_t count;
};

struct patterns {
    uint8_t crowd[1 << SLOT_BITS]; /* How many probes each slot has, up to 255. */
    struct probe *slots[1 << SLOT_BITS];
    struct probe *short_ones; /* Their literals are shorter than a gram. */

    struct table cache; /* Of struct answer, by the subject. */
    struct arena answers;
    size_t cached_bytes;
};

static size_t slot_of(const char *gram) {
    uint32_t word;
    memcpy(&word, gram, sizeof word);
    return word * UINT32_C(0x9e3779b1) >> (32 - SLOT_BITS);
}

/* Literals often differ only near their ends, so the least crowded gram is the most telling. */
static void enter(struct patterns *patterns, struct arena *arena, struct predicate *predicate) {
    const struct text literal = predicate->form.literal;
    struct probe *probe = arena_alloc(arena, sizeof *probe), **list = &patterns->short_ones;
    for (size_t offset = 0; offset + GRAM <= literal.length; offset++)
        if (patterns->crowd[slot_of(literal.data + offset)] <=
            patterns->crowd[slot_of(literal.data + probe->offset)])
            probe->offset = offset;
    if (literal.length >= GRAM) {
        const size_t slot = slot_of(literal.data + probe->offset);
        patterns->crowd[slot] =
            (uint8_t)(patterns->crowd[slot] + (patterns->crowd[slot] < UINT8_MAX));
        list = &patterns->slots[slot];
    }
    probe->predicate = predicate;
    probe->next = *list;
    *list = probe;
}

static void empty_cache(void *object) {
    struct patterns *patterns = object;
    table_free(&patterns->cache);
    arena_free(&patterns->answers);
    patterns->cached_bytes = 0;
}

struct patterns *patterns_new(struct arena *arena, struct predicates all) {
    if (all.count == 0)
        return NULL;
    struct patterns *patterns = arena_alloc(arena, sizeof *patterns);
    patterns->cache = table_new(sizeof(struct answer));
    arena_defer(arena, empty_cache, patterns);
    for (size_t i = 0; i < all.count; i++)
        enter(patterns, arena, all.list[i]);
    return patterns;
}

struct search {
    struct text subject;
    const struct value *scanned;
    uint64_t event;
    struct predicates *held;
    bool all_decided;
};

static void try(struct search *search, struct predicate *predicate) {
    predicate->tried_at = search->event;
    if (formula_run(&predicate->test, search->scanned).kind == VALUE_TRUE) {
        predicates_add(search->held, predicate);
    } else if (formula_failed(&predicate->test)) {
        predicate->failed_at = search->event;
        search->all_decided = false;
    }
}

static void try_slot(struct search *search, const struct probe *probe, size_t at) {
    for (; probe; probe = probe->next)
        if (probe->predicate->tried_at != search->event && at >= probe->offset &&
            text_starts_with(text_from(search->subject, at - probe->offset),
                             probe->predicate->form.literal))
            try(search, probe->predicate);
}

static void search_all(const struct patterns *patterns, struct search *search) {
    const struct text subject = search->subject;
    for (size_t at = 0; at + GRAM <= subject.length; at++)
        if (patterns->crowd[slot_of(subject.data + at)])
            try_slot(search, patterns->slots[slot_of(subject.data + at)], at);
    for (const struct probe *probe = patterns->short_ones; probe; probe = probe->next) {
        const struct text literal = probe->predicate->form.literal;
        if (memmem(subject.data, subject.length, literal.data, literal.length))
            try(search, probe->predicate);
    }
}

/* A full cache starts again, which costs values that do repeat only one search each. */
static void remember(struct patterns *patterns, struct text subject, const struct predicates *held,
                     size_t first) {
    const size_t count = held->count - first, size = count * sizeof(struct predicate *);
    if (patterns->cached_bytes > MOST_CACHED_BYTES)
        empty_cache(patterns);
    patterns->cached_bytes += CACHE_ENTRY_COST + subject.length + size;
    struct answer *answer = table_insert(&patterns->cache, subject);
    if (count > 0)
        *answer = (struct answer){
            memcpy(arena_alloc(&patterns->answers, size), held->list + first, size), count};
}

bool patterns_find(struct patterns *patterns, struct text subject, const struct value *scanned,
                   uint64_t event, struct predicates *held) {
    const bool cacheable = subject.length <= LONGEST_CACHED;
    const struct answer *known = cacheable ? table_find(&patterns->cache, subject) : NULL;
    if (known) {
        for (size_t i = 0; i < known->count; i++)
            predicates_add(held, known->held[i]);
        return true;
    }
    const size_t first = held->count;
    struct search search = {subject, scanned, event, held, true};
    search_all(patterns, &search);
    if (cacheable && search.all_decided)
        remember(patterns, subject, held, first);
    return search.all_decided;
}
