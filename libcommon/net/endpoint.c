#include "libcommon/net/endpoint.h"

#include <ctype.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/utf8.h"
#include "libcommon/io/files.h"

enum { LONGEST_SETTINGS = 1 << 20, SHORTEST_SECRET = 4 };

#define ENDPOINT(member) offsetof(struct endpoint_options, member)

const struct option_spec endpoint_option_specs[] = {
    {"url-file", OPT_STRING, ENDPOINT(url_file), "FILE",
     .help = "take a secret URL from this file"},
    {"header", OPT_STRINGS, ENDPOINT(headers), "'NAME: VALUE'",
     .help = "send a header that is no secret; may be repeated"},
    {"header-file", OPT_STRINGS, ENDPOINT(header_files), "FILE",
     .help = "send the headers in this file, one a line; may be repeated"},
    {"tls-ca", OPT_STRING, ENDPOINT(ca_file), "FILE",
     .help = "trust this certificate for an https:// URL"},
    {0},
};

static void split_settings(struct text text, struct arena *arena, struct strings *lines) {
    text = text_from(text, text_starts_with(text, UTF8_BOM) ? UTF8_BOM.length : 0);
    for (const char *at = text.data, *end; at < text_end(text); at = end + 1) {
        end = memchr(at, '\n', (size_t)(text_end(text) - at));
        end = end ? end : text_end(text);
        const struct text line = text_trim(text_between(at, end));
        strings_add(arena, lines,
                    text_starts_with(line, TEXT("#")) ? "" : arena_copy(arena, line).data);
    }
}

int settings_file_read(const char *path, struct arena *arena, struct strings *lines,
                       struct error *err) {
    struct buffer content = {0};
    int status = file_read_start(path, LONGEST_SETTINGS + 1, &content, err);
    const struct text text = buffer_text(&content);
    if (status == 0 && text.length > LONGEST_SETTINGS)
        status = error_set(err, "%s is longer than 1 MiB, so it is no file of settings", path);
    else if (status == 0 && memchr(text.data, '\0', text.length))
        status = error_set(err, "%s is not text, or is UTF-16; save it as UTF-8", path);
    else if (status == 0)
        split_settings(text, arena, lines);
    buffer_free(&content);
    return status;
}

static bool is_url(const char *text) {
    return strncasecmp(text, "http://", strlen("http://")) == 0 ||
           strncasecmp(text, "https://", strlen("https://")) == 0;
}

static struct text authority_of(const char *url) {
    const char *start = strstr(url, "//") + 2;
    return (struct text){start, strcspn(start, "/?#")};
}

static bool is_sound_url(const char *text) {
    return is_url(text) && authority_of(text).length > 0 && !strpbrk(text, " \t\r\n");
}

static bool is_header(const char *line) {
    const char *at = line;
    while (isalnum((uint8_t)*at) || (*at && strchr("!#$%&'*+-.^_`|~", *at)))
        at++;
    return at > line && *at == ':' && text_trim(text_of(at + 1)).length > 0 && !strpbrk(at, "\r\n");
}

static int check_header(const char *header, struct error *err) {
    static const char *const secret[] = {"authorization", "cookie", "api-key",
                                         "apikey",        "token",  "secret"};
    if (!is_header(header))
        return error_set(err, "--header takes NAME: VALUE, on one line");
    const struct text name = {header, strcspn(header, ":")};
    for (size_t i = 0; i < COUNT_OF(secret); i++) {
        const char *found = strcasestr(header, secret[i]);
        if (found && found < text_end(name))
            return error_set(
                err,
                "any user of this machine can read a command line; put the %.*s header "
                "in a file, and give --header-file",
                TEXT_FORMAT(name));
    }
    return 0;
}

static int check_operand(const char *text, struct error *err) {
    if (is_url(text) && memchr(authority_of(text).data, '@', authority_of(text).length))
        return error_set(err, "any user of this machine can read a command line; put a URL that "
                              "holds a password in a file, and give --url-file");
    struct arena arena = {0};
    const bool sound = is_url(text) ? is_sound_url(text)
                                    : address_read(&arena, text, &(struct address){0}, err) == 0;
    arena_free(&arena);
    return sound
               ? 0
               : error_set(err, "\"%s\" is not a URL; write http://HOST/PATH or https://HOST/PATH",
                           text);
}

int endpoint_check(const struct endpoint_options *options, struct strings operands,
                   struct error *err) {
    if ((operands.count > 0) == (options->url_file != NULL))
        return error_set(err, "give either a URL or --url-file FILE");
    for (size_t i = 0; i < options->headers.count; i++)
        if (check_header(options->headers.items[i], err) < 0)
            return -1;
    return operands.count > 0 ? check_operand(operands.items[0], err) : 0;
}

