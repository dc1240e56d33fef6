/* One file, read as it grows. It is known by its device and inode, and by a fingerprint of what has
 * been read, since an inode is reused and a file that is truncated may grow again unseen. */
#ifndef MANTIS_SOURCE_FILE_TRAIL_H
#define MANTIS_SOURCE_FILE_TRAIL_H

#include "libcommon/format/document.h"
#include "libcommon/io/fingerprint.h"
#include "libcommon/io/stamp.h"
#include "mantis-source/outlet.h"

struct identity {
    uint64_t device, inode;
};

struct trail {
    struct identity identity;
    char *path;         /* Where it was last seen, */
    char *name;         /* and where first, which picks its format. */
    struct buffer mark; /* Its position as JSON; empty until it has one. */

    /* While it is open. */
    int fd;
    struct outlet *outlet;
    struct document document;
    uint64_t offset;
    struct fingerprint print; /* Of what has been read. */
    struct stamp stamp;       /* At the last look. */
    struct timespec modified;
    bool in_hole; /* Nothing but NULs has come. */
    bool settled; /* An earlier run has read all that the fingerprint covers. */
    bool refused; /* It is not what its format says. It is read again if it is rewritten. */

    /* Of the record that is awaited. */
    uint64_t awaited_offset;
    int64_t awaited_since;
    bool has_warned;

    /* The tracker's. */
    bool wanted, seen;
    int64_t active_at;
};

static inline struct identity identity_of(const struct stat *status) {
    return (struct identity){status->st_dev, status->st_ino};
}

bool identity_is_at(struct identity identity, const char *path);

void trail_init(struct trail *trail, struct identity identity, const char *path);
void trail_rename(struct trail *trail, const char *path);
void trail_free(struct trail *trail);

/* Takes a mark that was saved, here or by a shelf. Returns false if it is not one. */
bool trail_load(struct trail *trail, struct value mark);
void trail_update_mark(struct trail *trail);

bool trail_mark_fits(const struct trail *trail, const char *path); /* By content alone. */

enum { TRAIL_GONE = -2, TRAIL_CHANGED = 1 };

/* Opens the file at `path`, and goes to its mark. If that does not fit the file, it starts at the
 * beginning and says TRAIL_CHANGED. TRAIL_GONE says that it is no longer there. */
int trail_open(struct trail *trail, const char *path, struct outlet *outlet, struct error *err);
void trail_close(struct trail *trail);

/* Gives how many bytes there are to read, or -1. It starts again if the file has been truncated. */
int64_t trail_look(struct trail *trail, struct error *err);
int64_t trail_read(struct trail *trail, struct buffer *room, struct error *err); /* Likewise. */

/* How long it has had lines that wait behind the same open quote of CSV. */
int64_t trail_is_stuck_for(struct trail *trail, int64_t now);
bool trail_warn_of_open_quote(struct trail *trail); /* Once for each. False if there is none. */

#endif
