#include "libcommon/net/aws.h"

#include <openssl/evp.h>
#include <openssl/md5.h>
#include <openssl/sha.h>
#include <stdlib.h>

#include "libcommon/base/alloc.h"
#include "libcommon/base/base64.h"
#include "libcommon/base/hex.h"
#include "libcommon/event/parser.h"
#include "libcommon/json/walk.h"
#include "libcommon/net/endpoint.h"
#include "libcommon/net/xml.h"

/* S3 complains in XML, and SQS in JSON. */
static const char *read_code(struct text complaint, struct arena *arena) {
    const struct value json = parser_read(&(struct parser){.max_depth = 8}, complaint);
    const char *type = json_get_string(json, "__type", arena);
    if (!type)
        return xml_find(complaint, "Code", arena);
    return strchr(type, '#') ? strchr(type, '#') + 1 : type;
}

static const char *read_message(struct text complaint, struct arena *arena) {
    const struct value json = parser_read(&(struct parser){.max_depth = 8}, complaint);
    const char *message = json_get_string(json, "message", arena);
    message = message ? message : json_get_string(json, "Message", arena);
    return message ? message : xml_find(complaint, "Message", arena);
}

static const char *advice_for(int status, const char *code) {
    if (strstr(code, "Token"))
        return "; check AWS_SESSION_TOKEN";
    if (strcmp(code, "RequestTimeTooSkewed") == 0)
        return "; check this machine's clock";
    if (strcmp(code, "InvalidObjectState") == 0)
        return "; restore it from its archive";
    if (status == 301 || strcmp(code, "AuthorizationHeaderMalformed") == 0)
        return "; check AWS_REGION";
    return status == 401 || status == 403
               ? "; check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and what they allow"
               : "";
}

static void explain(const struct outcome *outcome, struct error *words) {
    struct arena arena = {0};
    const char *code = read_code(outcome->body, &arena);
    const char *message = read_message(outcome->body, &arena);
    if (code)
        error_set(words, "HTTP %d, %.100s%s%.600s%s", outcome->status, code, message ? ": " : "",
                  message ? message : "", advice_for(outcome->status, code));
    else
        outcome_explain(outcome, words);
    arena_free(&arena);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *copy_secret(struct aws *aws, const char *name) {
    return variable(name) ? arena_copy(&aws->arena, text_of(variable(name))).data : NULL;
}

void aws_unset_secrets(void) {
    unsetenv("AWS_SECRET_ACCESS_KEY");
    unsetenv("AWS_SESSION_TOKEN");
}

static const char *first_of(const char *a, const char *b) {
    return a ? a : b;
}

static int find_endpoint(struct aws *aws, const char *service, const char *region,
                         const char *shown, struct error *err) {
    const char *given =
        first_of(variable(strcmp(service, "s3") ? "AWS_ENDPOINT_URL_SQS" : "AWS_ENDPOINT_URL_S3"),
                 first_of(variable("AWS_ENDPOINT_URL"), shown));
    struct text url = given ? text_of(given)
                            : arena_printf(&aws->arena, "https://%s.%s.amazonaws.com%s", service,
                                           region, strncmp(region, "cn-", 3) ? "" : ".cn");
    if (!text_starts_with(url, TEXT("http://")) && !text_starts_with(url, TEXT("https://")))
        return error_set(err, "AWS_ENDPOINT_URL must start with http:// or https://");
    url.length -= text_end(url)[-1] == '/';
    aws->endpoint = arena_copy(&aws->arena, url).data;
    return 0;
}

int aws_open(struct aws *aws, struct retry retry, const char *service, const char *region,
             const char *endpoint, struct error *err) {
    *aws = (struct aws){.signer.key_id = variable("AWS_ACCESS_KEY_ID"),
                        .ca_file = variable("AWS_CA_BUNDLE")};
    aws->signer.secret = copy_secret(aws, "AWS_SECRET_ACCESS_KEY");
    remote_open(&aws->remote, retry, aws->ca_file);
    aws->remote.explain = explain;
    if (!aws->signer.key_id || !aws->signer.secret)
        return error_set(
            err, "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    region = first_of(region, first_of(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION")));
    region = first_of(region, "us-east-1");
    if (region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-_")])
        return error_set(err, "AWS_REGION must be a name such as us-east-1, not \"%s\"", region);
    aws->signer.scope = arena_printf(&aws->arena, "aws:amz:%s:%s", region, service).data;
    const char *token = copy_secret(aws, "AWS_SESSION_TOKEN");
    if (token && strpbrk(token, "\r\n"))
        return error_set(err, "AWS_SESSION_TOKEN must be on one line");
    if (token) {
        strings_add(&aws->arena, &aws->headers,
                    arena_printf(&aws->arena, "x-amz-security-token: %s", token).data);
        strings_add(&aws->arena, &aws->remote.secrets, token);
    }
    return find_endpoint(aws, service, region, endpoint, err);
}

