#include "libcommon/net/request.h"

#include <http_parser.h>
#include <stdio.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/format/packing.h"

enum header {
    AUTHORIZATION,
    ORIGIN,
    HOST,
    FETCH_SITE,
    ENCODING,
    EXPECT,
    MEDIA_TYPE,
    UPGRADE,
    SOCKET_KEY,
    SOCKET_VERSION,
    SOCKET_PROTOCOLS,
    KEPT_HEADERS
};

static const char *const header_names[KEPT_HEADERS] = {
    [AUTHORIZATION] = "authorization",
    [ORIGIN] = "origin",
    [HOST] = "host",
    [FETCH_SITE] = "sec-fetch-site",
    [ENCODING] = "content-encoding",
    [EXPECT] = "expect",
    [MEDIA_TYPE] = "content-type",
    [UPGRADE] = "upgrade",
    [SOCKET_KEY] = "sec-websocket-key",
    [SOCKET_VERSION] = "sec-websocket-version",
    [SOCKET_PROTOCOLS] = "sec-websocket-protocol",
};

struct request_reader {
    http_parser parser;
    struct request request;
    enum request_progress progress;
    struct verdict fault;
    bool under_way, in_value, past_head;
    size_t head_length, longest_body;
    char complaint[80];
    struct buffer url, name, values[KEPT_HEADERS], body, unpacked;
};

static const char HEAD_TOO_LONG[] = "the URL and headers are longer than 64 KiB";

static int refuse(struct request_reader *reader, int status, const char *reason) {
    reader->fault = (struct verdict){status, .reason = reason};
    return -1;
}

static int keep_of_head(struct request_reader *reader, struct buffer *into, const char *at,
                        size_t length) {
    if ((reader->head_length += length) > LONGEST_HEAD)
        return refuse(reader, into == &reader->url ? 414 : 431, HEAD_TOO_LONG);
    if (into)
        buffer_append(into, at, length);
    return 0;
}

static int on_begin(http_parser *parser) {
    struct request_reader *reader = parser->data;
    reader->url.length = reader->name.length = reader->body.length = reader->head_length = 0;
    for (size_t i = 0; i < KEPT_HEADERS; i++)
        reader->values[i].length = 0;
    reader->under_way = true;
    reader->past_head = false;
    return 0;
}

static int on_url(http_parser *parser, const char *at, size_t length) {
    struct request_reader *reader = parser->data;
    return keep_of_head(reader, &reader->url, at, length);
}

static int on_name(http_parser *parser, const char *at, size_t length) {
    struct request_reader *reader = parser->data;
    reader->name.length = reader->in_value ? 0 : reader->name.length;
    reader->in_value = false;
    return keep_of_head(reader, &reader->name, at, length);
}

static struct text header_value(const struct request_reader *reader, enum header header) {
    return text_trim(buffer_text(&reader->values[header]));
}

static bool says(const struct request_reader *reader, enum header header, const char *word) {
    return text_equals_ignoring_case(header_value(reader, header), word);
}

/* The values of a repeated header run together, and so match nothing. Trailers are not kept: the
 * head has been judged by then. */
static int on_value(http_parser *parser, const char *at, size_t length) {
    struct request_reader *reader = parser->data;
    size_t header = reader->past_head ? KEPT_HEADERS : 0;
    while (header < KEPT_HEADERS &&
           !text_equals_ignoring_case(buffer_text(&reader->name), header_names[header]))
        header++;
    reader->in_value = true;
    return keep_of_head(reader, header < KEPT_HEADERS ? &reader->values[header] : NULL, at, length);
}

static void read_handshake(struct request_reader *reader) {
    const http_parser *parser = &reader->parser;
    struct request *request = &reader->request;
    request->wants_websocket = true;
    request->handshake =
        (struct handshake){header_value(reader, SOCKET_KEY), header_value(reader, SOCKET_VERSION),
                           header_value(reader, SOCKET_PROTOCOLS),
                           .is_upgrade = parser->upgrade && parser->http_minor == 1 &&
                                         request->credentials.plain_get.length > 0};
    const struct text token = handshake_token(&request->handshake);
    if (token.length > 0 && header_value(reader, AUTHORIZATION).length == 0)
        buffer_printf(&reader->values[AUTHORIZATION], "Bearer %.*s", TEXT_FORMAT(token));
    request->credentials.authorization = header_value(reader, AUTHORIZATION);
}

static int pause_at(http_parser *parser, enum request_progress progress) {
    struct request_reader *reader = parser->data;
    const struct text url = buffer_text(&reader->url);
    const char *mark = memchr(url.data, '?', url.length);
    const bool is_current = parser->http_minor == 1; /* HTTP/1.0 gets one reply, and a close. */
    reader->request = (struct request){
        .method = http_method_str(parser->method),
        .path = mark ? text_between(url.data, mark) : url,
        .query = mark ? text_between(mark + 1, text_end(url)) : TEXT(""),
        .credentials = {header_value(reader, AUTHORIZATION), header_value(reader, ORIGIN),
                        header_value(reader, HOST), header_value(reader, FETCH_SITE),
                        .preflight = parser->method == HTTP_OPTIONS},
        .body = buffer_text(says(reader, ENCODING, "gzip") ? &reader->unpacked : &reader->body),
        .media_type = header_value(reader, MEDIA_TYPE),
        .declared_length = parser->content_length == UINT64_MAX ? 0 : parser->content_length,
        .keep_alive = is_current && http_should_keep_alive(parser) && !parser->upgrade,
        .expects_continue = is_current && says(reader, EXPECT, "100-continue"),
    };
    if (parser->method == HTTP_GET && !reader->request.declared_length &&
        !(parser->flags & F_CHUNKED))
        reader->request.credentials.plain_get = reader->request.path;
    if (says(reader, UPGRADE, "websocket"))
        read_handshake(reader);
    reader->progress = progress;
    http_parser_pause(parser, 1);
    return 0;
}

