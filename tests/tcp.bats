#!/usr/bin/env bats
# The tcp source and sink.
# shellcheck disable=SC2154 # The helpers set variables.

load helpers
load web

@test "the source keeps each connection's lines whole, however they are cut" {
    listen s tcp
    dial s
    printf '{"a":1}\n{"a":' >&"$line"
    wait_until has_lines s.out 1
    printf '\xEF\xBB\xBF{"b":1}\r\n\n{"b":2}' | pour s
    wait_until has_lines s.out 3
    echo '2}' >&"$line"
    wait_until is s.out '{"a":1}' '{"b":1}' '{"b":2}' '{"a":2}'
    stop s
}

@test "a bad line, a long one and one that a signal cuts each cost only themselves" {
    listen s tcp --max-event 1K --rejects kept
    dial s
    { lines oops && padded 1 1 | tr -d '\n' && repeated x 100 && printf '\n{"n":2}\n{"n":'; } >&"$line"
    wait_until is s.out '{"n":2}'
    stop s
    has s.err 'connection 1: line 1' --max-event 'cut off'
    counted s '.in == 4 and .rejected == 3'
    has_lines kept 3
}

@test "each connection has its own header of CSV, which the sink sends" {
    listen s tcp --format csv
    lines '{"a":1,"b":"x,y"}' | gives mantis-sink tcp --connect "$(address_of s)" --format csv --
    wait_until has_lines s.out 1
    lines c 2 | pour s
    wait_until is s.out '{"a":1,"b":"x,y"}' '{"c":2}'
}

@test "megabytes pass from sink to source unchanged, by TCP or a unix socket" {
    padded 1 5000 >in
    for address in :0 unix:socket; do
        rm -f s.out
        listen s tcp --listen "$address"
        exits 0 mantis-sink tcp --connect "$(address_of s)" --stats <in
        stats_say '.out == 5000'
        wait_until cmp s.out in
        stop s
    done
    [ ! -e socket ]
}

@test "the source speaks TLS" {
    make_certificate
    listen s tcp --tls-cert cert.pem --tls-key key.pem
    numbered 1 | pour s
    padded 1 100 >in
    start client openssl s_client -quiet -CAfile cert.pem -verify_return_error \
        -connect "$(address_of s)" <in 2>err
    wait_until cmp s.out in
}

@test "past --max-connections the source turns a sender away, and says so" {
    listen s tcp --max-connections 1
    dial s
    first=$line
    dial s
    wait_until has s.err --max-connections
    timeout "$PATIENCE" cat <&"$line"
    echo '{"n":1}' >&"$first"
    wait_until is s.out '{"n":1}'
}

@test "the source ends quietly when its reader goes" {
    start job bash -c "$(reporting 'mantis-source tcp 2>s.err | head -n 1')" >out
    wait_until has s.err 'listening on'
    numbered 2 | pour s
    ends job 0
    is statuses '0 0'
}

@test "a receiver that is down, and goes down again, gets every event once" {
    start_live mantis-sink tcp --connect ":$(port_of r)"
    numbered 2 >&7
    wait_until has err 'trying again'
    start_recorder r
    wait_until has_lines r/received 2
    stop_mock r
    numbered 4 | tail -n 2 >&7
    start_recorder r
    wait_until has_lines r/received 4
    end_input
    ends job 0
    numbered 4 | same r/received
}

@test "a receiver that stays down fails the run, with every event counted and kept" {
    numbered 1200 >in
    exits 1 mantis-sink tcp --connect ":$(port_of r)" --retry-for 200ms --rejects kept --stats <in
    has err 'Connection refused' '1200 events were not delivered'
    stats_say '.in == 1200 and .out == 0 and .dropped == 1200'
    same kept <in
}

@test "a receiver that dies with events unread fails the run" {
    listen s tcp
    signal s STOP
    start_live mantis-sink tcp --connect "$(address_of s)" --stats
    send '{"n":1}'
    wait_until watching job
    counters_reach job '.out == 1'
    signal s KILL
    ends s 137
    end_input
    ends job 1
    has err 'what it had not yet read is lost'
}

@test "the sink needs an address" {
    refuses 'needs --connect' mantis-sink tcp
    refuses 'not a URL' mantis-sink tcp --connect "$(url_of r)"
    refuses 'not a URL' mantis-source tcp --listen "$(url_of r)"
}
