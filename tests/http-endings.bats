#!/usr/bin/env bats
# What becomes of undelivered events beside other sinks, and after a signal.

load helpers
load web

@test "with --and, what was read is counted by the sink that fails, and delivered by the others" {
    start_receiver r 200 401
    start_receiver good
    padded 1 5000 >in
    exits 1 mantis-sink --stats --rejects kept http "$(url_of r)" --batch 10 \
        --and http "$(url_of good)" --and file all.ndjson <in
    count=$(wc -l <all.ndjson)
    has err "HTTP 401: refused by the script; $((count - 10)) events were not delivered"
    stats_say ".in == $count and .dropped == $count - 10 and .out == $count * 2 + 10"
    head -n "$count" in | same good/accepted
    cat r/accepted kept | same all.ndjson
}

@test "with --and, a refusal ends a run whose input stays open" {
    start_receiver r 401
    start_live mantis-sink stdout --and http "$(url_of r)"
    send '{"n":1}'
    ends job 1
    has err 'HTTP 401' '1 event was not delivered'
    is out '{"n":1}'
}

@test "with --and, what was read before a file failed is delivered or counted" {
    start_receiver r
    padded 1 5000 >in
    exits 1 mantis-sink --stats file /dev/full --and http "$(url_of r)" <in
    has err 'No space left'
    unsent=$(sed -n 's/.*before a sink had begun; \([0-9]*\) .*/\1/p' err)
    stats_say ".in > 0 and .in == ${unsent:-0} + $(wc -l <r/accepted)"
}

@test "with --and, each sink that fails says so" {
    start_receiver r 401
    numbered 5 >in
    exits 1 mantis-sink --stats http "$(url_of r)" --and http "$(url_of down)" --retry-for ever <in
    [ "$(grep -c '5 events were not delivered' err)" -eq 2 ]
    stats_say '.in == 5 and .dropped == 10'
}

@test "after a signal, a receiver that hangs or is down is given up in time to say what was lost" {
    start_receiver r hang
    numbered 7 >in
    patient=(--timeout 1h --retry-for ever --batch 2 --batch-age 1h)
    start lone mantis-sink http "$(url_of r)" "${patient[@]}" <in 2>lone.err
    start pair mantis-sink file all.ndjson --and http "$(url_of down)" "${patient[@]}" <in 2>pair.err
    start plain mantis-sink tcp --connect ":$(port_of down)" --retry-for ever <in 2>plain.err
    wait_until has_lines r/requests 1
    wait_until has pair.err 'trying again'
    wait_until has plain.err 'trying again'
    for name in lone pair plain; do signal "$name" TERM; done
    for name in lone pair plain; do
        ends "$name" 1
        has "$name.err" '7 events were not delivered'
    done
    same all.ndjson <in
}