static int refuse_length(struct request_reader *reader) {
    enum { MIB = 1 << 20 };
    const bool is_round = reader->longest_body % MIB == 0;
    snprintf(reader->complaint, sizeof reader->complaint,
             "the body is longer than %zu %s, packed or unpacked",
             reader->longest_body / (is_round ? MIB : 1), is_round ? "MiB" : "bytes");
    return refuse(reader, 413, reader->complaint);
}

static int on_head(http_parser *parser) {
    struct request_reader *reader = parser->data;
    reader->past_head = true;
    if (parser->content_length != UINT64_MAX && parser->content_length > reader->longest_body)
        return refuse_length(reader);
    if (header_value(reader, ENCODING).length > 0 && !says(reader, ENCODING, "gzip") &&
        !says(reader, ENCODING, "identity"))
        return refuse(reader, 415, "the only Content-Encoding that is understood is gzip");
    return pause_at(parser, REQUEST_HEAD);
}

static int on_body(http_parser *parser, const char *at, size_t length) {
    struct request_reader *reader = parser->data;
    if (reader->body.length + length > reader->longest_body)
        return refuse_length(reader);
    buffer_append(&reader->body, at, length);
    return 0;
}

static int unpack_body(struct request_reader *reader) {
    struct unpacker *unpacker = unpacker_new(COMPRESSION_GZIP);
    struct text packed = buffer_text(&reader->body), piece;
    struct error err;
    int status;
    reader->unpacked.length = 0;
    while ((status = unpack(unpacker, &packed, &piece, &err)) == 0 && piece.length > 0 &&
           reader->unpacked.length <= reader->longest_body)
        buffer_append_text(&reader->unpacked, piece);
    const bool whole = status == 0 && unpacker_check_end(unpacker, &err) == 0;
    unpacker_free(unpacker);
    if (reader->unpacked.length > reader->longest_body)
        return refuse_length(reader);
    return whole ? 0 : refuse(reader, 400, "the body is not whole gzip");
}

static int on_whole(http_parser *parser) {
    struct request_reader *reader = parser->data;
    reader->under_way = false;
    if (says(reader, ENCODING, "gzip") && reader->body.length > 0 && unpack_body(reader) < 0)
        return -1;
    return pause_at(parser, REQUEST_WHOLE);
}

struct request_reader *request_reader_new(size_t longest_body) {
    struct request_reader *reader = xcalloc(1, sizeof *reader);
    reader->longest_body = longest_body;
    http_parser_init(&reader->parser, HTTP_REQUEST);
    reader->parser.data = reader;
    return reader;
}

void request_reader_free(struct request_reader *reader) {
    if (!reader)
        return;
    for (size_t i = 0; i < KEPT_HEADERS; i++)
        buffer_free(&reader->values[i]);
    buffer_free(&reader->url);
    buffer_free(&reader->name);
    buffer_free(&reader->body);
    buffer_free(&reader->unpacked);
    free(reader);
}

void request_drop_body(struct request_reader *reader) {
    if (reader->progress == REQUEST_WHOLE) {
        buffer_free(&reader->body);
        buffer_free(&reader->unpacked);
    }
}

enum request_progress request_read(struct request_reader *reader, struct text *bytes) {
    static const http_parser_settings settings = {.on_message_begin = on_begin,
                                                  .on_url = on_url,
                                                  .on_header_field = on_name,
                                                  .on_header_value = on_value,
                                                  .on_headers_complete = on_head,
                                                  .on_body = on_body,
                                                  .on_message_complete = on_whole};
    request_drop_body(reader);
    reader->progress = REQUEST_NEEDS_MORE;
    if (bytes->length == 0)
        return REQUEST_NEEDS_MORE;
    http_parser_pause(&reader->parser, 0);
    *bytes = text_from(*bytes,
                       http_parser_execute(&reader->parser, &settings, bytes->data, bytes->length));
    const enum http_errno error = HTTP_PARSER_ERRNO(&reader->parser);
    if (error == HPE_OK || error == HPE_PAUSED)
        return reader->progress;
    if (!reader->fault.status && error == HPE_HEADER_OVERFLOW) /* Its own limit, within one read. */
        refuse(reader, 431, HEAD_TOO_LONG);
    if (!reader->fault.status)
        refuse(reader, 400,
               error == HPE_INVALID_CONSTANT
                   ? "this is not HTTP; a space in a URL must be written %20"
                   : http_errno_description(error));
    return REQUEST_BAD;
}

const struct request *request_of(const struct request_reader *reader) {
    return &reader->request;
}

struct verdict request_fault(const struct request_reader *reader) {
    return reader->fault;
}

bool request_under_way(const struct request_reader *reader) {
    return reader->under_way;
}

const char *status_words(int status) {
    return http_status_str((enum http_status)status);
}
