#!/usr/bin/env bats
# --codec, with examples/statsd-codec.c and the codecs of fixtures/codecs.c.
# shellcheck disable=SC2154 # The helpers set variables.

load helpers
load web

statsd=$BATS_FILE_TMPDIR/statsd.so:statsd
codecs=$BATS_FILE_TMPDIR/codecs.so

setup_file() {
    local flags
    read -ra flags <<<"${MANTIS_TEST_CFLAGS-}"
    flags+=(-Wall -Wextra -Werror -shared -fPIC -I"$MANTIS_BUILD/include")
    cc "${flags[@]}" -o "${statsd%:*}" "$PROJECT/examples/statsd-codec.c"
    cc "${flags[@]}" -D_GNU_SOURCE -o "$codecs" "$PROJECT/tests/fixtures/codecs.c"
}

metrics() {
    lines 'page.views:1|c|@0.1' 'queue depth:-3|g' 'é:+2.50|g' 'load:1e3|ms'
}

metric_events() {
    lines '{"name":"page.views","value":1,"type":"c","rate":0.1}' \
        '{"name":"queue depth","value":-3,"type":"g","delta":true}' \
        '{"name":"é","value":2.50,"type":"g","delta":true}' '{"name":"load","value":1e3,"type":"ms"}'
}

