#!/usr/bin/env bats
# The Kafka sink.
# shellcheck disable=SC2154 # "brokers" is set by start_kafka.

load helpers
load network
load servers

@test "keys land where Java's murmur2 puts them" {
    start_kafka ours:7 theirs:7
    seq -f '{"k":"key%.0f"}' 40 >in
    gives mantis-sink kafka ours --brokers "$brokers" --key k -- <in
    seq -f 'key%.0f=x' 40 | produce theirs -K = -X partitioner=murmur2
    consume ours -f '%k %p\n' | sort >got
    consume theirs -f '%k %p\n' | sort | diff - got
    consume ours | sort | diff - <(sort in)
}

@test "an event that is too long is set aside, and holds up no other" {
    start_kafka t:1
    { numbered 1 && padded 2 2 && lines '{"n":3}'; } >in
    exits 0 mantis-sink kafka t --brokers "$brokers" -X message.max.bytes=1000 --rejects kept <in
    padded 2 2 | cmp - kept
    consume t >got
    is got '{"n":1}' '{"n":3}'
}

@test "a record that the broker refuses is set aside" {
    start_kafka t:1
    tell_kafka fail produce 2 INVALID_RECORD
    numbered 3 >in
    exits 0 mantis-sink kafka t --brokers "$brokers" -X linger.ms=500 --rejects kept <in
    is kept '{"n":1}'
    consume t >got
    is got '{"n":2}' '{"n":3}'
}

@test "undelivered events are a failure, and are counted and kept" {
    start_kafka t:1
    tell_kafka down all
    numbered 3 >in
    exits 1 mantis-sink kafka t --brokers "$brokers" --retry-for 1s --rejects kept --stats <in
    has err '3 events were not delivered'
    stats_say '.out == 0 and .dropped == 3'
    cmp in kept
}

@test "brokers that come back get every event" {
    start_kafka t:1
    tell_kafka down all
    numbered 3 >in
    start job mantis-sink kafka t --brokers "$brokers" <in 2>err
    wait_until test -s err
    tell_kafka up all
    ends job 0
    consume t | cmp - in
}
