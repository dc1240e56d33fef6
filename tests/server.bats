#!/usr/bin/env bats
# The HTTP server, through the SSE sink: where it listens, whom it lets in, and its limits.
# shellcheck disable=SC2154 # dial sets "line".

load helpers
load network

# replies STATUS: on "line", and then closes it.
replies() {
    exits 0 cat <&"$line" && has out "HTTP/1.1 $1 "
    local status=$?
    exec {line}>&-
    return "$status"
}

still_serves() {
    feed sink '{"n":1}' && finish sink && received good '{"n":1}'
}

@test "it listens on loopback, on a port that it names, and a port in use is a failure" {
    serve sink
    [[ $(address_of sink) =~ ^http://127\.0\.0\.1(:[1-9][0-9]*)$ ]]
    port=${BASH_REMATCH[1]}
    exits 1 mantis-sink sse --listen "$port" </dev/null
    has err "cannot listen on $port" 'in use'
}

@test "without a token, an address that is not loopback is refused" {
    refuses 'open to other machines; set MANTIS_TOKEN' mantis-sink sse --listen 0.0.0.0:0
    refuses 'open to other machines' env MANTIS_TOKEN= mantis-sink sse --listen '[::]:0'
}

@test "wrong addresses and tokens are refused" {
    refuses 'is not an address' mantis-sink sse --listen 7000
    refuses 'not a URL' mantis-sink sse --listen http://127.0.0.1:0
    refuses 'printable ASCII' env MANTIS_TOKEN='a b' mantis-sink sse
}

@test "a unix socket is removed at the end, and replaced only if it is stale" {
    serve sink --listen unix:socket
    exits 1 mantis-sink sse --listen unix:socket </dev/null
    crash sink
    [[ -S socket ]]
    serve sink --listen unix:socket
    subscribe good sink
    still_serves
    [[ ! -e socket ]]
    echo precious >socket
    exits 1 mantis-sink sse --listen unix:socket </dev/null
    is socket precious
}

@test "with MANTIS_TOKEN, only its bearer is let in" {
    MANTIS_TOKEN=sesame serve sink
    answers 401 sink
    has head 'WWW-Authenticate: Bearer'
    answers 401 sink --header 'Authorization: Bearer sesamf'
    subscribe good sink --header 'Authorization: Bearer sesame'
    still_serves
    lacks sink.err sesame
}

@test "a page of another origin is refused unless it is allowed" {
    MANTIS_TOKEN=sesame serve sink --allow-origin https://good.example
    token='Authorization: Bearer sesame'
    answers 403 sink --header "$token" --header 'Origin: https://bad.example'
    lacks head Access-Control
    answers 403 sink --header "$token" --header 'Sec-Fetch-Site: cross-site'
    answers 403 sink --request OPTIONS --header 'Origin: https://bad.example'
    answers 200 sink --request OPTIONS --header 'Origin: https://good.example'
    has head 'Access-Control-Allow-Headers: Authorization'
    has head 'Connection: close' # It has shown no token, so it may not keep its place.
    subscribe good sink --header "$token" --header 'Origin: https://good.example'
    has good.head 'Access-Control-Allow-Origin: https://good.example'
    still_serves
}

@test "without a token, a name that is not this machine's own is refused" {
    serve sink
    answers 403 sink --header 'Host: rebound.example'
    subscribe good sink --header 'Host: localhost:1'
    still_serves
}

@test "TLS carries a stream whole, past clients that do not speak it or that vanish" {
    make_certificate
    serve sink --tls-cert cert.pem --tls-key key.pem --slow block --queue 64K
    subscribe good sink --cacert cert.pem
    subscribe gone sink --cacert cert.pem
    dial sink
    printf 'GET / HTTP/1.1\r\n' >&"$line"
    signal gone STOP
    padded 1 8000 >in
    feed sink '{"n":0}'
    wait_until has_events good 1
    signal gone KILL
    feed sink <in
    finish sink
    ends good 0
    events good | tail -n +2 | cmp - in
    has good ': end'
}

@test "a certificate or key that cannot be used is named" {
    make_certificate
    exits 1 mantis-sink sse --tls-cert absent.pem </dev/null
    has err 'absent.pem as a certificate: No such file'
    exits 1 mantis-sink sse --tls-cert cert.pem </dev/null
    has err 'cert.pem as a key'
    refuses '--tls-key needs --tls-cert' mantis-sink sse --tls-key key.pem
}

@test "oversized and endless heads, and what is not HTTP, are refused while the rest carry on" {
    serve sink
    subscribe good sink
    level=$(descriptors sink)
    answers 431 sink --header "Long: $(repeated x 70000)"
    has out '64 KiB'
    answers 414 sink --get --data "criterion=$(repeated x 70000)"
    dial sink
    printf 'GET / HTTP/1.1\r\n' >&"$line"
    start endless yes $'More: x\r' >&"$line"
    exits 0 head -n 1 <&"$line"
    has out 431
    wait_until has_ended endless
    dial sink
    printf 'GET /?mql=n > 1 HTTP/1.1\r\n\r\n' >&"$line"
    replies 400
    has out '%20'
    wait_until has_descriptors sink "$level"
    still_serves
}

@test "a body that is too long, packed or unpacked, is refused" {
    serve sink
    repeated x 2000000 >long
    answers 413 sink --data-binary @long
    gzip long
    answers 413 sink --data-binary @long.gz --header 'Content-Encoding: gzip'
}

@test "a request may come a byte at a time, and one that never ends is timed out" {
    serve sink
    dial sink
    unfinished=$line
    printf 'GET / HTTP/1.1\r\nSlow: ' >&"$unfinished"
    dial sink
    request=$'GET /?sample=0 HTTP/1.0\r\n\r\n'
    for ((i = 0; i < ${#request}; i++)); do
        printf %s "${request:i:1}" >&"$line"
    done
    replies 400
    has out 'sample must be'
    line=$unfinished
    replies 408
}

@test "connections over the limit are refused until one has gone" {
    serve sink --max-connections 2
    subscribe good sink
    level=$(descriptors sink)
    subscribe second sink
    answers 503 sink
    has out --max-connections
    has head 'Retry-After: 1'
    for _ in {1..50}; do
        dial sink
    done
    signal second TERM
    wait_until has_descriptors sink "$level"
    subscribe third sink
    still_serves
}
