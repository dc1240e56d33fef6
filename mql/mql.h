/* libmql: runs an MQL query over events that the caller pushes in. See libmql(3) and mql(7).
 *
 * The library does no I/O, starts no thread, prints nothing and keeps no shared state. One query
 * serves one thread at a time. A handler must not call back into its own query. */
#ifndef MQL_H
#define MQL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct mql;

enum mql_status {
    MQL_OK = 0,
    MQL_DONE = 1,       /* The query wants no more events: it has reached its limit, or finished. */
    MQL_REFUSED = -1,   /* The query or an option is wrong. */
    MQL_STOPPED = -2,   /* A handler returned other than 0. */
    MQL_NO_MEMORY = -3, /* After this or MQL_STOPPED, a query can only be freed. */
};

struct mql_error {
    enum mql_status status;
    char
        message[1024]; /* For a bad query: what is wrong, the line, and a marker under the place. */
};

enum mql_loss {
    MQL_REJECTED, /* Not an event, no readable time, or too costly for a regex. */
    MQL_LATE,
    MQL_DROPPED, /* A bounded table or buffer had no room for it. */
};

/* Any of the functions may be NULL. Text that they are given lasts only until they return. */
struct mql_handlers {
    void *context;
    int (*row)(void *context, const char *json, size_t length); /* One object, with no newline. */
    int (*loss)(void *context, enum mql_loss kind, const char *record, size_t length,
                const char *cause);
    void (*hint)(void *context, const char *message);
    int64_t (*clock)(void *context); /* Epoch milliseconds; the system's clock if NULL. */
};

/* `options` is NULL, or words as on mql's command line with NULL after the last, such as
 * {"--time", "ts", NULL}. Nothing that is passed need outlast the call. Returns NULL on failure,
 * and fills in `error` unless that is NULL. */
struct mql *mql_compile(const char *query, const char *const *options,
                        const struct mql_handlers *handlers, struct mql_error *error);

/* Takes one event, or many with a newline between each two. Rows come out before it returns. */
enum mql_status mql_push(struct mql *query, const char *lines, size_t length);

/* Lets time pass while no events come, so that windows close. Unless `wait_ms` is NULL, sets it to
 * how long to wait before calling again, or to -1 if nothing will fall due. */
enum mql_status mql_tick(struct mql *query, int64_t *wait_ms);

enum { MQL_CUT_SHORT = 1 }; /* Marks the rows of open windows with "window_partial". */

/* Ends the input, which closes every window. `flags` is 0 or MQL_CUT_SHORT. */
enum mql_status mql_finish(struct mql *query, unsigned flags);

/* Gives "in", "out", "rejected", "late", "dropped" or "expired" so far; -1 for any other name. */
int64_t mql_count(const struct mql *query, const char *counter);

/* The compiled program, as text that lasts as long as the query; NULL if memory runs out. */
const char *mql_explain(struct mql *query);

void mql_free(struct mql *query); /* Accepts NULL. It writes no rows. */

const char *mql_version(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
