#!/usr/bin/env bats
# SIGINT and SIGTERM: the first drains a pipeline, and the second ends it.

load helpers

# Meant for wait_until, which repeats the signal.
signalled_to_death() {
    signal job "$1" || true
    has_ended job
}

@test "a first signal flushes open windows down the whole pipeline, marked as partial" {
    for name in INT TERM; do
        rm -f made
        start_live bash -c "$(reporting "mantis-source |
            mantis-stage --stats key-by k window 10s --time t reduce 'count(*) as n' |
            mql 'select k, n, window_partial' | mantis-sink | mantis-sink file made")"
        wait_until watching job 5
        send "$(at 1 '"k":"a"')" "$(at 20 '"k":"a"')" "$(at 21 '"k":"a"')"
        counters_reach job '.in == 3'
        signal job "$name"
        ends job 0
        is statuses '0 0 0 0 0'
        is made '{"k":"a","n":1}' '{"k":"a","n":2,"window_partial":true}'
    done
}

@test "a row is partial however soon after the signal the input ends" {
    for _ in {1..10}; do
        start_live mql 'select count(*) as n'
        send '{}'
        wait_until watching job
        signal job STOP
        signal job TERM
        end_input
        signal job CONT
        ends job 0
        is out '{"n":1,"window_partial":true}'
    done
}

@test "the end of input flushes windows that are not partial" {
    at 1 | gives mql --time t 'select count(*) as n window 10' -- '{"n":1}'
}

@test "no event of a busy pipeline is lost or cut in half" {
    start job bash -c "$(reporting "mantis-source synthetic --stats | mantis-stage exec cat |
        mql --threads 3 'select count(*) as n' | mantis-sink")" >out 2>err
    wait_until watching job 4
    counters_reach job '.out > 5000'
    signal job INT
    ends job 0
    is statuses '0 0 0 0'
    holds '.[0].window_partial' out
    stats_say ".out == $(jq .n out)"
}

@test "a file stops at the end of a line, on any number of threads" {
    requests 40000 >in
    for command in 'mql --threads 4 select*' 'mantis-source file'; do
        read -ra words <<<"$command"
        make_stalled
        start job "${words[@]}" in >stalled 2>err
        timeout "$PATIENCE" head -c 1000000 <&8 >out
        signal job TERM
        wait_until has_taken_signals job
        drain_stalled >>out
        ends job 0
        is err
        head -n "$(wc -l <out)" in | cmp - out
        (($(wc -l <out) < 40000))
        rm stalled
    done
}

@test "what is in the pipes gets past a reader that stalls for longer than a stage's grace" {
    make_stalled
    start job bash -c "$(reporting "mantis-source synthetic --stats | mql 'select *' |
        mantis-stage materialize")" >stalled 2>err
    wait_until watching job 3
    counters_reach job '.out > 1000'
    signal job INT
    sleep 2.5 # The stall itself.
    drain_stalled >out
    ends job 0
    is statuses '0 0 0'
    stats_say ".out == $(wc -l <out)"
}

@test "stages in a row all flush, though their input never ends" {
    start_live bash -c "$(reporting "mantis-stage reduce 'count(*) as n' |
        mantis-stage reduce 'sum(n) as n' | mantis-stage reduce 'sum(n) as n' | mantis-sink")"
    send '{}' '{}'
    wait_until watching job 4
    signal job TERM
    ends job 0
    is statuses '0 0 0 0'
    is out '{"n":2,"window_partial":true}'
}

@test "a second signal ends a pipeline that cannot drain" {
    echo "{\"s\":\"$(repeated x 3000000)\"}" >in
    for name in INT TERM; do
        make_stalled
        start job bash -c "$(reporting "mantis-source file in in in in |
            mql --threads 1 'select *' | mantis-sink")" >stalled 2>err
        timeout "$PATIENCE" head -c 1 <&8
        wait_until signalled_to_death "$name"
        ends job 0
        grep -E " $((128 + $(kill -l "$name")))$" statuses
        rm stalled
    done
}

@test "a program that cannot drain fails at the deadline" {
    echo "{\"s\":\"$(repeated x 3000000)\"}" >in # More than a pipe holds.
    make_stalled
    start job mql 'select *' in >stalled 2>err
    timeout "$PATIENCE" head -c 1 <&8
    signal job TERM
    ends job 1
    has err 'not finished 10 s after the signal'
}
