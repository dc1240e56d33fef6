/* The parts of the HTTP server and client that do no I/O. */
#include "libcommon/net/address.h"
#include "libcommon/net/form.h"
#include "libcommon/net/patience.h"
#include "libcommon/net/request.h"
#include "tests/support/expect.h"

static void assert_url(const char *text, const char *url) {
    struct arena arena = {0};
    struct address address;
    struct error err;
    const bool accepted = address_read(&arena, text, &address, &err) == 0;
    assert_string_equal(accepted ? address.url : "refused", url);
    arena_free(&arena);
}

TEST(test_addresses) {
    assert_url(":80", "http://127.0.0.1:80/");
    assert_url("host:065535", "http://host:65535/");
    assert_url("[::1]:0", "http://[::1]:0/");
    assert_url("unix:a:1", "http://localhost/");
    assert_url("https://host/a@b?c", "https://host/a@b?c");
    static const char *const bad[] = {
        "",      "80",    "host",  "host:", ":65536",           ":-1",     "::1:80",        "a/b:1",
        "a@b:1", "unix:", "[]:80", "[a:80", "http://u:p@host/", "http://", "http://host/#a"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_url(bad[i], "refused");
}

TEST(test_a_parameter_is_its_first_value_decoded) {
    struct arena arena = {0};
    const struct text query = TEXT("ab=1&a=x+%41%2b=&a=2&&bare&odd=%00%zz%4");
    assert_string_equal(form_find(&arena, query, "a"), "x A+=");
    assert_string_equal(form_find(&arena, query, "bare"), "");
    assert_string_equal(form_find(&arena, query, "odd"), "%00%zz%4");
    assert_null(form_find(&arena, query, "b"));
    arena_free(&arena);
}

TEST(test_every_byte_survives_a_url) {
    char value[256] = "";
    for (int i = 1; i < 256; i++)
        value[i - 1] = (char)i;
    struct arena arena = {0};
    struct buffer url = {0};
    buffer_printf(&url, "/");
    form_add(&url, "a", TEXT("1"));
    form_add(&url, "b", text_of(value));
    assert_true(text_starts_with(buffer_text(&url), TEXT("/?a=1&b=%01")));
    assert_string_equal(form_find(&arena, text_from(buffer_text(&url), 2), "b"), value);
    buffer_free(&url);
    arena_free(&arena);
}

#define JUDGE(gate, ...) gate_judge(&(gate), &(struct credentials){__VA_ARGS__}).status

TEST(test_the_gate_wants_the_whole_token) {
    const struct gate gate = {.token = "abc"};
    assert_int_equal(JUDGE(gate, .authorization = TEXT("bearer abc")), 0);
    assert_int_equal(JUDGE(gate, .preflight = true), 0);
    static const char *const bad[] = {"", "abc", "Bearer ab", "Bearer abcd", "Bearer ABC"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(JUDGE(gate, .authorization = text_of(bad[i])), 401);
}

TEST(test_the_gate_keeps_out_other_origins_and_names) {
    const struct gate gate = {.origins = {(const char *[]){"http://a"}, 1}, .own_host = "me"};
    const struct gate open = {.origins = {(const char *[]){"*"}, 1}};
    assert_int_equal(JUDGE(gate, .origin = TEXT("http://A")), 0);
    assert_int_equal(JUDGE(gate, .origin = TEXT("http://a.b")), 403);
    assert_int_equal(JUDGE(gate, .origin = TEXT("null")), 403);
    assert_int_equal(JUDGE(open, .origin = TEXT("null")), 0);
    assert_int_equal(JUDGE(gate, .fetch_site = TEXT("same-site")), 403);
    assert_int_equal(JUDGE(gate, .fetch_site = TEXT("none")), 0);
    assert_int_equal(JUDGE(gate, .host = TEXT("me:80")), 0);
    assert_int_equal(JUDGE(gate, .host = TEXT("[::1]:80")), 0);
    assert_int_equal(JUDGE(gate, .host = TEXT("127.0.0.1.example")), 403);
}

static bool transcribe(struct request_reader *reader, struct text bytes, struct buffer *out) {
    for (enum request_progress progress;
         (progress = request_read(reader, &bytes)) != REQUEST_NEEDS_MORE;) {
        const struct request *request = request_of(reader);
        if (progress == REQUEST_BAD) {
            buffer_printf(out, "%d", request_fault(reader).status);
            return false;
        }
        if (progress == REQUEST_WHOLE)
            buffer_printf(out, "%s(%.*s|%.*s|%.*s)", request->method, TEXT_FORMAT(request->query),
                          TEXT_FORMAT(request->credentials.origin), TEXT_FORMAT(request->body));
    }
    return true;
}

static void assert_requests(struct text bytes, const char *expected) {
    for (size_t cut = 0; cut <= bytes.length; cut++) {
        struct request_reader *reader = request_reader_new(USUAL_LONGEST_BODY);
        struct buffer out = {0};
        if (transcribe(reader, (struct text){bytes.data, cut}, &out))
            transcribe(reader, text_from(bytes, cut), &out);
        assert_text_equal(buffer_text(&out), text_of(expected));
        buffer_free(&out);
        request_reader_free(reader);
    }
}

#define POST "POST / HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n"

TEST(test_requests_are_read_across_every_boundary) {
    assert_requests(TEXT("GET /p?a=1 HTTP/1.1\r\nEmpty:\r\nORIGIN: o\r\n\r\n" POST
                         "Content-Length: 2\r\n\r\nhi" CHUNKED "\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"),
                    "GET(a=1|o|)POST(||hi)POST(||ab)");
}

TEST(test_space_after_a_header_is_not_part_of_it) {
    assert_requests(TEXT(POST "Origin: o \t\r\nContent-Encoding: identity \r\n\r\n"), "POST(|o|)");
}

static void assert_dialogue(const char *version, bool expected) {
    struct request_reader *reader = request_reader_new(USUAL_LONGEST_BODY);
    struct buffer head = {0};
    buffer_printf(&head, "POST / HTTP/%s\r\nConnection: Keep-Alive\r\nExpect: 100-continue\r\n\r\n",
                  version);
    struct text bytes = buffer_text(&head);
    assert_int_equal(request_read(reader, &bytes), REQUEST_HEAD);
    assert_int_equal(request_of(reader)->keep_alive, expected);
    assert_int_equal(request_of(reader)->expects_continue, expected);
    buffer_free(&head);
    request_reader_free(reader);
}

TEST(test_http_1_0_gets_one_reply_and_a_close) {
    assert_dialogue("1.0", false);
    assert_dialogue("1.1", true);
}

TEST(test_trailers_do_not_change_what_the_gate_has_judged) {
    assert_requests(TEXT(CHUNKED "Origin: o\r\n\r\n1\r\na\r\n0\r\n"
                                 "Origin: x\r\nContent-Encoding: gzip\r\n\r\n"
                                 "GET / HTTP/1.1\r\nOrigin: p\r\n\r\n"),
                    "POST(|o|a)GET(|p|)");
}

TEST(test_bad_requests_get_their_status) {
    assert_requests(TEXT("hello\r\n"), "400");
    assert_requests(TEXT(POST "Content-Length: 1048577\r\n\r\n"), "413");
    assert_requests(TEXT(POST "Content-Encoding: br\r\n\r\n"), "415");
    assert_requests(TEXT(POST "Content-Encoding: gzip\r\nContent-Length: 2\r\n\r\nhi"), "400");
    assert_requests(TEXT(CHUNKED "Content-Length: 2\r\n\r\n"), "400");
}

TEST(test_backoff_doubles_to_a_cap_with_jitter) {
    assert_int_equal(backoff_ms(0, 0), 50);
    assert_int_equal(backoff_ms(0, 1), 100);
    assert_int_equal(backoff_ms(3, 1), 800);
    assert_int_equal(backoff_ms(UINT32_MAX, 0), 2500);
    assert_int_equal(backoff_ms(UINT32_MAX, 1), 5000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_addresses),
        cmocka_unit_test(test_a_parameter_is_its_first_value_decoded),
        cmocka_unit_test(test_every_byte_survives_a_url),
        cmocka_unit_test(test_the_gate_wants_the_whole_token),
        cmocka_unit_test(test_the_gate_keeps_out_other_origins_and_names),
        cmocka_unit_test(test_requests_are_read_across_every_boundary),
        cmocka_unit_test(test_space_after_a_header_is_not_part_of_it),
        cmocka_unit_test(test_http_1_0_gets_one_reply_and_a_close),
        cmocka_unit_test(test_trailers_do_not_change_what_the_gate_has_judged),
        cmocka_unit_test(test_bad_requests_get_their_status),
        cmocka_unit_test(test_backoff_doubles_to_a_cap_with_jitter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
