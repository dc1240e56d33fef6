#!/usr/bin/env bats
# Publishing on demand, from mantis-sink publish to the subscribers.

load helpers
load publishing

PUBLISH=(mantis-sink publish --connect unix:source --poll 20ms)

@test "nothing is sent until somebody subscribes, nor once they have left" {
    start_job
    numbered 3 | exits 0 "${PUBLISH[@]}" --stats
    stats_say '.in == 3 and .out == 0 and .dropped == 0'
    is wire

    subscribe a 'select n where n > 1'
    wait_until subscriptions_are 1
    numbered 3 | exits 0 "${PUBLISH[@]}" --stats
    stats_say '.in == 3 and .out == 2'
    receives a '{"n":2}' '{"n":3}'

    signal a TERM
    wait_until subscriptions_are 0
    numbered 3 | gives "${PUBLISH[@]}" --
    wire_is '{"n":2}' '{"n":3}'
}

probe_arrives() {
    send '{"n":0}' && has_lines wire 1
}

# The mark follows the probe, so once it has come the probe never will.
probe_is_withheld() {
    local n=$((++probes))
    send "{\"n\":$n}" "{\"mark\":$n}"
    wait_until has wire "{\"mark\":$n," && lacks wire "{\"n\":$n,"
}

@test "a running publisher starts and stops as a subscriber comes and goes" {
    job_with 'select mark where mark > 0'
    start_live "${PUBLISH[@]}"
    subscribe b 'select n where n >= 0'
    wait_until probe_arrives
    signal b TERM
    probes=0
    wait_until probe_is_withheld
    end_input
    ends job 0
}

@test "one copy with the union of the fields is sent, and each subscriber gets only its own" {
    job_with 'select path where status == 500'
    subscribe b 'select geo.city, ms'
    subscribe c 'select geo where ms > 5'
    wait_until subscriptions_are 3
    lines '{"path":"/","status":500,"ms":1e3,"geo":{"land":"NO","city":"Oslo"},"other":1}' \
        '{"path":"/b","status":200,"ms":2,"geo":{"land":"SE","city":"Lund"},"other":2}' >in
    gives "${PUBLISH[@]}" <in --
    holds 'map(."matched-clients" | length) == [3, 1]' wire
    holds 'all(.type == "EVENT" and .mantisStream == "defaultStream" and .other == null)' wire
    holds '.[1] | .path == null and .status == null and .geo.land == null' wire
    receives a '{"path":"/","status":500}'
    receives c '{"geo":{"land":"NO","city":"Oslo"},"ms":1e3}'
    mapfile -t expected < <(mql 'select geo.city, ms' in)
    receives b "${expected[@]}"
}

@test "an event cannot choose its own subscribers or type" {
    job_with 'select *'
    lines '{"matched-clients":["x"],"n":1,"t\u0079pe":"mine"}' | gives "${PUBLISH[@]}" --
    wire_is '{"n":1}'
    wait_until has_received a 1
}

