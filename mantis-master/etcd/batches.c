#include "mantis-master/etcd/batches.h"

enum {
    GROUP_SIZE = 64,
    MOST_GROUPS = 60,
    LONGEST_BATCH = 1 << 20, /* As JSON. */
    OPERATION_WORDS = 64,    /* What an operation's JSON has besides its strings, at most. */
};

struct packer {
    json_t *batches, *groups, *group; /* The last two are the ones being filled. */
    size_t length;
};

static void add(struct packer *packer, json_t *operation, size_t raw_length) {
    const size_t length = raw_length / 3 * 4 + OPERATION_WORDS;
    const bool group_is_full = json_array_size(packer->group) == GROUP_SIZE;
    if (!packer->groups || packer->length + length > LONGEST_BATCH ||
        (group_is_full && json_array_size(packer->groups) == MOST_GROUPS)) {
        *packer = (struct packer){packer->batches, .groups = json_array()};
        json_array_append_new(packer->batches, packer->groups);
    }
    if (!packer->group || group_is_full) {
        packer->group = json_array();
        json_array_append_new(packer->groups,
                              json_pack("{s{so}}", "request_txn", "success", packer->group));
    }
    json_array_append_new(packer->group, operation);
    packer->length += length;
}

static struct text piece_key(struct text key, size_t number, struct arena *arena) {
    return number ? arena_printf(arena, "%s%c%06zu", key.data, PIECE_MARK, number) : key;
}

/* Whatever pieces a longer value had before are removed. */
static void add_change(struct packer *packer, struct text key, struct text value,
                       struct arena *arena) {
    size_t pieces = 0;
    for (struct text rest = value; rest.data && (rest.length > 0 || pieces == 0); pieces++) {
        const struct text name = piece_key(key, pieces, arena),
                          piece = {rest.data,
                                   rest.length < LONGEST_PIECE ? rest.length : LONGEST_PIECE};
        add(packer, etcd_put(etcd_bytes(name), etcd_bytes(piece)), name.length + piece.length);
        rest = text_from(rest, piece.length);
    }
    const struct text start = piece_key(key, pieces, arena),
                      end = arena_printf(arena, "%s%c", key.data, PIECE_MARK + 1);
    add(packer, etcd_remove(etcd_bytes(start), etcd_bytes(end)), start.length + end.length);
}

json_t *batches_of(const char *root, const struct change *changes, size_t count) {
    struct packer packer = {.batches = json_array()};
    struct arena arena = {0};
    for (size_t i = 0; i < count; i++) {
        add_change(&packer, arena_printf(&arena, "%s" RECORDS_KEY "%s", root, changes[i].key),
                   changes[i].value, &arena);
        arena_reset(&arena);
    }
    arena_free(&arena);
    return packer.batches;
}
