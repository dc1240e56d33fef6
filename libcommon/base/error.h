/* What went wrong, in words for the user. Library code fills one in; the program decides whether
 * to report, count or exit. */
#ifndef LIBCOMMON_BASE_ERROR_H
#define LIBCOMMON_BASE_ERROR_H

struct error {
    char message[1024];
};

/* Returns -1, so that a caller can fail in one statement. */
int error_set(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Likewise, and adds ": " and the meaning of errno. */
int error_set_errno(struct error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Puts "CONTEXT: " before the message. Returns -1. */
int error_prefix(struct error *err, const char *context);

#endif
