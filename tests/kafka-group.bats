#!/usr/bin/env bats
# The Kafka source in a consumer group.
# shellcheck disable=SC2154 # "brokers" is set by start_kafka.

load helpers
load network
load servers

QUICK=(--group g --from earliest -X session.timeout.ms=3000 -X heartbeat.interval.ms=300)

@test "a group goes on from what was written out before a signal" {
    start_kafka t:1
    numbered 2 | produce t
    start job mantis-source kafka t --brokers "$brokers" "${QUICK[@]}" >out 2>err
    wait_until has_lines out 2
    signal job INT
    ends job 0
    lines '{"n":3}' | produce t
    gives mantis-source kafka t --brokers "$brokers" "${QUICK[@]}" --until end -- '{"n":3}'
}

heartbeats_reach() {
    (($(grep -c 'Heartbeat for group' err) >= $1))
}

@test "a reader stalled for longer than max.poll.interval.ms loses and repeats nothing" {
    start_kafka t:1
    padded 1 2000 | produce t
    make_stalled
    start job mantis-source kafka t --brokers "$brokers" "${QUICK[@]}" --until end \
        -X max.poll.interval.ms=3000 -X debug=cgrp >stalled 2>err
    wait_until heartbeats_reach 12
    drain_stalled >out
    ends job 0
    padded 1 2000 | cmp - out
    lacks err 'maximum poll interval'
}

@test "what a reader that leaves early did not get is read again" {
    start_kafka t:1
    padded 1 2000 | produce t
    pipeline '0 0' "mantis-source kafka t --brokers $brokers ${QUICK[*]} | head -n 1"
    exits 0 mantis-source kafka t --brokers "$brokers" "${QUICK[@]}" --until end
    jq -sc '[.[0].n, length]' out # Shown on failure.
    holds 'map(.n) == [range(.[0].n; 2001)]' out
    holds '.[0].n < 1100' out # The pipe, which holds 1 MiB, had taken those before.
}

@test "a member that is stopped while the brokers are down ends, and says what is not committed" {
    start_kafka t:1
    numbered 2 | produce t
    tell_kafka fail commit 100 REQUEST_TIMED_OUT
    start job mantis-source kafka t --brokers "$brokers" "${QUICK[@]}" >out 2>err
    wait_until has_lines out 2
    tell_kafka down all
    signal job TERM
    ends job 1
    has err 'some events will be read again'
}