void aws_close(struct aws *aws) {
    remote_close(&aws->remote);
    arena_free(&aws->arena);
}

bool aws_outcome_says(const struct outcome *outcome, const char *const *codes) {
    struct arena arena = {0};
    const char *code = read_code(outcome->body, &arena);
    while (code && *codes && strcmp(code, *codes) != 0)
        codes++;
    arena_free(&arena);
    return code && *codes;
}

static const char *const passing_codes[] = {"RequestTimeout",          "RequestTimeoutException",
                                            "PriorRequestNotComplete", "BadDigest",
                                            "OperationAborted",        "OverLimit",
                                            "RequestThrottled",        "RequestThrottledException",
                                            "ThrottledException",      "Throttling",
                                            "ThrottlingException",     "KmsThrottled",
                                            "KMS.ThrottlingException", NULL};

bool aws_outcome_may_pass(const struct outcome *outcome) {
    return outcome_may_pass(outcome) || aws_outcome_says(outcome, passing_codes);
}

void aws_outcome_explain(const struct aws *aws, const struct outcome *outcome, struct error *err) {
    explain(outcome, err);
    secrets_hide(aws->remote.secrets, err);
}

bool aws_has_said(const struct aws *aws, const char *const *codes) {
    return aws_outcome_says(&aws->remote.outcome, codes);
}

void aws_explain(const struct aws *aws, struct error *err) {
    aws_outcome_explain(aws, &aws->remote.outcome, err);
}

bool aws_may_retry(struct aws *aws, struct error *err) {
    if (!aws_has_said(aws, passing_codes))
        return remote_may_retry(&aws->remote, err);
    aws_explain(aws, err);
    return retry_wait(&aws->remote.retry, err, aws->remote.outcome.retry_after_ms);
}

int aws_ask(struct aws *aws, struct exchange_spec spec, struct error *err) {
    struct arena arena = {0};
    spec = aws_sign(aws, spec, &arena);
    bool answered;
    do
        answered = remote_try(&aws->remote, spec);
    while (!answered && aws_may_retry(aws, err));
    arena_free(&arena);
    return answered ? 0 : -1;
}

/* A bucket with Object Lock takes no upload without it. Under FIPS there is no MD5 to give. */
static void add_digest(struct strings *headers, struct text body, struct arena *arena) {
    uint8_t digest[MD5_DIGEST_LENGTH];
    if (!EVP_Digest(body.data, body.length, digest, NULL, EVP_md5(), NULL))
        return;
    struct buffer header = {0};
    buffer_append_text(&header, TEXT("Content-MD5: "));
    base64_write(&header, (struct text){(const char *)digest, sizeof digest});
    strings_add(arena, headers, arena_copy(arena, buffer_text(&header)).data);
    buffer_free(&header);
}

struct exchange_spec aws_sign(const struct aws *aws, struct exchange_spec spec,
                              struct arena *arena) {
    const struct text body = spec.body ? *spec.body : TEXT("");
    uint8_t hash[SHA256_DIGEST_LENGTH];
    char hex[2 * sizeof hash + 1];
    SHA256((const uint8_t *)body.data, body.length, hash);
    hex_write(hex, hash, sizeof hash);
    spec.headers = strings_copy(arena, spec.headers);
    strings_add(arena, &spec.headers, arena_printf(arena, "x-amz-content-sha256: %s", hex).data);
    if (spec.method && strcmp(spec.method, "PUT") == 0)
        add_digest(&spec.headers, body, arena);
    for (size_t i = 0; i < aws->headers.count; i++)
        strings_add(arena, &spec.headers, aws->headers.items[i]);
    spec.signer = &aws->signer;
    spec.stall_ms = spec.timeout_ms ? 0 : aws->remote.retry.timeout_ms;
    return spec;
}
