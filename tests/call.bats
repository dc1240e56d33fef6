#!/usr/bin/env bats
# mantis-stage call, with the functions of fixtures/functions.c.

load helpers

setup_file() {
    export library=$BATS_FILE_TMPDIR/functions.so
    local flags
    read -ra flags <<<"${MANTIS_TEST_CFLAGS-}"
    cc "${flags[@]}" -shared -fPIC -I"$BATS_TEST_DIRNAME/../mantis-stage" -o "$library" \
        "$BATS_TEST_DIRNAME/fixtures/functions.c"
}

@test "init comes first, apply gives any number of events, and close comes last" {
    lines '{"copies":0}' '{"copies":2}' '{"emit":{"a":1}}' |
        exits 0 mantis-stage call "$library:obey" --with hello
    is out '{"init":"hello"}' '{"copies":2}' '{"copies":2}' '{"a":1}' '{"close":3}'
    is err 'obey has closed'
}

@test "init and close are called with no input, on either kind of time" {
    exits 0 mantis-stage call "$library:obey" </dev/null
    is out '{"init":""}' '{"close":0}'
    exits 0 mantis-stage call "$library:obey" --time t </dev/null
    is out '{"init":""}' '{"close":0}'
}

@test "init is called before a live input has said anything, and close after a signal" {
    start_live bash -c "$(reporting "mantis-source | mantis-stage call '$library:obey'")"
    wait_until is out '{"init":""}'
    wait_until watching job 2
    signal job TERM
    ends job 0
    is out '{"init":""}' '{"close":0}'
}

@test "nothing is called under --explain" {
    exits 0 mantis-stage --explain call "$library:obey"
    is err
}

@test "a function sees what the operators before it made, and feeds those after" {
    numbered 3 | exits 0 mantis-stage map 'n as copies' call "$library:obey" \
        reduce 'sum(copies) as s, max(close) as events'
    is out '{"s":14,"events":3}'
}

@test "a library in this folder needs no ./" {
    cp "$library" here.so
    gives mantis-stage call here.so:count <<<'{}' -- '{"key":[],"count":1}'
}

@test "each key has its own state, which can grow and be forgotten" {
    lines '{"k":"a"}' '{"k":2}' '{"k":"a","room":100000}' '{"k":"a","forget":1}' '{"k":"a"}' |
        gives mantis-stage key-by k call "$library:count" -- '{"key":["a"],"count":1}' \
            '{"key":[2],"count":1}' '{"key":["a"],"count":2}' '{"key":["a"],"count":3}' \
            '{"key":["a"],"count":1}'
}

@test "what a function emits stays under its key" {
    lines '{"k":"a"}' '{"k":"b"}' '{"k":"a"}' | gives mantis-stage key-by k call "$library:count" \
        reduce 'count(*) as n' -- '{"k":"a","n":2}' '{"k":"b","n":1}'
}

@test "calls come in order on any number of threads" {
    numbered 100000 | gives mantis-stage --threads 4 key-by 'n % 2 as odd' call "$library:count" \
        reduce 'last(count) as c' -- '{"odd":1,"c":50000}' '{"odd":0,"c":50000}'
}

@test "state and keys are bounded" {
    lines '{"room":5000}' '{}' | exits 3 mantis-stage --max-buffer 1K call "$library:count"
    is out '{"key":[],"count":1}'
    has err 'line 1: dropped' --max-buffer
    numbered 3 | exits 3 mantis-stage --max-keys 2 key-by n call "$library:count"
    has err 'line 3: dropped' --max-keys
}

@test "--key-ttl forgets a quiet key, and counts it" {
    { at 0 '"k":1' && at 5 '"k":1' && at 60 '"k":2' && at 61 '"k":1'; } |
        exits 0 mantis-stage --stats key-by k call "$library:count" --time t --key-ttl 10s map count
    is out '{"count":1}' '{"count":2}' '{"count":1}' '{"count":1}'
    stats_say '.expired == 1'
}

@test "timers on event time can be moved and cancelled, and ring in order or at the end" {
    start_live mantis-stage key-by k call "$library:quiet" --with 10000 --time t --late 0s
    send "$(at 0 '"k":1')" "$(at 1 '"k":2')" "$(at 2 '"k":3')" "$(at 3 '"k":1')" \
        "$(at 4 '"k":3,"cancel":1')" "$(at 20 '"k":4')"
    rung=('{"key":[2],"at":1700000011000}' '{"key":[1],"at":1700000013000}')
    wait_until is out "${rung[@]}"
    end_input
    ends job 0
    is out "${rung[@]}" '{"key":[4],"at":1700000030000}'
}

@test "--key-ttl spares a key whose timer is set" {
    { at 0 '"k":1' && at 50 '"k":2,"cancel":1' && at 200 '"k":2,"cancel":1'; } |
        gives mantis-stage key-by k call "$library:quiet" --with 100000 --time t --key-ttl 1s -- \
            '{"key":[1],"at":1700000100000}'
}

@test "a timer on the clock rings while the input is idle, and may set itself again" {
    before=$(now_ms)
    start_live mantis-stage call "$library:pulse" --with 50
    send '{}'
    wait_until has_lines out 3
    end_input
    ends job 0
    holds ".[0].at >= $before + 50 and .[2].at == .[0].at + 100" out
}

@test "a rejected event is counted and kept, and the stream goes on" {
    lines '{"reject":1}' '{"copies":1}' >in
    exits 3 mantis-stage call "$library:obey" <in
    is out '{"init":""}' '{"copies":1}' '{"close":2}'
    has err 'line 1: ' 'obey: told to reject'
    exits 0 mantis-stage --rejects kept call "$library:obey" <in
    is kept '{"reject":1}'
}

@test "a failure ends the program after what came before it, and close is still called" {
    lines '{"copies":1}' '{"fail":1}' '{"copies":2}' | exits 1 mantis-stage call "$library:obey"
    is out '{"init":""}' '{"copies":1}'
    has err 'obey: told to fail' 'obey has closed'
}

@test "a failure of init ends the program, idle or not, and close is not called" {
    start_live mantis-stage call "$library:obey" --with fail
    ends job 1
    is out
    has err 'cannot start'
    lacks err 'obey has closed'
}

@test "close is called once when a limit ends the stream" {
    numbered 5 | exits 0 mantis-stage call "$library:obey" mql 'select * limit 1'
    is out '{"init":""}'
    is err 'obey has closed'
}

@test "an emit that is no object is refused and counted" {
    lines '{"garble":1}' '{"emit":[1]}' | exits 3 mantis-stage --stats call "$library:obey"
    is out '{"init":""}' '{"refused":true}' '{"close":2}'
    has err 'obey: not JSON' 'obey: an array'
    stats_say '.rejected == 2'
}

@test "an emit of several lines becomes one" {
    exits 0 mantis-stage call "$library:obey" <<<'{"indent":1}'
    is out '{"init":""}' '{"a":[1]}' '{"close":1}'
}

@test "a function of the wrong version or shape is refused" {
    for name in too_new no_version no_apply; do
        refuses "$name is not a struct mantis_function" mantis-stage call "$library:$name"
    done
}

@test "a library or a name that is not there is refused" {
    refuses 'absent.so' mantis-stage call absent.so:obey
    refuses 'undefined symbol: absent' mantis-stage call "$library:absent"
    refuses 'LIBRARY.so:NAME' mantis-stage call "$library"
}
