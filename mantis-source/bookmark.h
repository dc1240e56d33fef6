/* --state FILE: a source's position, kept from one run to the next. The file is one line,
 *     {"version":1,"source":"file","position":...}
 * and each source decides what its position is. */
#ifndef MANTIS_SOURCE_BOOKMARK_H
#define MANTIS_SOURCE_BOOKMARK_H

#include "mql/run/connector.h"

extern const struct option_spec bookmark_option_specs[]; /* They fill a const char *. */

struct bookmark {
    const struct errand *errand;
    const char *path; /* With NULL, nothing is kept. */
    int lock_fd;
    struct buffer opened, stored;
    int64_t saved_at;
};

/* Gives the position that was saved, which lasts until it is closed, or else a missing value. A
 * failure goes to the run. */
struct value bookmark_open(struct bookmark *bookmark, const struct errand *errand,
                           const char *path);
void bookmark_refuse(struct bookmark *bookmark); /* The position makes no sense to its source. */
void bookmark_close(struct bookmark *bookmark);

bool bookmark_is_due(const struct bookmark *bookmark);

/* Every event before the position must have been written out. */
void bookmark_save(struct bookmark *bookmark, struct text position);

#endif
