#!/usr/bin/env bats
# The job source, subscribed to real SSE sinks.

load helpers
load network

# follow NAME ADDRESSES [OPTION...]: a job source that writes to NAME and NAME.err.
# shellcheck disable=SC2094 # To start, NAME is not a file.
follow() {
    start "$1" mantis-source job --stats --connect "${@:2}" >"$1" 2>"$1.err"
}

# through FILE [OPTION...]: the file goes through a sink and a job source, into "got".
through() {
    rm -f sink.err
    start sink mantis-sink sse --wait-for 1 --slow block <"$1" 2>sink.err
    wait_until has sink.err listening || return
    follow got "$(address_of sink)" "${@:2}"
    ends got "${STATUS:-0}" && ends sink 0
}

# noticed [NOTICE...]: "got" has exactly these, each as "incomplete lost" or so.
noticed() {
    jq -r 'select(."mantis.meta") | ."mantis.meta" + " " + .reason' got >notices
    is notices "$@"
}

@test "with no criterion every event comes as it was, compressed or not" {
    { requests 3000 && lines '{"s":"$$$"}' '{"n": 1e3}' '{"s":"$"}'; } >in
    through in
    cmp got in
    counted got '.in == 3003 and .out == 3003 and .complete and .lost_connections == 0'
    through in --compress
    cmp got in
}

@test "the two halves of a query give what mql gives" {
    for n in {1..40}; do
        at "$n" "\"n\":$n,\"k\":\"k$((n % 3))\",\"o\":{\"a\":[$n,2],\"b\":\"x&y=%41+é\"}"
    done >in
    while read -r query; do
        through in --criterion "$query" --time t
        mql --time t "$query" in | diff - got
        [[ -s got ]]
    done <<'END'
select k from stream where n > 30
select n * 2 as n, k as name where n > 35
select e["o"]["a"][0], e["o"]["b"] where e["o"]["b"] == "x&y=%41+é"
select *, n + 1 as m where k ==~ /k[12]/
select count(*) as c where n > 3
select k, sum(n) as s from stream window 10 where n > 3 group by k having s > 20
select n from stream window 10 order by k limit 2
END
}

@test "limit ends the source while the stream goes on" {
    serve sink --wait-for 1
    follow got "$(address_of sink)" --criterion 'select n limit 2'
    numbered 5 | feed sink
    ends got 0
    is got '{"n":1}' '{"n":2}'
}

@test "--arg is a value at the source, whatever it holds" {
    lines '{"k":"a"}' '{"k":"\" or true or \"\\"}' >in
    through in --criterion 'select * where k == arg("k")' --arg $'k=" or true or "\\'
    tail -n 1 in | diff - got
}

@test "a query's sample is taken once" {
    numbered 4000 >in
    through in --criterion 'select * from stream sample {"strategy":"RANDOM","threshold":5000}'
    holds 'length > 1600 and length < 2400' got
}

@test "upstreams are merged into one query, which ends when all have" {
    serve a --wait-for 1
    serve b --wait-for 1 --listen unix:socket
    follow got "$(address_of a),unix:socket" --criterion 'select sum(n) as s where n > 1'
    numbered 3 | feed a
    finish a
    numbered 4 | feed b
    finish b
    ends got 0
    is got '{"s":14}'
}

@test "one sink under two names gives each event once" {
    serve sink --wait-for 2
    address=$(address_of sink)
    follow got "$address,:${address##*:}"
    numbered 10 | feed sink
    finish sink
    ends got 0
    sort -t: -k2n got | diff - <(numbered 10)
    counted got '.lost_connections == 0'
}

@test "a window by the clock closes while the stream is quiet, and a signal flushes one" {
    serve sink --wait-for 2
    follow got "$(address_of sink)" --criterion 'select count(*) as c from stream window 1'
    follow cut "$(address_of sink)" --criterion 'select count(*) as c'
    feed sink '{}'
    wait_until has got '"c":1'
    wait_until watching cut
    counts_reach cut '.in == 1'
    signal cut INT
    ends cut 0
    is cut '{"c":1,"window_partial":true}'
}

@test "--client-id shares the events, unless --broadcast" {
    serve sink --wait-for 4
    follow a "$(address_of sink)" --client-id 'our team'
    follow b "$(address_of sink)" --client-id 'our team'
    follow all "$(address_of sink)" --client-id 'our team' --broadcast
    follow alone "$(address_of sink)"
    numbered 100 >in
    feed sink <in
    finish sink
    for name in a b all alone; do
        ends "$name" 0
    done
    sort -t: -k2n a b | diff - in
    holds 'length == 50' a
    diff all in
    diff alone in
}

@test "criteria of one --client-id stay apart, even if Java would hash them alike" {
    serve sink --wait-for 2
    for key in Aa BB; do
        follow "$key" "$(address_of sink)" --client-id team --criterion "select * where k == '$key'"
    done
    feed sink '{"k":"Aa"}' '{"k":"BB"}'
    finish sink
    for key in Aa BB; do
        ends "$key" 0
        is "$key" "{\"k\":\"$key\"}"
    done
}

@test "--sample holds events back at the source" {
    numbered 1000 >in
    through in --sample 5
    holds 'length >= 5 and .[4].n == 5' got
    counted got '.in < 500 and .dropped == 0 and .complete'
}

@test "an event over the limit is rejected, compressed or not" {
    { numbered 1 && padded 2 2 && numbered 1; } >in
    STATUS=3 through in --max-event 500
    is got '{"n":1}' '{"n":1}'
    STATUS=3 through in --max-event 500 --compress
    is got '{"n":1}' '{"n":1}'
}

