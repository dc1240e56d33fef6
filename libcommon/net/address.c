#include "libcommon/net/address.h"

#include <stdlib.h>

#include "libcommon/cli/units.h"

static bool read_host_and_port(struct arena *arena, struct text text, struct address *address) {
    const char *colon = memrchr(text.data, ':', text.length);
    int64_t port;
    if (!colon || !units_read_count(text_between(colon + 1, text_end(text)), &port) ||
        port > UINT16_MAX)
        return false;
    const struct text host = colon > text.data ? text_between(text.data, colon) : TEXT("127.0.0.1");
    const bool bracketed = host.data[0] == '[' && text_end(host)[-1] == ']';
    address->host =
        arena_copy(arena, bracketed ? text_between(host.data + 1, text_end(host) - 1) : host).data;
    address->port = arena_printf(arena, "%d", (int)port).data;
    address->url = arena_printf(arena, "http://%.*s:%s/", TEXT_FORMAT(host), address->port).data;
    return *address->host && !strpbrk(address->host, bracketed ? "/@?# []" : "/@?# []:");
}

int address_read(struct arena *arena, const char *text, struct address *address,
                 struct error *err) {
    *address = (struct address){.text = text};
    if (text_starts_with(text_of(text), TEXT("http://")) ||
        text_starts_with(text_of(text), TEXT("https://"))) {
        const char *authority = strstr(text, "//") + 2;
        if (memchr(authority, '@', strcspn(authority, "/?")))
            return error_set(err, "an address cannot hold a password; set MANTIS_TOKEN instead");
        if (strcspn(authority, "/?") == 0 || strchr(text, '#'))
            return error_set(err, "\"%s\" is not an address; a URL needs a host, and no \"#\"",
                             text);
        address->url = text;
    } else if (text_starts_with(text_of(text), TEXT("unix:")) && text[strlen("unix:")]) {
        address->unix_path = text + strlen("unix:");
        address->url = "http://localhost/";
    } else if (!read_host_and_port(arena, text_of(text), address)) {
        return error_set(err, "\"%s\" is not an address; write HOST:PORT, :PORT or unix:PATH",
                         text);
    }
    return 0;
}

int addresses_read(struct arena *arena, const char *with_commas, struct addresses *addresses,
                   struct error *err) {
    for (const char *at = with_commas, *end;; at = end + 1 + strspn(end + 1, " ")) {
        end = strchrnul(at, ',');
        struct address *address = ARENA_PUSH(arena, addresses->list, addresses->count);
        if (address_read(arena, arena_copy(arena, text_between(at, end)).data, address, err) < 0)
            return -1;
        if (!*end)
            return 0;
    }
}

int token_read(const char **token, struct error *err) {
    const char *value = getenv("MANTIS_TOKEN");
    *token = value && *value ? value : NULL;
    for (; value && *value; value++)
        if (*value <= ' ' || *value > '~')
            return error_set(err, "MANTIS_TOKEN may hold only printable ASCII, with no spaces");
    return 0;
}
