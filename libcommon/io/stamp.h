/* Tells one version of a file from another without reading it. It goes by the ctime, since a copy
 * or an archive may put the mtime back. */
#ifndef LIBCOMMON_IO_STAMP_H
#define LIBCOMMON_IO_STAMP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct stamp {
    uint64_t device, inode, size, changed_ns;
};

static inline struct stamp stamp_of(const struct stat *status) {
    return (struct stamp){status->st_dev, status->st_ino, (uint64_t)status->st_size,
                          (uint64_t)status->st_ctim.tv_sec * 1000000000 +
                              (uint64_t)status->st_ctim.tv_nsec};
}

/* It is zeroed unless a regular file is there. */
static inline struct stamp stamp_at(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? stamp_of(&status)
                                                               : (struct stamp){0};
}

static inline bool stamp_equals(struct stamp a, struct stamp b) {
    return a.device == b.device && a.inode == b.inode && a.size == b.size &&
           a.changed_ns == b.changed_ns;
}

#endif