@test "it waits for an upstream that is not there yet" {
    follow got unix:socket --meta
    wait_until has got.err 'trying again'
    serve sink --listen unix:socket
    wait_until noticed 'incomplete lost' 'complete lost'
    finish sink
    ends got 0
}

@test "the stream is complete again only when every lost upstream is back" {
    serve a --listen unix:a.socket --wait-for 1
    serve b --listen unix:b.socket --wait-for 1
    follow got unix:a.socket,unix:b.socket --meta --silence 1h
    feed a '{"n":1}'
    feed b '{"n":2}'
    wait_until has_lines got 2
    crash a
    signal b TERM
    finish b
    counts_reach got '.lost_connections == 2 and .complete == false'
    serve a --listen unix:a.socket --wait-for 1
    feed a '{"n":3}'
    wait_until has got '{"n":3}'
    noticed 'incomplete lost' 'incomplete lost'
    serve b --listen unix:b.socket
    wait_until noticed 'incomplete lost' 'incomplete lost' 'complete lost'
    holds '.[-1] | ."mantis.meta.isCompleteData" and .address == "unix:b.socket"' got
    finish a b
    ends got 0
    counted got '.lost_connections == 2 and .complete'
}

@test "an upstream that falls silent is noticed, and so is its return" {
    serve sink --wait-for 1
    follow got "$(address_of sink)" --meta --silence 2500ms
    feed sink '{"n":1}'
    wait_until has_lines got 1
    signal sink STOP
    wait_until noticed 'incomplete silent'
    counts_reach got '.silent_connections == 1 and .lost_connections == 0 and .complete == false'
    signal sink CONT
    wait_until noticed 'incomplete silent' 'complete silent'
    feed sink '{"n":2}'
    wait_until has got '{"n":2}'
}

@test "drops at the source are noticed and counted exactly" {
    serve sink --listen unix:socket --wait-for 1 --queue 16K
    follow got unix:socket --meta --silence 1h
    padded 1 1 | feed sink
    wait_until has_lines got 1
    signal got STOP
    padded 2 2000 | feed sink
    counts_reach sink '.in == 2000'
    signal got CONT
    wait_until has got '"mantis.meta":"complete"'
    finish sink
    ends got 0
    holds 'map(.reason // empty) | unique == ["dropped"]' got
    holds '(map(select(.n)) | length) + (map(.dropped) | add) == 2000' got
    counted got '.dropped > 0 and .in + .dropped == 2000'
}

@test "twenty restarts of the upstream leave it running, with its descriptors level" {
    follow got unix:socket --silence 1h
    for n in {0..20}; do
        ((n == 0)) || crash sink
        serve sink --listen unix:socket --wait-for 1
        feed sink "{\"n\":$n}"
        wait_until has got "{\"n\":$n}"
        ((n > 0)) || level=$(descriptors got)
    done
    has_descriptors got "$level"
    finish sink
    ends got 0
    holds 'map(.n) == [range(21)]' got
    counted got '.lost_connections >= 20 and .complete'
}

@test "it tries again when the upstream has too many connections" {
    serve sink --max-connections 1
    subscribe first sink
    follow got "$(address_of sink)"
    wait_until has got.err 'HTTP 503'
    signal first TERM
    wait_until has got.err ': connected'
}

@test "it sends MANTIS_TOKEN, and stops loudly if that is refused" {
    MANTIS_TOKEN=sesame serve sink --wait-for 1
    exits 1 env MANTIS_TOKEN=wrong mantis-source job --connect "$(address_of sink)"
    has err 'HTTP 401' MANTIS_TOKEN
    MANTIS_TOKEN=sesame follow got "$(address_of sink)"
    feed sink '{"n":1}'
    finish sink
    ends got 0
    is got '{"n":1}'
}

@test "it trusts only the certificate that it is given" {
    make_certificate
    serve sink --wait-for 1 --slow block --tls-cert cert.pem --tls-key key.pem
    exits 1 mantis-source job --connect "$(address_of sink)"
    has err certificate
    follow got "$(address_of sink)" --tls-ca cert.pem
    padded 1 2000 | tee in | feed sink
    finish sink
    ends got 0
    cmp got in
}

@test "it stops loudly when its query is too costly or too long for the upstream" {
    serve sink --wait-for 1
    refuses 'HTTP 414' mantis-source job --connect "$(address_of sink)" \
        --criterion "select * where s == \"$(repeated x 66000)\""
    feed sink "{\"s\":\"$(repeated a 40)cb\"}"
    exits 1 mantis-source job --connect "$(address_of sink)" \
        --criterion 'select * where s ==~ /(a+)+\1b/'
    has err 'too costly'
}

@test "a closed reader ends it quietly" {
    serve sink --wait-for 1
    feed sink '{"n":1}'
    pipeline '0 0' "mantis-source job --connect $(address_of sink) | head -n 1"
    is out '{"n":1}'
    is err
}

@test "wrong options are refused before it connects" {
    refuses 'needs --connect' mantis-source job
    refuses 'is not an address' mantis-source job --connect unix:a,
    refuses 'unix:a twice' mantis-source job --connect unix:a,unix:a
    refuses '--criterion:1:' mantis-source job --connect unix:a --criterion 'select ('
    for sample in 0 10001 -2 many; do
        refuses '--sample takes' mantis-source job --connect unix:a --sample "$sample"
    done
}
