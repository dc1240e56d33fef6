#!/usr/bin/env bats
# The Kafka source when its group changes.
# shellcheck disable=SC2154 # "brokers" is set by start_kafka.

load helpers
load network
load servers

QUICK=(--group g --from earliest -X session.timeout.ms=3000 -X heartbeat.interval.ms=300)

all_is_committed() {
    consume t -o stored -X group.id=g -X auto.offset.reset=earliest \
        -X enable.auto.offset.store=false >uncommitted && is uncommitted
}

feed_until_shared() {
    lines '{"probe":1}' | produce t -p 0 && lines '{"probe":1}' | produce t -p 1 && test -s second
}

have_both() {
    (($(cat first second | grep -c last) >= 2))
}

@test "a second member takes a partition, and repeats nothing of the first's" {
    start_kafka t:2
    numbered 5 | produce t -p 0
    numbered 5 | produce t -p 1
    start one mantis-source kafka t --brokers "$brokers" "${QUICK[@]}" >first 2>err
    wait_until has_lines first 10
    wait_until all_is_committed
    start two mantis-source kafka t --brokers "$brokers" "${QUICK[@]}" >second
    wait_until feed_until_shared
    lines '{"last":0}' | produce t -p 0
    lines '{"last":1}' | produce t -p 1
    wait_until have_both
    holds 'map(select(.last)) | length == 1' first
    holds '(map(select(.last)) | length == 1) and all(.n == null)' second
}

have_all() {
    cat first second | jq -es 'map([.p, .n]) | unique | length == 4000'
}

@test "a rebalance during a stall loses nothing" {
    start_kafka t:2
    padded 1 2000 | produce t -p 0
    padded 1 2000 | produce t -p 1
    member=(mantis-source kafka t --brokers "$brokers" "${QUICK[@]}" --partition-field p)
    make_stalled
    start one "${member[@]}" -X debug=topic >stalled 2>err
    wait_until has err 'Pause t'
    start two "${member[@]}" >second
    wait_until test -s second
    start reader cat <stalled >first
    wait_until have_all
    holds 'group_by(.p) | all(map(.n) | . == unique)' first
    signal one TERM
    ends one 0
}
