#!/usr/bin/env bats
# Kafka in jobs.
# shellcheck disable=SC2154 # "brokers" is set by start_kafka.

load helpers
load network
load servers

COUNTING="mantis-stage --workers 2 key-by k window 10s --time t reduce 'count(*) as n'"

# minutes FIRST LAST: an event for each of those seconds.
minutes() {
    seq "$1" "$2" | jq -c '{t: (1700000000 + .), k: (. % 3)}'
}

@test "the source splits unless it has --state, and the sink splits" {
    exits 0 mantis-source --plan kafka t --brokers 127.0.0.1:1
    holds '.[0] | .splits and .replays' out
    exits 0 mantis-sink --plan kafka t --brokers 127.0.0.1:1
    holds '.[0].splits' out
    lines 'mantis-source --workers 2 kafka t --brokers 127.0.0.1:1 --state s | mantis-sink stdout' >job
    refuses 'since it has --state' mantis explain job
}

@test "workers share the partitions of all topics evenly, and one with none ends" {
    start_kafka a:2 b:2
    for topic in a b; do
        for partition in 0 1; do
            lines "{\"from\":\"$topic$partition\"}" | produce "$topic" -p "$partition"
        done
    done
    for workers in 4 5; do
        for ((i = 0; i < workers; i++)); do
            exits 0 mantis-source --share "$i/$workers" kafka a b --brokers "$brokers" --until end
            holds 'length <= 1' out
            jq -r .from out >>"all.$workers"
        done
        sort "all.$workers" >got
        is got a0 a1 b0 b1
    done
}

@test "partitions that span the same minutes make nothing late, at any number of workers" {
    start_kafka t:4
    for partition in 0 1 2; do
        minutes 0 599 | produce t -p "$partition" -X batch.num.messages=100
    done
    minutes 0 599 | sed 'p;p' | sh -c "$COUNTING" | sort >wanted
    for workers in 1 2 5; do
        lines "mantis-source --workers $workers kafka t --brokers $brokers --until end --stream s |
            $COUNTING | mantis-sink stdout" >job
        exits 0 mantis run job
        sort out | diff wanted -
    done
}

@test "the workers of a sink each write to the topic" {
    start_kafka from:2 to:2
    numbered 50 | produce from -p 0
    numbered 50 | produce from -p 1
    lines "mantis-source --workers 2 kafka from --brokers $brokers --until end |
        mantis-sink kafka to --brokers $brokers --key n" >job
    exits 0 mantis run job
    consume to | sort | diff - <(numbered 50 | sed p | sort)
}

feed_until_closed() {
    lines "{\"t\":$(now_ms),\"k\":1}" | produce t -p 0 && test -s out
}

@test "an empty partition does not keep live windows open" {
    start_kafka t:2
    for workers in 1 3; do
        lines "mantis-source --workers $workers kafka t --brokers $brokers |
            ${COUNTING/10s/200ms} | mantis-sink stdout" >job
        start job mantis run job >out 2>err
        wait_until feed_until_closed
        signal job TERM
        ends job 0
    done
}

@test "a group's members share a backlog, and nothing is late" {
    start_kafka t:4
    for partition in 0 1 2 3; do
        minutes 0 299 | produce t -p "$partition" -X batch.num.messages=100
    done
    lines "mantis-source --workers 2 kafka t --brokers $brokers --until end --group g \\
        -X session.timeout.ms=3000 -X heartbeat.interval.ms=300 | $COUNTING | mantis-sink stdout" >job
    exits 0 mantis run job
    minutes 0 299 | sed 'p;p;p' | sh -c "$COUNTING" | sort | diff - <(sort out)
}
