#ifndef LIBCOMMON_BASE_BASE64_H
#define LIBCOMMON_BASE_BASE64_H

#include "libcommon/base/buffer.h"

void base64_write(struct buffer *out, struct text bytes);

/* Appends the bytes, or returns false and appends nothing. */
bool base64_read(struct buffer *out, struct text base64);

#endif
