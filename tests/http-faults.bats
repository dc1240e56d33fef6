#!/usr/bin/env bats
# mantis-sink http, when the receiver fails or refuses.

load helpers
load web

@test "a batch is sent again after a reset, a close, silence, 408, 429 or 5xx" {
    for fault in reset close hang 408 429 500 503; do
        start_receiver "r$fault" "$fault" 204
        numbered 3 | exits 0 mantis-sink http "$(url_of "r$fault")" --timeout 1s --batch-age 1h
        numbered 3 | same "r$fault/1.body"
        numbered 3 | same "r$fault/2.body"
        has err 'trying again' 'it answers again'
    done
}

@test "Retry-After is honoured" {
    start_receiver r 429:retry-after=1 200
    numbered 1 | exits 0 mantis-sink http "$(url_of r)"
    holds '.[1].ms - .[0].ms >= 990' r/requests
}

@test "a Retry-After beyond --retry-for fails at once, and one in the past is no wait" {
    start_receiver r '503:retry-after=Sun, 06 Nov 1994 08:49:37 GMT' 429:retry-after=600
    numbered 1 | exits 1 mantis-sink http "$(url_of r)"
    has err 'asks for a longer wait than --retry-for' '1 event was not delivered'
    answered r 503 429
}

@test "a receiver that is down, and goes down again, gets every event in order" {
    start_live mantis-sink http "$(url_of r)" --batch 100
    numbered 1000 >in
    head -n 500 in >&7
    wait_until has err 'trying again'
    start_receiver r
    wait_until has_lines r/accepted 500
    stop_mock r
    tail -n 500 in >&7
    end_input
    start_receiver r
    ends job 0
    uniq r/accepted | awk '!seen[$0]++' | same in
}

@test "a receiver that stays down fails the run, with every event counted and kept" {
    numbered 1200 >in
    exits 1 mantis-sink http "$(url_of r)" --retry-for 200ms --rejects kept --stats <in
    has err 'gave up' '1200 events were not delivered, but kept in kept'
    lacks err 'reading stopped'
    stats_say '.in == 1200 and .out == 0 and .dropped == 1200'
    same kept <in
}

@test "401, 403 and 404 stop the run at once, with exact counts" {
    numbered 10 >in
    for status in 401 403 404; do
        start_receiver "r$status" 200 "$status"
        exits 1 mantis-sink http "$(url_of "r$status")" --batch 3 --stats <in
        has err "HTTP $status: refused by the script; 7 events were not delivered"
        stats_say '.in == 10 and .out == 3 and .dropped == 7'
        answered "r$status" 200 "$status"
    done
}

@test "a refusal does not drain a long input, and says how far it was read" {
    start_receiver r 401
    padded 1 2000 >in
    exits 1 mantis-sink http "$(url_of r)" --batch 10 --rejects kept --stats <in
    count=$(wc -l <kept)
    has err "$count events were not delivered, but kept in kept; reading stopped after line $count"
    stats_say ".in == $count and .dropped == $count and .in < 2000"
    head -n "$count" in | same kept
}

@test "a refusal ends a run whose input stays open" {
    start_receiver r 401
    start_live mantis-sink http "$(url_of r)"
    send '{"n":1}'
    ends job 1
    has err 'HTTP 401' '1 event was not delivered; reading stopped after line 1'
}

@test "a refused record is set aside, and holds up no other" {
    start_receiver r --refuse '"n":37}'
    numbered 100 >in
    exits 3 mantis-sink http "$(url_of r)" --stats <in
    has err 'line 37: the receiver refused it: HTTP 400'
    stats_say '.out == 99 and .rejected == 1 and .dropped == 0'
    sed 37d in | same r/accepted
    exits 0 mantis-sink http "$(url_of r)" --rejects kept <in
    is kept '{"n":37}'
}

@test "a batch that is too large is split, and an event that is too large is set aside" {
    start_receiver r --max-body 100
    { numbered 40 && padded 41 41 && numbered 2; } >in
    exits 0 mantis-sink http "$(url_of r)" --rejects kept <in
    sed 41d in | same r/accepted
    padded 41 41 | same kept
}

@test "--strict stops at a refused record, and counts those behind it" {
    start_receiver r --refuse '"n":3}'
    numbered 8 >in
    exits 1 mantis-sink http "$(url_of r)" --strict --stats <in
    has err 'line 3: the receiver refused it' '5 events were not delivered'
    stats_say '.in == 8 and .out == 2 and .rejected == 1 and .dropped == 5'
}

@test "a receiver that refuses everything does not drain the stream" {
    start_receiver r 400
    numbered 300 >in
    exits 1 mantis-sink http "$(url_of r)" --stats <in
    stats_say '.out == 0 and .rejected == 100 and .dropped == 200'
}

@test "nor does one that turns to refusing everything" {
    start_receiver r 200 400
    numbered 300 >in
    exits 1 mantis-sink http "$(url_of r)" --batch 10 --stats --rejects kept <in
    has err 'refused too many events in a row: HTTP 400' '190 events were not delivered'
    stats_say '.out == 10 and .rejected == 100 and .dropped == 190'
    tail -n 290 in | same kept
}

@test "any number of refusals is borne while others are accepted between them" {
    start_receiver r --refuse '0}'
    numbered 1500 | exits 3 mantis-sink http "$(url_of r)" --stats
    stats_say '.out == 1350 and .rejected == 150 and .dropped == 0'
}
