#!/usr/bin/env bats
# Kafka's connectors when they are refused, and the source when it falls behind.
# shellcheck disable=SC2154 # "brokers" is set by start_kafka.

load helpers
load network
load servers

@test "a certificate that is not trusted is a failure at once" {
    make_certificate
    start tls openssl s_server -accept 127.0.0.1:0 -cert cert.pem -key key.pem -www >tls.out 2>&1
    wait_until has tls.out ACCEPT
    reach=(--brokers "$(sed -n 's/^ACCEPT //p' tls.out)" -X security.protocol=ssl --timeout 1h)
    exits 1 mantis-source kafka t "${reach[@]}"
    has err 'kafka: refused' 'certificate verify failed'
    numbered 2 >in
    exits 1 mantis-sink kafka t "${reach[@]}" --retry-for 1h --rejects kept <in
    has err 'certificate verify failed' '2 events were not delivered, but kept in kept'
    cmp in kept
}

@test "brokers that lack SASL are named as the cause, and the password is not" {
    start_kafka t:1
    lines security.protocol=sasl_plaintext sasl.mechanism=PLAIN sasl.username=ann \
        sasl.password=swordfish >properties
    reach=(--brokers "$brokers" --properties properties --timeout 1s --retry-for 1s)
    exits 1 mantis-source kafka t "${reach[@]}"
    tail -n 1 err | grep SASL
    lacks err swordfish
    exits 1 mantis-sink kafka t "${reach[@]}" < <(numbered 1)
    tail -n 1 err | grep SASL
    lacks err swordfish
}

@test "a topic that is forbidden is a failure" {
    start_kafka t:1
    tell_kafka topic-error t TOPIC_AUTHORIZATION_FAILED
    exits 1 mantis-source kafka t --brokers "$brokers"
    has err 'authorization failed'
    tell_kafka topic-error t NO_ERROR
    tell_kafka fail produce 1 TOPIC_AUTHORIZATION_FAILED
    exits 1 mantis-sink kafka t --brokers "$brokers" < <(numbered 1)
    has err 'authorization failed' '1 event was not delivered'
}

@test "the sink names a topic that is forbidden or missing, though its messages only time out" {
    start_kafka orders:1
    numbered 2 >in
    tell_kafka topic-error orders TOPIC_AUTHORIZATION_FAILED
    exits 1 mantis-sink kafka orders --brokers "$brokers" --retry-for 1s <in
    has err 'topic orders: authorization failed' '2 events were not delivered'
    tell_kafka topic-error orders UNKNOWN_TOPIC_OR_PART
    exits 1 mantis-sink kafka orders --brokers "$brokers" --retry-for 1s <in
    has err 'there is no topic orders' '2 events were not delivered'
    exits 1 mantis-source kafka orders --brokers "$brokers"
    has err 'there is no topic orders'
}

# The mock keeps the last 5 MB of a partition.
@test "a saved offset that has expired is told of, or with auto.offset.reset=error is a failure" {
    start_kafka t:1
    padded 1 7000 | produce t
    lines '{"version":1,"source":"kafka","position":[{"topic":"t","partition":0,"offset":2}]}' >state
    exits 1 mantis-source kafka t --brokers "$brokers" --until end --state state \
        -X auto.offset.reset=error
    has err 'offset 2 has expired'
    is out
    exits 0 mantis-source kafka t --brokers "$brokers" --until end --state state
    has err 'offset 2 has expired'
    consume t | cmp - out
}

@test "messages that expire during a stall are told of" {
    start_kafka t:1
    padded 1 3000 | produce t
    make_stalled
    start job mantis-source kafka t --brokers "$brokers" --from earliest --until 10000 \
        -X debug=topic >stalled 2>err
    wait_until has err 'Pause t'
    padded 3001 10000 | produce t
    drain_stalled >out
    ends job 0
    grep -i 'offset reset.*out of range' err
    holds 'map(.n) | . == unique and .[0] == 1 and .[-1] == 10000 and length < 10000' out
}

@test "a steadily slow reader gets everything once, in order" {
    start_kafka t:2
    padded 1 1500 | produce t -p 0 -X batch.num.messages=100
    padded 1 1500 | produce t -p 1 -X batch.num.messages=100
    slowly='while dd bs=256K count=1 iflag=fullblock status=none | tee -a got | grep -c . >/dev/null
        do sleep 0.2; done'
    pipeline '0 0' "mantis-source kafka t --brokers $brokers --until end --partition-field p \
        -X queued.min.messages=200 | $slowly"
    holds 'group_by(.p) | map(map(.n)) == [[range(1; 1501)], [range(1; 1501)]]' got
}