@test "a sample is taken once: 10% stays 10%, and a sticky one is exact" {
    sticky='select n sample {"strategy":"STICKY","keys":["n"],"threshold":1000,"factor":10000}'
    job_with 'select n sample 10%'
    subscribe b "$sticky"
    subscribe all 'select n'
    wait_until subscriptions_are 3
    numbered 10000 >in
    gives "${PUBLISH[@]}" <in --
    wait_until has_received all 10000
    mapfile -t expected < <(mql "$sticky" in)
    ((${#expected[@]} > 0 && ${#expected[@]} < 5000))
    receives b "${expected[@]}"
    wait_until has_received a 700 # Ten standard deviations either way.
    holds 'length < 1300' a
}

@test "from stream is the default stream, and any other goes by its name" {
    job_with 'select n from stream'
    subscribe b 'select n from logs'
    wait_until subscriptions_are 2
    lines '{"n":1}' '{"n":2,"mantisStream":"logs"}' '{"n":3,"mantisStream":"other"}' |
        gives "${PUBLISH[@]}" --
    lines '{"n":4,"mantisStream":"other"}' | gives "${PUBLISH[@]}" --stream logs --
    lines '{"n":5}' | gives "${PUBLISH[@]}" --stream defaultStream --
    receives a '{"n":1}' '{"n":5}'
    receives b '{"n":2,"mantisStream":"logs"}' '{"n":4,"mantisStream":"logs"}'
    wire_is '{"n":1}' '{"n":2}' '{"n":4}' '{"n":5}'
}

@test "targetApp shows a query to that application alone" {
    start_job
    subscribe a 'select n' 'targetApp=the+shop'
    subscribe b 'select n' targetApp=ANY
    wait_until subscriptions_are 2 the+shop
    subscriptions_are 1
    lines '{"n":1}' | gives "${PUBLISH[@]}" --
    lines '{"n":2}' | gives "${PUBLISH[@]}" --app bank --
    lines '{"n":3}' | gives "${PUBLISH[@]}" --app 'the shop' --
    receives a '{"n":3}'
    receives b '{"n":1}' '{"n":2}' '{"n":3}'
}

@test "subscribers with one clientId and different targetApps are not a group" {
    start_job
    subscribe a 'select n' 'clientId=g&targetApp=shop'
    subscribe b 'select n' 'clientId=g&targetApp=bank'
    wait_until subscriptions_are 1 shop
    wait_until subscriptions_are 1 bank
    lines '{"n":1}' '{"n":2}' | gives "${PUBLISH[@]}" --app bank --
    receives b '{"n":1}' '{"n":2}'
}

write_secrets() {
    lines '{"param.password":"hunter2"}' '{"param":{"password":"hunter2"}}' \
        '{"param":{"p\u0061ssword":"hunter2"}}' '{"card":"hunter2","card":"hunter2"}' \
        '{"param":[{"password":"hunter2"}]}' '{"param":[[{"password":"hunter2"}]]}' \
        '{"card":{"number":"hunter2"}}' >in
}

@test "a masked key cannot be probed through where" {
    start_job
    local count=0 condition
    for condition in "param.password == 'hunter2'" "e['param']['password'] ==~ /h.*/" \
        "e['param'][*]['password'] == 'hunter2'" "e['param'][0][0]['password'] == 'hunter2'" \
        "length(card) == 7" "card.number == 'hunter2'" "text(param) ==~ /.*hunter.*/"; do
        subscribe "s$((++count))" "select n where $condition"
    done
    wait_until subscriptions_are "$count"
    write_secrets
    gives "${PUBLISH[@]}" --mask card <in --
    is wire
}

@test "a masked key cannot be read through its parent, or the whole event" {
    for query in 'select *' 'select param, card, e[^"param"]'; do
        if [[ -e wire ]]; then subscribe a "$query"; else job_with "$query"; fi
        wait_until subscriptions_are 1
        write_secrets
        exits 0 "${PUBLISH[@]}" --mask card --stats <in
        stats_say '.out == 7'
        signal a TERM
        wait_until subscriptions_are 0
    done
    lacks wire hunter2
    [ "$(grep -cF '"***"' wire)" -eq 14 ]
}

@test "with a token, a publisher must have it too" {
    export MANTIS_TOKEN=right
    job_with 'select n'
    numbered 1 >in
    for token in '' wrong; do
        MANTIS_TOKEN=$token exits 1 "${PUBLISH[@]}" <in
        has err 'unix:source: HTTP 401'
    done
    is wire
    gives "${PUBLISH[@]}" <in --
    receives a '{"n":1}'
}

@test "a source that never answers is a failure, and holds up no input" {
    numbered 100000 | exits 1 "${PUBLISH[@]}"
    has err 'unix:source never answered'
}

lose_source_after_one_event() {
    job_with 'select n'
    start_live "${PUBLISH[@]}" --stats
    send '{"n":1}'
    receives a '{"n":1}'
    counters_reach job '.out == 1'
    signal source TERM
    ends source 0
}

@test "a source that comes back is used again" {
    lose_source_after_one_event
    send '{"n":2}'
    wait_until has err 'unix:source: '
    start_source
    wait_until sends_again
    end_input
    wait_until has_ended job
    stats_say '.out >= 2 and .out + .dropped <= .in'
}

sends_again() {
    send '{"n":3}' && has a.sse '{"n":3}'
}

@test "events for a source that has gone are counted, and fail the run" {
    lose_source_after_one_event
    send '{"n":2}' '{"n":3}'
    end_input
    ends job 1
    has err '2 events that somebody may have wanted were not acknowledged'
    stats_say '.in == 3 and .out == 1 and .dropped == 2'
}

@test "a signal ends it with a count of the loss, though the source is stuck" {
    job_with 'select n'
    start_live "${PUBLISH[@]}" --queue 1K --stats
    send '{"n":1}'
    receives a '{"n":1}'
    signal source STOP
    numbered 1000 >&7
    end_input
    signal job INT
    ends job 1
    has err 'were not acknowledged'
    stats_say '.in == 1001 and .dropped >= 1000 and .out + .dropped == .in'
}

@test "a worker that is down is passed over" {
    job_with 'select n'
    numbered 3 | exits 0 mantis-sink publish --connect unix:absent,unix:source
    receives a '{"n":1}' '{"n":2}' '{"n":3}'
}

@test "tail -F makes a publisher of a log, through a rotation, until Ctrl-C" {
    job_with 'select n'
    numbered 1 >log
    start job bash -c "$(reporting "tail -s 0.02 -F log | ${PUBLISH[*]}")" 2>err
    receives a '{"n":1}'
    mv log log.1
    lines '{"n":2}' >log
    receives a '{"n":1}' '{"n":2}'
    signal job INT
    ends job 0
    is statuses '130 0'
}

@test "a small queue holds up the pipe, and loses nothing" {
    job_with 'select n'
    numbered 2000 >in
    gives "${PUBLISH[@]}" --queue 4K <in --
    jq -c '{n}' wire | cmp - in
}

@test "a bad or overlong line costs only itself, and is counted once" {
    job_with 'select n'
    lines '{"n":1}' '{"n":' "{\"n\":\"$(repeated x 2000)\"}" '{"n":2}' >in
    exits 3 "${PUBLISH[@]}" --queue 1K --stats <in
    has err 'line 2: ' 'line 3: ' --queue
    stats_say '.in == 4 and .out == 2 and .rejected == 2 and .dropped == 0'
    exits 0 "${PUBLISH[@]}" --queue 1K --rejects kept <in
    sed -n 2,3p in | cmp - kept
}

@test "beside stdout, a closed reader ends it quietly" {
    job_with 'select n'
    pipeline '141 0 0' "yes '{\"n\":1}' | mantis-sink stdout --and ${PUBLISH[*]:1} | head -n 1"
    is err
}

@test "wrong usage is refused" {
    refuses 'needs --connect' mantis-sink publish
    refuses 'is not an address' mantis-sink publish --connect nowhere
    refuses '--stream takes a name' "${PUBLISH[@]}" --stream ''
    refuses '--stream takes a name' "${PUBLISH[@]}" --stream $'\xff'
    refuses 'needs --subscriptions' mantis-source publish --listen unix:source
    refuses 'is not an address' mantis-source publish --listen unix:source --subscriptions nowhere
}
