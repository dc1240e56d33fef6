#!/usr/bin/env bats
# mantis-source publish, as any publisher's requests find it.

load helpers
load publishing

# post STATUS [CURL_OPTION...]: of standard input.
post() {
    local status
    status=$(ask --unix-socket source --data-binary @- -o reply -w '%{http_code}' "${@:2}" \
        http://localhost/api/v1/events)
    [[ $status == "$1" ]] || fail "HTTP $status, not $1: $(<reply)"
}

# envelope EVENT...
envelope() {
    jq -cn '{ts: 1, originServer: "origin", eventList: $ARGS.positional | map({id: 1, data: .})}' \
        --args "$@"
}

# Standard input as the Java publisher would send it: packed, in two chunks, and with no Host.
java_request() {
    gzip >packed
    printf '%s\r\n' 'POST /api/v1/events HTTP/1.1' 'Content-Encoding: gzip' \
        'Transfer-Encoding: chunked' "$@" '' a
    head -c 10 packed
    printf '\r\n%x\r\n' $(($(wc -c <packed) - 10))
    tail -c +11 packed
    printf '\r\n0\r\n\r\n'
}

@test "requests that are chunked, packed, pipelined and without Host are taken in order" {
    start_source --listen 127.0.0.1:0
    port=$(sed -n 's/.*listening on .*:\([0-9]*\).*/\1/p' source.err)
    {
        envelope '{"n":1}' '{"n":2}' | java_request
        envelope '{"n":"\"é\n"}' | java_request
        envelope '{"n":1e3}' | java_request 'Connection: close'
    } >requests
    exec {socket}<>"/dev/tcp/127.0.0.1/$port"
    cat requests >&"$socket"
    timeout "$PATIENCE" cat <&"$socket" >replies
    [ "$(grep -o 'HTTP/1.1 200' replies | wc -l)" -eq 3 ]
    is wire '{"n":1}' '{"n":2}' '{"n":"\"é\n"}' '{"n":1e3}'
}

@test "a body may be 1 MiB, packed or not, and one that is more is refused" {
    start_source
    echo "{\"s\":\"$(repeated x $((1048576 - 9)))\"}" >most
    post 200 <most
    gzip <most | post 200 -H 'Content-Encoding: gzip'
    { cat most && echo; } | post 413
    { cat most && echo; } | gzip | post 413 -H 'Content-Encoding: gzip'
    repeated ' ' 30M | gzip -1 | post 413 -H 'Content-Encoding: gzip'
    envelope '{"n":1}' | gzip | head -c 30 | post 400 -H 'Content-Encoding: gzip'
    envelope '{"n":2}' | post 200
    cat most most - <<<'{"n":2}' | cmp - wire
}

@test "an object that is no envelope is one event, on one line" {
    start_source
    printf '{\n "a": [1,\n 2]\r\n}\n' | post 200
    [ "$(<reply)" = OK ]
    post 200 <<<'{"events":[1,{"data":2}]}'
    post 200 <<<'{"eventList":"none"}'
    post 200 <<<'{"events":[{"data":"{\"n\":1}"}]}'
    post 200 <<<'{"eventList":[]}'
    is wire '{"a":[1,2]}' '{"events":[1,{"data":2}]}' '{"eventList":"none"}' '{"n":1}'
}

@test "any other body is refused, counted and kept" {
    start_source --stats --rejects kept
    for body in '' text '[{"n":1}]' $'{"n":1}\n{"n":2}' $'{"s":"\xff"}'; do
        printf %s "$body" | post 400
    done
    post 405 -X PUT <<<'{}'
    signal source TERM
    ends source 0
    is wire
    is kept '' text '[{"n":1}]' '{"n":1} {"n":2}' $'{"s":"\xff"}'
    cp source.err err
    stats_say '.in == 5 and .rejected == 5'
}

@test "one bad event in an envelope costs only itself" {
    start_source --rejects kept --max-depth 3 --max-event 1K
    long="{\"s\":\"$(repeated x 1024)\"}"
    envelope '{"n":1}' '{"n":' '[1]' '{"n":[[[1]]]}' "$long" $'{\n"n":2}' | post 200
    post 200 <<<'{"events":[{"id": 1},7,{"data":"{\"n\":3}"},{"data":{"n":4}}]}'
    is wire '{"n":1}' '{"n":2}' '{"n":3}' '{"n":4}'
    is kept '{"n":' '[1]' '{"n":[[[1]]]}' "$long" '{"id":1}' 7
    has source.err --max-depth --max-event
}

@test "--strict stops at a bad event, and tells the publisher" {
    start_source --strict
    envelope '{"n":1}' '{' '{"n":2}' | post 503
    ends source 1
    is wire '{"n":1}'
}

@test "--stream is refused, since subscriptions go by the publisher's own" {
    refuses 'each publisher names its own' mantis-source publish --subscriptions unix:s --stream ours
}

@test "the subscriptions go with the sink, and come back with it" {
    job_with 'select n'
    signal sink KILL
    ends sink 137
    wait_until subscriptions_are 0
    start_live mantis-sink sse --listen unix:sink
    wait_until has err listening
    subscribe b 'select n'
    wait_until subscriptions_are 1
}

@test "with a token, neither a post nor a poll gets in without it" {
    MANTIS_TOKEN=right start_source
    envelope '{"n":1}' | post 401
    envelope '{"n":1}' | MANTIS_TOKEN=wrong post 401
    exits 22 curl -q -f --noproxy '*' --unix-socket source http://localhost/
    envelope '{"n":2}' | MANTIS_TOKEN=right post 200
    is wire '{"n":2}'
}

@test "a sink that refuses its token fails it" {
    MANTIS_TOKEN=right start_live mantis-sink sse --listen unix:sink
    wait_until has err listening
    MANTIS_TOKEN=wrong start_source
    ends source 1
    has source.err '--subscriptions unix:sink: HTTP 401'
}

@test "a closed reader ends it quietly" {
    start job bash -c "$(reporting \
        'mantis-source publish --listen unix:source --subscriptions unix:sink | head -n 1')" \
        >out 2>err
    wait_until has err listening
    envelope '{"n":1}' | post 200
    ends job 0
    is statuses '0 0'
    [ ! -e source ]
}
