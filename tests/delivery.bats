#!/usr/bin/env bats
# Output: when it is written, what happens when it cannot be, and what is said about it.

load helpers

@test "one event written into an idle pipeline comes out at once" {
    start_live bash -c "mantis-source | mantis-stage filter 'n > 0' exec cat | mql 'select n' |
        mantis-sink --strict | mantis-sink"
    send '{"n":1}'
    wait_until is out '{"n":1}'
    send '{"n":2}'
    wait_until is out '{"n":1}' '{"n":2}'
    end_input
    ends job 0
}

@test "a rare match comes out while the input is never idle" {
    start job bash -c "{ echo '{\"n\":1}'; yes '{\"n\":0}'; } | mql 'select * where n == 1'" >out
    wait_until is out '{"n":1}'
}

@test "a full disk gives status 1, and says so" {
    numbered 10 >small
    requests 2000 >large
    for command in 'mql select*' 'mantis-stage exec cat' mantis-source mantis-sink \
        'mantis-sink --strict' 'mantis-source synthetic' 'mql --help' 'mql --explain select*'; do
        for input in small large; do
            pipeline 1 "set -f; $command <$input >/dev/full"
            has err 'standard output: No space left on device'
        done
    done
    exits 1 mantis-sink file /dev/full <small
    has err 'cannot write to /dev/full'
    echo bad | exits 1 mql --rejects /dev/full 'select *'
    has err 'cannot write to /dev/full'
}

@test "a disk that fills part of the way gives status 1" {
    requests 2000 >in
    pipeline 1 'ulimit -f 100; mantis-sink file made <in'
    has err 'File too large'
    pipeline '0 1' 'ulimit -f 100; mantis-source file in | mantis-sink >made'
    has err 'File too large'
}

@test "a closed standard stream is a failure, never silence" {
    numbered 1 >in
    pipeline 1 "mql 'select *' in >&-"
    has err 'cannot write to standard output'
    pipeline 1 'mantis-sink <&-'
    has err 'cannot read standard input'
    pipeline 0 "echo bad >in; mql --rejects kept 'select *' in 2>&-"
    is kept bad
}

@test "an output that is also the input is refused" {
    numbered 1 >in
    pipeline 1 "mql 'select *' in >>in"
    has err 'same file'
    pipeline 1 'mantis-source file in >>in'
    pipeline 1 'mantis-stage map n <in >>in'
    is in '{"n":1}'
}

@test "head ends an endless pipeline in silence" {
    pipeline '0 0 0 0 0 0' "mantis-source synthetic | mantis-source | mql 'select *' |
        mantis-stage exec cat map status | mantis-sink | head -n 2"
    is err
    holds 'length == 2' out
}

@test "head ends an idle pipeline in silence" {
    start_live bash -c "$(reporting "mantis-source | mql 'select *' | mantis-stage exec cat |
        mantis-sink | head -n 1")"
    send '{"n":1}'
    ends job 0
    is statuses '0 0 0 0 0'
    is out '{"n":1}'
    is err
}

@test "a limit ends an idle pipeline, and an endless one" {
    start_live bash -c "mantis-source | mql 'select * limit 1' | mantis-sink"
    send '{"n":1}'
    ends job 0
    is out '{"n":1}'
    pipeline '0 0' "mantis-source synthetic | mql 'select status limit 3'"
    holds 'length == 3' out
    is err
}

@test "a reader that takes a little at a time gets every byte" {
    requests 3000 >in
    pipeline '0 0 0 0' "mantis-source file in | mql 'select *' | mantis-sink | dd bs=97 status=none"
    cmp in out
}

@test "descriptors that someone has made non-blocking lose nothing" {
    requests 10000 >in
    for command in "mql 'select *'" mantis-source mantis-sink; do
        pipeline '0 0 0' "cat in |
            { dd iflag=nonblock oflag=nonblock count=0 status=none && $command; } |
            dd bs=512 status=none"
        cmp in out
    done
}

@test "--stats prints one line of JSON at exit, on standard error" {
    { at 100 && echo && echo bad && at 1 && at 101; } >in
    exits 3 mql --stats --time t 'select count(*) as n window 10' in
    is out '{"n":2}'
    stats_say '[.in, .out, .rejected, .late, .dropped, .program] == [4, 1, 1, 1, 0, "mql"]'
    numbered 5 >in
    for command in mantis-source 'mantis-stage exec cat' mantis-sink 'mantis-sink null'; do
        read -ra words <<<"$command"
        exits 0 "${words[@]}" --stats <in
        holds 'map([.in, .out, .bytes_in, .bytes_out]) == [[5, 5, 40, 40]]' err
    done
}

@test "SIGUSR1 prints the counters so far, and the run goes on" {
    start_live mql --stats 'select * where n > 1'
    wait_until watching job
    send '{"n":1}' '{"n":2}'
    counters_reach job '.in == 2 and .out == 1'
    send '{"n":3}'
    end_input
    ends job 0
    stats_say '.in == 3 and .out == 2'
}

@test "SIGUSR1 does no harm without --stats" {
    start_live mantis-sink
    wait_until watching job
    signal job USR1
    end_input
    ends job 0
    is err
}

@test "long finite work shows progress on a terminal, and erases it" {
    requests 20000 >in
    make_stalled
    start plain mql 'select *' in >stalled 2>err
    TERM=xterm start job script -qefc "mql 'select *' in >stalled" /dev/null </dev/null >screen
    wait_until grep -E 'mql: [0-9]+% of [0-9]+ MB' screen
    drain_stalled >/dev/null
    ends job 0
    [[ $(<screen) == *$'\r\e[K' ]]
    ends plain 0
    is err
}
