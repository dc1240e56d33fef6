/* The embedded store: one table in SQLite. Whoever holds the lock on a file beside it leads, and
 * writes its address there. */
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "mantis-master/store/store.h"

struct embedded {
    struct store store;
    struct arena arena;
    const char *path, *address;
    int lock_fd;
    sqlite3 *database;
    sqlite3_stmt *put, *remove, *scan;
};

/* With exclusive locking the log needs no shared memory, which a full disk could refuse. */
static const char set_up[] =
    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
    "PRAGMA journal_size_limit = 16777216;"
    "CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value TEXT NOT NULL)";

static int fail(const struct embedded *self, struct error *err) {
    const int code = sqlite3_errcode(self->database), cause = sqlite3_system_errno(self->database);
    const bool has_cause = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    return error_set(err, "%s: %s", self->path,
                     has_cause ? strerror(cause) : sqlite3_errmsg(self->database));
}

static bool execute(const struct embedded *self, const char *sql) {
    return sqlite3_exec(self->database, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool prepare(const struct embedded *self, const char *sql, sqlite3_stmt **statement) {
    return sqlite3_prepare_v2(self->database, sql, -1, statement, NULL) == SQLITE_OK;
}

/* SQLite may take a name that starts with "file:" for a URI. */
static int open_database(struct embedded *self, struct error *err) {
    const char *name =
        arena_printf(&self->arena, "%s%s", *self->path == '/' ? "" : "./", self->path).data;
    const bool is_ready =
        sqlite3_open(name, &self->database) == SQLITE_OK &&
        sqlite3_busy_timeout(self->database, 2000) == SQLITE_OK && execute(self, set_up) &&
        prepare(self,
                "INSERT INTO records VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2",
                &self->put) &&
        prepare(self, "DELETE FROM records WHERE key = ?1", &self->remove) &&
        prepare(self,
                "SELECT key, value FROM records WHERE key >= ?1 AND key < ?1 || x'ff'"
                " ORDER BY key",
                &self->scan);
    return is_ready ? 0 : fail(self, err);
}

static int stand(struct store *store, const char *address, struct error *err UNUSED) {
    CONTAINER_OF(store, struct embedded, store)->address = address;
    return 0;
}

/* It must lead even on a full disk, where standbys may then not find it. The NUL ends the address,
 * whatever an earlier leader has left after it. */
static int take_lead(struct embedded *self, struct error *err) {
    if (pwrite(self->lock_fd, self->address, strlen(self->address) + 1, 0) < 0)
        report("warning: cannot tell standbys where this master is: %s", strerror(errno));
    return open_database(self, err);
}

static int ask_who_leads(struct store *store, struct lead *lead, struct error *err) {
    struct embedded *self = CONTAINER_OF(store, struct embedded, store);
    if (self->database || flock(self->lock_fd, LOCK_EX | LOCK_NB) == 0) {
        *lead = (struct lead){LEAD_OURS, .tenure = 1, .is_for_life = true};
        return self->database ? 0 : take_lead(self, err);
    }
    *lead = (struct lead){.state = LEAD_THEIRS};
    return errno == EWOULDBLOCK &&
                   pread(self->lock_fd, lead->address, LONGEST_MASTER_ADDRESS, 0) >= 0
               ? 0
               : error_set_errno(err, "cannot lock %s", self->path);
}

/* Only the error code tells a lack of memory from SQL's NULL. */
static const char *column(const struct embedded *self, int number) {
    const char *text = (const char *)sqlite3_column_text(self->scan, number);
    if (!text && sqlite3_errcode(self->database) == SQLITE_NOMEM)
        out_of_memory();
    return text;
}

static int read_records(struct store *store, const char *prefix, store_visitor *visit,
                        void *context, struct error *err) {
    const struct embedded *self = CONTAINER_OF(store, struct embedded, store);
    int step = SQLITE_DONE, status = 0;
    sqlite3_bind_text(self->scan, 1, prefix, -1, SQLITE_STATIC);
    while (status == 0 && (step = sqlite3_step(self->scan)) == SQLITE_ROW) {
        const char *key = column(self, 0), *value = column(self, 1);
        status = visit(context, key,
                       (struct text){value, (size_t)sqlite3_column_bytes(self->scan, 1)}, err);
    }
    if (status == 0 && step != SQLITE_DONE)
        status = fail(self, err);
    sqlite3_reset(self->scan);
    return status;
}

static bool apply(const struct embedded *self, const struct change *change) {
    sqlite3_stmt *statement = change->value.data ? self->put : self->remove;
    sqlite3_bind_text(statement, 1, change->key, -1, SQLITE_STATIC);
    if (change->value.data)
        sqlite3_bind_text(statement, 2, change->value.data, (int)change->value.length,
                          SQLITE_STATIC);
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

/* A commit that could not be synced is whole in the log, where the next start may find it. */
static int write_records(struct store *store, const struct change *changes, size_t count,
                         struct error *err) {
    const struct embedded *self = CONTAINER_OF(store, struct embedded, store);
    bool is_well = execute(self, "BEGIN");
    for (size_t i = 0; is_well && i < count; i++)
        is_well = apply(self, &changes[i]);
    if (is_well && execute(self, "COMMIT"))
        return 0;
    const bool is_in_log = sqlite3_extended_errcode(self->database) == SQLITE_IOERR_FSYNC;
    fail(self, err);
    execute(self, "ROLLBACK");
    execute(self, "PRAGMA wal_checkpoint(TRUNCATE)"); /* The log may hold the room that is left. */
    return is_in_log ? WRITE_UNSURE : WRITE_FAILED;
}

static void close_store(struct store *store) {
    struct embedded *self = CONTAINER_OF(store, struct embedded, store);
    sqlite3_finalize(self->put);
    sqlite3_finalize(self->remove);
    sqlite3_finalize(self->scan);
    sqlite3_close(self->database);
    close(self->lock_fd);
    arena_free(&self->arena);
    free(self);
}

struct store *store_open_folder(const char *folder, struct error *err) {
    struct embedded *self = xcalloc(1, sizeof *self);
    self->store =
        (struct store){stand, NULL, ask_who_leads, read_records, write_records, close_store};
    self->path = arena_printf(&self->arena, "%s/store.db", folder).data;
    const char *lock = arena_printf(&self->arena, "%s/lock", folder).data;
    if ((self->lock_fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) >= 0)
        return &self->store;
    error_set_errno(err, "cannot open %s", lock);
    close_store(&self->store);
    return NULL;
}