# frames TEXT...: each of fewer than 256 bytes.
frames() {
    local text
    for text; do
        printf '\0\0\0%b%s' "\\x$(printf %02x "${#text}")" "$text"
    done
}

@test "StatsD lines come in over TCP, and a bad one costs only itself" {
    listen s tcp --codec "$statsd" --rejects kept
    lines oops 'a:x|c' 'a:1|s' 'a":1|c' $'\xFF:1|c' "$(repeated x 2000):1|c" >bad
    { cat bad && metrics | sed 's/$/\r/'; } | pour s
    wait_until has_lines s.out 4
    stop s
    metric_events | same s.out
    same kept <bad
    has s.err 'NAME:NUMBER|TYPE'
}

@test "StatsD lines go out over TCP, and no event can forge one" {
    start_recorder r
    lines '{"name":"a:1|c\nb","value":1,"type":"c"}' '{"name":"a","value":-1,"type":"g"}' '{}' >bad
    { cat bad && metric_events; } |
        exits 0 mantis-sink tcp --connect ":$(port_of r)" --codec "$statsd" --rejects kept
    wait_until has_lines r/received 4
    metrics | same r/received
    same kept <bad
}

@test "with no measure, a body is one message" {
    listen s http --codec "$statsd"
    metrics | posts 200 s
    { metrics && echo oops; } | posts 400 s
    metric_events | same s.out
    start_receiver r
    metric_events | gives mantis-sink http "$(url_of r)" --codec "$statsd" --
    printf 'load:1e3|ms' | same r/4.body
    holds 'all(.headers["content-type"] == "text/plain")' r/requests
}

@test "measured messages come in over TCP, however they are cut" {
    listen s tcp --codec "$codecs:framed"
    dial s
    frames '{"n":1}' $'{"n":\n2}' '[3]' '' '{"n":4}' '{"n":5}' >in
    head -c 13 in >&"$line"
    wait_until is s.out '{"n":1}'
    tail -c +14 in | head -c -1 >&"$line"
    exec {line}>&-
    wait_until has s.err 'ends within this message'
    stop s 3
    holds 'map(.n) == [1, 2, 4]' s.out
    counted s '.out == 3 and .rejected == 3'
    [ "$(wc -l <s.out)" -eq 3 ]
}

@test "a length that cannot be believed ends that connection or request, and no other" {
    listen s tcp --codec "$codecs:framed"
    printf '\xFF\xFF\xFF\xFF' | pour s
    wait_until has s.err --max-event
    frames '{"n":1}' | pour s
    wait_until is s.out '{"n":1}'
    listen t http --codec "$codecs:framed"
    printf '\xFF\xFF\xFF\xFF' | posts 400 t
    frames '{"n":1}' '{"n":2}' | posts 200 t
    numbered 2 | same t.out
}

@test "measured messages go out end to end, less what was emitted for a rejected event" {
    start_recorder tcp
    start_receiver http
    lines '{"n":1}' '{"reject":1}' '{"n":2}' >in
    frames '{"n":1}' '{"n":2}' >expected
    exits 3 mantis-sink tcp --connect ":$(port_of tcp)" --codec "$codecs:framed" <in
    has err 'line 2' 'told to reject'
    wait_until cmp expected tcp/received
    exits 3 mantis-sink http "$(url_of http)" --codec "$codecs:framed" --batch-age 1h <in
    cmp expected http/1.body
    holds '.[0].headers["content-type"] == "application/octet-stream"' http/requests
}

@test "a codec that fails in a sink ends the run, with what came before delivered" {
    start_receiver r
    lines '{"n":1}' '{"fail":1}' '{"n":2}' >in
    exits 1 mantis-sink http "$(url_of r)" --codec "$codecs:framed" --with x --stats <in
    has err 'told to fail; 2 events were not delivered' 'closed with x'
    stats_say '.in == 3 and .out == 1 and .dropped == 2'
    frames '{"n":1}' | same r/accepted
}

@test "a codec that fails in a source ends the run" {
    listen s tcp --codec "$codecs:framed" --with x
    frames '{"n":1}' '{"fail":1}' '{"n":2}' | pour s
    ends s 1
    is s.out '{"n":1}'
    has s.err 'told to fail' 'closed with x'
    listen t http --codec "$codecs:framed"
    frames '{"fail":1}' | posts 503 t
    ends t 1
}

@test "a codec that cannot start is not closed" {
    for command in 'source tcp' 'source http' "sink tcp --connect :$(port_of r)" "sink http :$(port_of r)"; do
        # shellcheck disable=SC2086
        numbered 1 | exits 1 mantis-$command --codec "$codecs:framed" --with fail
        is err "mantis-${command%% *}: $codecs:framed: cannot start"
    done
}

@test "a codec that cannot serve is refused" {
    refuses 'LIBRARY.so:NAME' mantis-source tcp --codec statsd
    refuses 'absent.so' mantis-source tcp --codec absent.so:statsd
    refuses 'absent' mantis-source tcp --codec "$codecs:absent"
    refuses 'version 1 or earlier' mantis-source tcp --codec "$codecs:later"
    refuses 'has no decode' mantis-source tcp --codec "$codecs:empty"
    refuses 'has no encode' mantis-sink http "$(url_of r)" --codec "$codecs:empty"
    refuses 'not both' mantis-source tcp --codec "$statsd" --format csv
    refuses '--with needs --codec' mantis-source tcp --with x
}

@test "Kafka's messages go through a codec or a format, in both directions" {
    BROKER_COUNT=1 start_kafka metrics:1 rows:1
    metric_events | gives mantis-sink kafka metrics --brokers "$brokers" --codec "$statsd" --
    consume metrics | diff - <(metrics)
    whole=(--brokers "$brokers" --from earliest --until end)
    exits 0 mantis-source kafka metrics "${whole[@]}" --codec "$statsd"
    metric_events | same out
    csv=(--format csv --columns 'n')
    numbered 2 | gives mantis-sink kafka rows --brokers "$brokers" "${csv[@]}" --no-header --
    consume rows | diff - <(lines 1 2)
    exits 0 mantis-source kafka rows "${whole[@]}" "${csv[@]}"
    numbered 2 | same out
}

@test "SQS's messages go through a codec or a format" {
    use_sqs
    enqueue "$(metrics)"
    start job mantis-source sqs "$queue" --codec "$statsd" >out 2>err
    wait_until has_lines out 4
    stop job
    metric_events | same out
    queue=$(make_queue logfmt)
    enqueue 'a=1 b=x'
    start job mantis-source sqs "$queue" --format logfmt >out 2>err
    wait_until is out '{"a":1,"b":"x"}'
}
