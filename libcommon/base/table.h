/* A hash table from byte strings to fixed-size records, kept in order of insertion.
 * Records never move, so pointers to them stay good until they are removed. */
#ifndef LIBCOMMON_BASE_TABLE_H
#define LIBCOMMON_BASE_TABLE_H

#include "libcommon/base/arena.h"

struct table {
    struct table_entry **buckets, *first, *last;
    size_t bucket_count, count, record_size;
    uint64_t seed;
    bool is_one_of_many; /* Its owner may set this, to have it spend less memory on speed. */
};

struct table table_new(size_t record_size); /* Allocates nothing until the first insertion. */
void table_free(struct table *table);       /* Leaves it empty and usable. */

struct table *table_in_arena(struct arena *arena, size_t record_size); /* They end together. */

void *table_find(const struct table *table, struct text key); /* NULL if absent. */

/* Starts to bring the records of some keys into the cache. The table must not be empty. */
uint32_t table_hash(const struct table *table, struct text key);
void table_prefetch(const struct table *table, const uint32_t *hashes, size_t count);

/* Adds a zeroed record at the end of the order. The key is copied, and must be absent. */
void *table_insert(struct table *table, struct text key) __attribute__((returns_nonnull));
void table_remove(struct table *table, void *record);
void table_move_to_end(struct table *table, void *record);

/* Both return NULL at the end. */
void *table_first(const struct table *table);
void *table_next(const void *record);

/* `record` is declared, as a pointer to `type`. The body may remove it, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them. */
#define EACH_RECORD(type, record, table)                                                           \
    for (__typeof__(type) *(record) = table_first(table), *record##_after;                         \
         (record) && (record##_after = table_next(record), true); (record) = record##_after)
/* NOLINTEND(bugprone-macro-parentheses) */

struct text table_key(const struct table *table, const void *record);

#endif
