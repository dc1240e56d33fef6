/* The store on etcd, for several masters. */
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "mantis-master/etcd/batches.h"
#include "mantis-master/etcd/staging.h"

/* etcd bounds a page only by its count of keys, and an older one sends no more than 4 MiB. */
enum { PAGE_BYTES = 7 << 19, SURE_KEYS = PAGE_BYTES / LONGEST_PIECE, MOST_KEYS = 1000 };

struct shared {
    struct store store;
    const struct store_options *options;
    struct office office;
    bool has_recovered; /* In this tenure. */
};

/* A reading of one prefix. A record is whole only once the next has begun. */
struct reading {
    store_visitor *visit;
    void *context;
    size_t root_length;
    struct buffer key, value;
    struct buffer piece_key, piece; /* The last that was read. */
    size_t page_keys;               /* To ask for next. */
};

static struct shared *shared_of(struct store *store) {
    return CONTAINER_OF(store, struct shared, store);
}

static int stand(struct store *store, const char *address, struct error *err) {
    struct shared *self = shared_of(store);
    return (self->office.election = election_start(self->options, address, err)) ? 0 : -1;
}

static void abstain(struct store *store, bool abstains) {
    election_abstain(shared_of(store)->office.election, abstains);
}

static int ask_who_leads(struct store *store, struct lead *lead, struct error *err UNUSED) {
    struct shared *self = shared_of(store);
    struct tenure tenure = self->office.tenure;
    election_ask(self->office.election, lead, &tenure);
    if (tenure.token != self->office.tenure.token) {
        self->office.tenure = tenure;
        self->has_recovered = false;
    }
    return 0;
}

static int recover(struct shared *self, struct error *err) {
    self->has_recovered = self->has_recovered || staging_recover(&self->office, err) == 0;
    return self->has_recovered ? 0 : -1;
}

static int finish_record(struct reading *reading, struct error *err) {
    const struct text value = buffer_text(&reading->value);
    const bool has_one = reading->key.length > 0;
    reading->key.length = reading->value.length = 0;
    return has_one ? reading->visit(reading->context, reading->key.data + reading->root_length,
                                    value, err)
                   : 0;
}

/* Pages grow by steps, and only so far as values like those of the last would fit. */
static int take_page(struct reading *reading, const json_t *page, struct error *err) {
    reading->page_keys = reading->page_keys < MOST_KEYS / 2 ? 2 * reading->page_keys : MOST_KEYS;
    EACH_ITEM(item, json_object_get(page, "kvs")) {
        const struct text key = etcd_bytes_in(item, "key", &reading->piece_key);
        if (!strchr(key.data, PIECE_MARK)) {
            if (finish_record(reading, err) < 0)
                return -1;
            buffer_printf(&reading->key, "%s", key.data);
        }
        buffer_append_text(&reading->value, etcd_bytes_in(item, "value", &reading->piece));
        if (reading->page_keys * reading->piece.length > PAGE_BYTES)
            reading->page_keys = PAGE_BYTES / reading->piece.length;
    }
    return 0;
}

static json_t *range_of(struct text start, struct text end, size_t keys) {
    return json_pack("{s{so so so}}", "request_range", "key", etcd_bytes(start), "range_end",
                     etcd_bytes(end), "limit", etcd_number((int64_t)keys));
}

/* Where long values follow short ones, a page may be too long or too slow. */
static json_t *fetch_page(struct office *office, struct reading *reading, struct text start,
                          struct text end, struct error *err) {
    json_t *reply = reading->page_keys > SURE_KEYS
                        ? office_try_read(office, range_of(start, end, reading->page_keys))
                        : NULL;
    if (reply)
        return reply;
    reading->page_keys = SURE_KEYS;
    return office_read(office, range_of(start, end, SURE_KEYS), err);
}

/* No other master can write between the pages, since each of them is fenced. */
static int read_pages(struct office *office, struct reading *reading, struct text start,
                      struct text end, struct error *err) {
    for (bool has_more = true; has_more;) {
        json_t *reply = fetch_page(office, reading, start, end, err);
        const int status = reply ? take_page(reading, etcd_range_in(reply), err) : -1;
        has_more = message_flag(etcd_range_in(reply), "more");
        json_decref(reply);
        if (status < 0)
            return -1;
        start =
            (struct text){reading->piece_key.data, reading->piece_key.length + 1}; /* With NUL. */
    }
    return finish_record(reading, err);
}

static int read_records(struct store *store, const char *prefix, store_visitor *visit,
                        void *context, struct error *err) {
    struct shared *self = shared_of(store);
    struct arena arena = {0};
    const struct text start =
                          arena_printf(&arena, "%s" RECORDS_KEY "%s", self->office.root, prefix),
                      end = arena_printf(&arena, "%s\xff", start.data);
    struct reading reading = {visit, context, .root_length = start.length - strlen(prefix)};
    const int status =
        recover(self, err) < 0 ? -1 : read_pages(&self->office, &reading, start, end, err);
    buffer_free(&reading.key);
    buffer_free(&reading.value);
    buffer_free(&reading.piece_key);
    buffer_free(&reading.piece);
    arena_free(&arena);
    return status;
}

static int write_records(struct store *store, const struct change *changes, size_t count,
                         struct error *err) {
    struct shared *self = shared_of(store);
    struct office *office = &self->office;
    if (recover(self, err) < 0 || office_check_quorum(office, err) < 0)
        return WRITE_FAILED;
    json_t *batches = batches_of(office->root, changes, count);
    const int status = json_array_size(batches) == 1
                           ? office_write(office, json_incref(json_array_get(batches, 0)), err)
                           : staging_write(office, batches, err);
    json_decref(batches);
    return status;
}

static void close_store(struct store *store) {
    struct shared *self = shared_of(store);
    election_end(self->office.election);
    caller_close(&self->office.caller);
    free(self);
}

struct store *store_open_etcd(const struct store_options *options) {
    struct shared *self = xmalloc(sizeof *self);
    *self =
        (struct shared){{stand, abstain, ask_who_leads, read_records, write_records, close_store},
                        options,
                        .office = {.root = options->root}};
    caller_open(&self->office.caller, options);
    return &self->store;
}
