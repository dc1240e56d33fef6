#!/usr/bin/env bats
# The servers that the connectors' tests stand on, tried with clients that are not ours.
# shellcheck disable=SC2154 # The functions that start servers set variables.

load helpers
load servers

# post BODY [CURL_ARGUMENT...]: prints the status.
post() {
    plain_curl --output reply --write-out '%{http_code}\n' --data-binary "$@" \
        "$(url_of web)/path" 2>/dev/null || true
}

@test "the receiver follows its script, and carries on after a restart" {
    start_receiver web 503 429:retry-after=1 reset close hang 200
    for body in a b c d; do post "$body" --dump-header "$body.head"; done >out
    start waiting curl -q --silent --data e "$(url_of web)"
    wait_until has_lines web/requests 5
    post $'f\n' >>out
    stop_mock web
    start_receiver web
    post $'g\n' >>out
    is out 503 429 000 000 200 200
    has b.head 'retry-after: 1'
    answered web 503 429 reset close hang 200 200
    is web/accepted f g
    is web/7.body g
    holds '.[6] | .path == "/path" and .headers["content-length"] == "2"' web/requests
}

@test "the receiver refuses by its rules, and keeps the connection" {
    start_receiver web --require 'Key: k' --max-body 4 --refuse bad --echo-path
    post a
    post large --header 'Key: k'
    post bad --header 'Key: k'
    is reply 'refused /path'
    plain_curl --data a --header 'Key: k' "$(url_of web)" "$(url_of web)"
    answered web 401 413 400 200 200
    holds '.[3].connection == .[4].connection' web/requests
}

@test "the receiver holds an answer until it is released" {
    start_receiver web hold
    start client curl -q --silent --fail --data-binary $'a\n' "$(url_of web)"
    wait_until answered web hold
    is web/accepted
    touch web/release
    ends client 0
    is web/accepted a
}

@test "the replayer sends its files in turn" {
    { sse_head && echo one; } >first
    { sse_head && echo two; } >second
    start_replayer web --trickle --hold first second
    plain_curl --header 'Last-Event-ID: 7' "$(url_of web)" >out
    is out one
    has web/1.head 'Last-Event-ID: 7'
    start client curl -q --silent --no-buffer "$(url_of web)" >out
    wait_until is out two
    stop_mock web
    ends client 0
}

@test "the recorder keeps what it is sent" {
    start_recorder tcp
    lines a b >"/dev/tcp/127.0.0.1/$(port_of tcp)"
    wait_until is tcp/received a b
}

@test "Kafka keeps messages through an outage and a change of leader" {
    start_kafka logs:1
    lines a | produce logs
    tell_kafka down all
    exits 1 kcat -F /dev/null -b "$brokers" -L -m 1
    tell_kafka up all
    tell_kafka leader logs 0 2
    kafka_client -L -t logs >out
    has out 'partition 0, leader 2'
    lines b | produce logs
    consume logs >out
    is out a b
    lines c | produce unlisted
    has_messages unlisted 1
}

@test "Kafka fails as it is told to" {
    start_kafka
    tell_kafka create logs 2
    tell_kafka fail produce 9 MSG_SIZE_TOO_LARGE
    run produce logs <<<a
    [ "$status" -eq 1 ]
    tell_kafka heal produce
    lines b | produce logs
    tell_kafka topic-error logs TOPIC_AUTHORIZATION_FAILED
    kafka_client -L -t logs >out
    has out 'authorization failed'
    run tell_kafka down 9
    [ "$status" -eq 1 ]
}

@test "MinIO stores objects under awkward keys, and checks signatures" {
    use_s3
    key="p/date=1/a b+(é)&'*.json"
    lines a | put_object "$key"
    lines b >file
    put_object q file
    get_object "$key" >out
    is out a
    list_objects >out
    is out "$key" q
    list_objects p/ >out
    is out "$key"
    AWS_SECRET_ACCESS_KEY=wrong run get_object q
    [[ $output == *SignatureDoesNotMatch* ]]
}

@test "each test has an empty bucket" {
    use_s3
    list_objects >out
    is out
}

@test "moto counts the messages that are visible and in flight" {
    use_sqs
    numbered 11 | enqueue
    enqueue $'two\nlines'
    queue_holds 12 0
    sqs_request ReceiveMessage <<<"{\"QueueUrl\":\"$queue\"}" >out
    holds '.[0].Messages[0].Body == "{\"n\":1}"' out
    queue_holds 11 1
}
