/* The subscription index: which of many queries want an event, at little more than the cost of one.
 *
 * Each "where" is cut at its "and"s into predicates, and equal predicates are shared. Those that
 * compare some operand with constants are not tried in turn: the operand is computed once, and the
 * predicates that hold are looked up. Each subscription hangs on one such predicate, and is only
 * looked at when that holds. The few that have none are tried on every event.
 *
 * An index serves one thread. Subscriptions may come and go between any two events. */
#ifndef MQL_INDEX_INDEX_H
#define MQL_INDEX_INDEX_H

#include "mql/chain/chain.h"
#include "mql/code/regex.h"

#define DEFAULT_STREAM "defaultStream"

/* For an index of other people's queries, where one must not slow the rest. */
enum { GUEST_REGEX_ALLOWANCE = 200000 };

struct subscription;

struct matches {
    struct subscription **list;
    size_t count, capacity;
};

/* Only the clock of the host is used. The settings must outlast the index. */
struct index *index_new(const struct settings *settings, struct host host,
                        uint32_t regex_allowance);
void index_free(struct index *index); /* With its subscriptions. Accepts NULL. */

struct interest {
    const char *name; /* Of the text, for messages. */
    struct text text;
    bool is_condition; /* Rather than a query, of which the server half is what counts. */
    const char *time;  /* An expression that the projection must keep too, or NULL. */
    void *owner;
    const char *key; /* An expression whose value is to be the projection, or NULL. */
};

/* Returns NULL, with err filled in, if the text is refused. */
struct subscription *index_add(struct index *index, struct interest interest, struct error *err);
void index_remove(struct index *index, struct subscription *subscription); /* Accepts NULL. */

/* As scanner_start() and scanner_next(). The line that is an event becomes the one in hand. */
void index_start(struct index *index, struct text lines);
enum line_verdict index_next(struct index *index, struct text *line);

/* Finds the subscriptions that want the event in hand, in no particular order. With a NULL `stream`
 * it goes by the event's tag, and "from stream" takes every event. Otherwise the event is in that
 * stream, and "from stream" means DEFAULT_STREAM. */
const struct matches *index_match(struct index *index, const char *stream);

/* Those that could not be decided in the last match, because the event was too costly for them. */
const struct matches *index_undecided(const struct index *index);

/* The event in hand as an object, a member of it, and what a subscription needs of it. Each lasts
 * until the next event. */
struct value index_event(const struct index *index);
struct value
index_matched_clients(const struct index *index); /* Missing unless the event has it. */
struct value index_tag(const struct index *index);
struct value index_project(struct index *index, struct subscription *subscription);

bool index_has_matched(const struct index *index, const struct subscription *subscription);

void *subscription_owner(const struct subscription *subscription);
const struct query *subscription_query(const struct subscription *subscription);
struct streams subscription_streams(
    const struct subscription *subscription); /* "stream" brings in DEFAULT_STREAM. */

#endif
