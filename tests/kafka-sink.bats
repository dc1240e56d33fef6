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
    has err '3 events were not delivered, but kept in kept'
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

@test "--format makes each message whole in itself" {
    start_kafka csv:1 tsv:1
    lines '{"n":1,"s":"a,b"}' '{"n":2,"s":"c"}' >in
    for format in csv tsv; do
        gives mantis-sink kafka "$format" --brokers "$brokers" --format "$format" --key n -- <in
        exits 0 mantis-source kafka "$format" --brokers "$brokers" --format "$format" --until end
        cmp in out
    done
    consume csv -f '%k:%s|\n' >got
    is got 1:n,s '1,"a,b"|' 2:n,s '2,c|'
}

@test "on a signal it delivers what it has read" {
    start_kafka t:1
    start_live mantis-sink kafka t --brokers "$brokers" -X linger.ms=20000 --stats
    wait_until watching job
    send '{"n":1}' '{"n":2}'
    counters_reach job '.in == 2 and .out == 0'
    signal job TERM
    ends job 0
    consume t | cmp - <(numbered 2)
}

@test "a signal while the brokers are down and the queue is full ends it, with every event kept" {
    start_kafka t:1
    tell_kafka down all
    numbered 5 >in
    start job mantis-sink kafka t --brokers "$brokers" -X queue.buffering.max.messages=2 \
        --retry-for 1h --rejects kept <in 2>err
    wait_until test -s err
    signal job TERM
    ends job 1
    has err '5 events were not delivered, but kept in kept'
    cmp in kept
}

@test "a full queue and a leader that moves lose nothing and keep the order" {
    start_kafka t:1
    tell_kafka leader t 0 1
    start_live mantis-sink kafka t --brokers "$brokers" -X queue.buffering.max.messages=20
    numbered 900 >in
    for leader in 2 3 1; do
        sed -n "$((${sent:=0} + 1)),+299p" in >&7
        wait_until has_messages t $((sent + 1))
        tell_kafka leader t 0 "$leader"
        sent=$((sent + 300))
    done
    end_input
    ends job 0
    consume t | cmp - in
}

@test "an event that is larger than the whole queue is set aside" {
    start_kafka t:1
    { padded 1 1 && lines '{"n":2}'; } >in
    exits 0 mantis-sink kafka t --brokers "$brokers" -X queue.buffering.max.kbytes=1 \
        --rejects kept < <(sed s/x/xxxxxxxxxxxxxxxxxxxx/ in)
    holds 'map(.n) == [1]' kept
    consume t >got
    is got '{"n":2}'
}

@test "a property that rules out idempotence is refused with a cure that works" {
    start_kafka t:1
    numbered 1 >in
    for property in acks=1 retries=0 max.in.flight=10; do
        sink=(mantis-sink kafka t --brokers "$brokers" -X "$property")
        exits 1 "${sink[@]}" <in
        has err "${property%=*}" 'add -X enable.idempotence=false'
        gives "${sink[@]}" -X enable.idempotence=false -- <in
    done
    for property in acks=0 request.required.acks=0; do
        exits 1 mantis-sink kafka t --brokers "$brokers" -X "$property" \
            -X enable.idempotence=false <in
        has err 'lost unnoticed'
    done
    consume t | cmp - <(cat in in in)
}

@test "a broker that turns to refusing everything does not drain the stream" {
    start_kafka t:1
    start_live mantis-sink kafka t --brokers "$brokers" -X linger.ms=0 --stats
    send '{"n":0}'
    wait_until has_messages t 1
    tell_kafka fail produce 1000 INVALID_RECORD
    numbered 120 >&7
    end_input
    ends job 1
    stats_say '.out == 1 and .rejected == 100 and .dropped == 20'
}
