#!/usr/bin/env bats
# mantis-sink http: what it sends, and what it keeps to itself.

load helpers
load web

# sizes COUNT...: of events, in each request that r has had.
sizes() {
    jq -r .n r/requests | while read -r n; do grep -c '' "r/$n.body"; done >sizes
    is sizes "$@"
}

@test "a batch is one plain POST of newline JSON, with every line ended and the bytes kept" {
    start_receiver r
    printf '\xEF\xBB\xBF{"a": 1.10}\r\n\n{"b":9007199254740993}' |
        gives mantis-sink http "$(url_of r)/in?x=1" --batch-age 1h --
    is r/1.body '{"a": 1.10}' '{"b":9007199254740993}'
    holds 'length == 1 and (.[0] | .method == "POST" and .path == "/in?x=1" and (.headers |
        .["content-type"] == "application/x-ndjson" and .["content-length"] == "35" and
        keys == ["accept", "content-length", "content-type", "host", "user-agent"]))' r/requests
}

@test "--batch 1 sends each object alone as application/json, on one connection" {
    start_receiver r
    numbered 3 | gives mantis-sink http ":$(port_of r)" --batch 1 --
    printf '{"n":2}' | same r/2.body
    holds 'length == 3 and all(.connection == 1 and .headers["content-type"] == "application/json")' \
        r/requests
}

@test "no input makes no request, and a bad line is not sent" {
    start_receiver r
    gives mantis-sink http "$(url_of r)" -- </dev/null
    lines oops '[1]' | exits 3 mantis-sink http "$(url_of r)"
    is r/requests
}

@test "a batch ends at --batch events, and the last at the end of input" {
    start_receiver r
    numbered 8 | exits 0 mantis-sink http "$(url_of r)" --batch 3 --batch-age 1h --stats
    sizes 3 3 2
    numbered 8 | same r/accepted
    stats_say '.in == 8 and .out == 8 and .bytes_out == 64'
}

@test "a batch may fill --batch-size exactly, and a longer event goes alone" {
    start_receiver r
    { numbered 3 && padded 4 4 && numbered 1; } >in
    gives mantis-sink http "$(url_of r)" --batch-size 16 --batch-age 1h -- <in
    sizes 2 1 1 1
    same r/accepted <in
}

@test "a batch leaves by age while the input stays open" {
    start_receiver r
    start_live mantis-sink http "$(url_of r)"
    send '{"n":1}'
    wait_until is r/accepted '{"n":1}'
    send '{"n":2}'
    wait_until is r/accepted '{"n":1}' '{"n":2}'
}

@test "a signal sends the batch in hand" {
    start_receiver r
    start_live bash -c "$(reporting "mantis-source | mantis-sink http $(url_of r) --batch 2 --batch-age 1h")"
    numbered 3 >&7
    wait_until has_lines r/accepted 2
    signal job INT
    ends job 0
    is statuses '0 0'
    sizes 2 1
}

@test "--compression packs each body, and says so" {
    start_receiver r
    numbered 50 | gives mantis-sink http "$(url_of r)" --compression gzip --batch-age 1h --
    gunzip <r/1.body | diff - <(numbered 50)
    holds '.[0].headers["content-encoding"] == "gzip"' r/requests
}

@test "each body of CSV has the header" {
    start_receiver r
    numbered 3 | gives mantis-sink http "$(url_of r)" --format csv --batch 2 --batch-age 1h --
    is r/1.body n 1 2
    is r/2.body n 3
    holds 'all(.headers["content-type"] | startswith("text/csv"))' r/requests
}

@test "the URL and headers come from files, and a header replaces the usual one" {
    start_receiver r --require 'Authorization: Bearer hunter22'
    printf '# The hook\r\n%s/T0/s3cret\r\n' "$(url_of r)" >url
    printf '\xEF\xBB\xBFAuthorization: Bearer hunter22\r\n\r\ncontent-type: text/plain' >headers
    numbered 1 | gives mantis-sink http --url-file url --header-file headers --header 'X-A: b' --
    holds '.[0] | .status == 200 and .path == "/T0/s3cret" and .headers["x-a"] == "b" and
        .headers["content-type"] == "text/plain"' r/requests
}

@test "no secret is shown in a warning, a rejection or a failure, even if the receiver quotes it" {
    start_receiver r --echo-path 503 400 403
    echo "http://me:passw0rd@127.0.0.1:$(port_of r)/s3cret/hunter22?key=k3yk3y" >url
    echo 'X-Key: hunter22' >headers
    numbered 2 | exits 1 mantis-sink http --url-file url --header-file headers --batch 1
    has err 'HTTP 503: refused ***' 'HTTP 400' 'HTTP 403' "$(url_of r)"
    for secret in passw0rd s3cret hunter22 k3yk3y; do lacks err "$secret"; done
}

@test "nor is the start of a secret that a long complaint cuts, or the query of a plain URL" {
    start_receiver r --echo-path 403
    echo "$(url_of r)/s3cret$(repeated x 1000)" >url
    numbered 1 | exits 1 mantis-sink http --url-file url
    lacks err s3cret
    numbered 1 | exits 1 mantis-sink http "$(url_of r)/in?key=k3yk3y"
    has err "$(url_of r)/in: HTTP 403"
    lacks err k3yk3y
}

@test "a secret on the command line is refused, and not repeated" {
    refuses --header-file mantis-sink http "$(url_of r)" --header 'Authorization: hunter22'
    lacks err hunter22
    refuses --url-file mantis-sink http "http://me:hunter22@127.0.0.1:$(port_of r)/"
    lacks err hunter22
}

@test "a bad file of settings is named, and not quoted" {
    echo 'Bearer hunter22' >bad
    exits 1 mantis-sink http "$(url_of r)" --header-file bad </dev/null
    is err 'mantis-sink: bad: line 1 is not NAME: VALUE'
    exits 1 mantis-sink http --url-file bad </dev/null
    has err 'bad must hold one http'
    lacks err hunter22
    exits 1 mantis-sink http --url-file absent </dev/null
    has err absent
}

@test "wrong usage is refused" {
    refuses 'either a URL or --url-file' mantis-sink http
    refuses 'either a URL or --url-file' mantis-sink http "$(url_of r)" --url-file url
    refuses 'is not a URL' mantis-sink http ftp://127.0.0.1/
    refuses 'NAME: VALUE' mantis-sink http "$(url_of r)" --header $'A: b\nC: d'
    refuses --batch mantis-sink http "$(url_of r)" --batch 0
}

@test "MANTIS_TOKEN is never sent" {
    start_receiver r
    for place in "$(url_of r)" ":$(port_of r)"; do
        numbered 1 | MANTIS_TOKEN=hunter22 gives mantis-sink http "$place" --
    done
    has_lines r/requests 2
    lacks r/requests hunter22
}

@test "a redirect is not followed" {
    start_receiver elsewhere
    start_receiver r "307:location=$(url_of elsewhere)"
    numbered 1 | exits 1 mantis-sink http "$(url_of r)"
    has err 'HTTP 307: a redirect is not followed' '1 event was not delivered'
    is elsewhere/requests
}

@test "a certificate is checked, and --tls-ca trusts it" {
    make_certificate
    listen s http --tls-cert cert.pem --tls-key key.pem
    numbered 2 | exits 1 mantis-sink http "$(address_of s)" --retry-for ever --batch-age 1h
    has err certificate '2 events were not delivered'
    numbered 2 | gives mantis-sink http "$(address_of s)" --tls-ca cert.pem --
    numbered 2 | same s.out
}
