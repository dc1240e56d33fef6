#include "libcommon/base/table.h"

#include <assert.h>
#include <stdalign.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/random.h"

enum { FIRST_BUCKET_COUNT = 4, USUAL_KEY_LENGTH = 20 };

struct table_entry {
    struct table_entry *in_bucket, *earlier, *later;
    uint32_t hash, key_length;
    alignas(max_align_t) char record[]; /* The key follows it. */
};

static struct table_entry *entry_of(const void *record) {
    return (struct table_entry *)((char *)record - offsetof(struct table_entry, record));
}

uint32_t table_hash(const struct table *table, struct text key) {
    return (uint32_t)XXH3_64bits_withSeed(key.data, key.length, table->seed);
}

static struct table_entry **bucket_of(const struct table *table, uint32_t hash) {
    return &table->buckets[hash & (table->bucket_count - 1)];
}

struct table table_new(size_t record_size) {
    /* Keys come from outside, so nobody may know beforehand which of them collide. */
    return (struct table){.record_size = record_size, .seed = random_seed()};
}

void table_free(struct table *table) {
    while (table->first) {
        struct table_entry *later = table->first->later;
        free(table->first);
        table->first = later;
    }
    free(table->buckets);
    table->buckets = NULL;
    table->last = NULL;
    table->bucket_count = table->count = 0;
}

static void release(void *table) {
    table_free(table);
}

struct table *table_in_arena(struct arena *arena, size_t record_size) {
    struct table *table = arena_alloc(arena, sizeof *table);
    *table = table_new(record_size);
    arena_defer(arena, release, table);
    return table;
}

struct text table_key(const struct table *table, const void *record) {
    return (struct text){(const char *)record + table->record_size, entry_of(record)->key_length};
}

/* Unlike memcmp(), this touches no line of the cache beyond a short key's own. */
static bool same_key(struct text a, struct text b) {
    if (a.length != b.length || a.length < 8 || a.length > 32)
        return text_equals(a, b);
    uint64_t differences = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 32; i += 8) {
        const size_t at = i < a.length - 8 ? i : a.length - 8;
        differences |= load_word(a.data + at) ^ load_word(b.data + at);
    }
    return differences == 0;
}

/* With the hash inlined, the code for keys of usual lengths makes no call. */
__attribute__((flatten)) void *table_find(const struct table *table, struct text key) {
    if (table->count == 0)
        return NULL;
    const uint32_t hash = table_hash(table, key);
    for (struct table_entry *entry = *bucket_of(table, hash); entry; entry = entry->in_bucket)
        if (entry->hash == hash && same_key(table_key(table, entry->record), key))
            return entry->record;
    return NULL;
}

void table_prefetch(const struct table *table, const uint32_t *hashes, size_t count) {
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(bucket_of(table, hashes[i]));
    for (size_t i = 0; i < count; i++) {
        const struct table_entry *entry = *bucket_of(table, hashes[i]);
        if (entry) {
            __builtin_prefetch(entry);
            __builtin_prefetch(entry->record + table->record_size / 2);
            __builtin_prefetch(entry->record + table->record_size + USUAL_KEY_LENGTH);
        }
    }
    for (size_t i = 0; i < count; i++) { /* It may share its bucket, or be moved to the end. */
        const struct table_entry *entry = *bucket_of(table, hashes[i]);
        if (entry) {
            __builtin_prefetch(entry->in_bucket);
            __builtin_prefetch(entry->earlier);
            __builtin_prefetch(entry->later);
        }
    }
}

static void add_to_bucket(struct table *table, struct table_entry *entry) {
    struct table_entry **bucket = bucket_of(table, entry->hash);
    entry->in_bucket = *bucket;
    *bucket = entry;
}

static void grow(struct table *table) {
    const size_t count = table->bucket_count ? 2 * table->bucket_count : FIRST_BUCKET_COUNT;
    struct table_entry **buckets = xcalloc(count, sizeof(struct table_entry *));
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = count;
    for (struct table_entry *entry = table->first; entry; entry = entry->later)
        add_to_bucket(table, entry);
}

static void add_to_order(struct table *table, struct table_entry *entry) {
    entry->earlier = table->last;
    entry->later = NULL;
    *(table->last ? &table->last->later : &table->first) = entry;
    table->last = entry;
}

static void remove_from_order(struct table *table, const struct table_entry *entry) {
    *(entry->earlier ? &entry->earlier->later : &table->first) = entry->later;
    *(entry->later ? &entry->later->earlier : &table->last) = entry->earlier;
}

/* A shared bucket costs a mispredicted branch. That is most of a lookup while the table fits the
 * cache, so then it is kept sparser, unless it is tiny or one of many. */
static bool is_crowded(const struct table *table) {
    const bool is_sparse = !table->is_one_of_many && table->count > 16 && table->count < 1024;
    return (is_sparse ? 8 : 2) * table->count >= table->bucket_count;
}

void *table_insert(struct table *table, struct text key) {
    assert(key.length <= UINT32_MAX);
    if (is_crowded(table))
        grow(table);
    struct table_entry *entry = xmalloc(sizeof *entry + table->record_size + key.length);
    entry->hash = table_hash(table, key);
    entry->key_length = (uint32_t)key.length;
    memset(entry->record, 0, table->record_size);
    memcpy(entry->record + table->record_size, key.data, key.length);
    add_to_bucket(table, entry);
    add_to_order(table, entry);
    table->count++;
    return entry->record;
}

/* Keys that expire go from the front, one after another. */
static void expect_removal(const struct table *table, const struct table_entry *entry) {
    __builtin_prefetch(bucket_of(table, entry->hash));
    __builtin_prefetch(entry->later);
}

void table_remove(struct table *table, void *record) {
    struct table_entry *entry = entry_of(record);
    if (!entry->earlier && entry->later)
        expect_removal(table, entry->later);
    struct table_entry **link = bucket_of(table, entry->hash);
    while (*link != entry)
        link = &(*link)->in_bucket;
    *link = entry->in_bucket;
    remove_from_order(table, entry);
    table->count--;
    free(entry);
}

void table_move_to_end(struct table *table, void *record) {
    remove_from_order(table, entry_of(record));
    add_to_order(table, entry_of(record));
}

void *table_first(const struct table *table) {
    return table->first ? table->first->record : NULL;
}

void *table_next(const void *record) {
    struct table_entry *later = entry_of(record)->later;
    return later ? later->record : NULL;
}