/* The whole, and each of its parts. */
static void add_secret(struct endpoint *endpoint, struct text secret, const char *separators) {
    struct arena *arena = &endpoint->arena;
    const char *whole = arena_copy(arena, secret).data;
    strings_add(arena, &endpoint->secrets, whole);
    for (const char *at = whole; *(at += strspn(at, separators)); at += strcspn(at, separators))
        strings_add(arena, &endpoint->secrets,
                    arena_copy(arena, (struct text){at, strcspn(at, separators)}).data);
}

static int load_url(struct endpoint *endpoint, const char *path, struct error *err) {
    struct strings lines = {0};
    if (settings_file_read(path, &endpoint->arena, &lines, err) < 0)
        return -1;
    size_t count = 0;
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i] && count++ == 0)
            endpoint->url = lines.items[i];
    if (count != 1 || !is_sound_url(endpoint->url)) {
        error_set(err, "%s must hold one http:// or https:// URL, and nothing else", path);
        return -1;
    }
    add_secret(endpoint, text_of(text_end(authority_of(endpoint->url))), "/?&=");
    return 0;
}

static int load_headers(struct endpoint *endpoint, const char *path, struct error *err) {
    struct strings lines = {0};
    if (settings_file_read(path, &endpoint->arena, &lines, err) < 0)
        return -1;
    for (size_t i = 0; i < lines.count; i++) {
        if (!*lines.items[i])
            continue;
        if (!is_header(lines.items[i]))
            return error_set(err, "%s: line %zu is not NAME: VALUE", path, i + 1);
        strings_add(&endpoint->arena, &endpoint->headers, lines.items[i]);
        add_secret(endpoint, text_trim(text_of(strchr(lines.items[i], ':') + 1)), " ;=");
    }
    return 0;
}

/* A query may hold a key even where the user has not thought of it as a secret. */
static void name_url(struct endpoint *endpoint, bool is_secret) {
    const struct text authority = authority_of(endpoint->url);
    const char *at = memrchr(authority.data, '@', authority.length);
    if (at)
        add_secret(endpoint, text_between(authority.data, at), ":");
    const char *end = text_end(authority) + (is_secret ? 0 : strcspn(text_end(authority), "?#"));
    if (!is_secret)
        add_secret(endpoint, text_of(end), "?&=#");
    endpoint->name = arena_printf(&endpoint->arena, "%.*s%.*s",
                                  TEXT_FORMAT(text_between(endpoint->url, authority.data)),
                                  TEXT_FORMAT(text_between(at ? at + 1 : authority.data, end)))
                         .data;
}

int endpoint_load(struct endpoint *endpoint, const struct endpoint_options *options,
                  struct strings operands, struct error *err) {
    *endpoint = (struct endpoint){.url = operands.count > 0 ? operands.items[0] : NULL};
    endpoint->headers = strings_copy(&endpoint->arena, options->headers);
    for (size_t i = 0; i < options->header_files.count; i++)
        if (load_headers(endpoint, options->header_files.items[i], err) < 0)
            return -1;
    if (!endpoint->url && load_url(endpoint, options->url_file, err) < 0)
        return -1;
    if (is_url(endpoint->url)) {
        name_url(endpoint, operands.count == 0);
        return 0;
    }
    struct address *address = arena_alloc(&endpoint->arena, sizeof *address);
    const int status = address_read(&endpoint->arena, endpoint->url, address, err);
    endpoint->address = address;
    endpoint->name = address->text;
    endpoint->url = address->url;
    return status;
}

void endpoint_free(struct endpoint *endpoint) {
    arena_free(&endpoint->arena);
}

/* A long complaint is cut short, perhaps within a secret. */
static void mark_secret(const char *secret, const char *message, bool *marks) {
    const size_t end = strlen(message), whole = strlen(secret);
    for (size_t at = 0; at < end; at++) {
        const size_t length = whole < end - at ? whole : end - at;
        if (length >= SHORTEST_SECRET && memcmp(message + at, secret, length) == 0)
            memset(marks + at, true, length);
    }
}

/* All are found before any is replaced, since one may be part of another. */
void secrets_hide(struct strings secrets, struct error *words) {
    bool marks[sizeof words->message] = {0};
    for (size_t i = 0; i < secrets.count; i++)
        mark_secret(secrets.items[i], words->message, marks);
    char *to = words->message;
    for (size_t at = 0, hidden = 0; words->message[at]; at++) {
        hidden = marks[at] ? hidden + 1 : 0;
        if (hidden <= strlen("***"))
            *to++ = marks[at] ? '*' : words->message[at];
    }
    *to = '\0';
}
