#include "libcommon/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return -1;
}

int error_set_errno(struct error *err, const char *format, ...) {
    const int cause = errno;
    struct error what;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what.message, sizeof what.message, format, arguments);
    va_end(arguments);
    return error_set(err, "%s: %s", what.message, strerror(cause));
}

int error_prefix(struct error *err, const char *context) {
    const struct error inner = *err;
    return error_set(err, "%s: %s", context, inner.message);
}
