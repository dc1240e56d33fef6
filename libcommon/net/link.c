#include "libcommon/net/link.h"

#include <stdlib.h>

enum { LONGEST_TOKEN = 256 };

int link_token_read(const char **token, struct error *err) {
    const char *value = getenv("MANTIS_LINK_TOKEN");
    *token = value ? value : "";
    for (const char *at = *token; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '"' || *at == '\\' || at - *token >= LONGEST_TOKEN)
            return error_set(err,
                             "MANTIS_LINK_TOKEN may hold up to %d printable ASCII characters, with "
                             "no space, quote or backslash",
                             LONGEST_TOKEN);
    return 0;
}

struct link_piece link_take(struct text *lines, size_t most_bytes) {
    struct link_piece piece = {.is_control = is_control(*lines)};
    const char *at = lines->data;
    do {
        piece.events += !piece.is_control && *at != '\n' && *at != '\r';
        at = (const char *)rawmemchr(at, '\n') + 1;
    } while (!piece.is_control && at < text_end(*lines) && *at != '[' &&
             (size_t)(at - lines->data) < most_bytes);
    piece.lines = text_between(lines->data, at);
    if (piece.is_control)
        piece.control = control_read(text_between(lines->data, at - 1));
    *lines = text_from(*lines, piece.lines.length);
    return piece;
}
