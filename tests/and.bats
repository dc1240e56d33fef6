#!/usr/bin/env bats
# Several sources or sinks in one program: --and, --stream and --where.

load helpers

@test "--and merges sources in whole lines, each in its own order" {
    requests 5000 >a
    numbered 50000 >b
    exits 0 mantis-source file a --and file - --and synthetic --count 100 --seed 2 --stats <b
    stats_say '.in == 55100 and .out == 55100'
    grep '^{"n"' out | cmp - b
    grep -Fxf a out | cmp - a
    holds 'length == 55100' out
}

@test "--stream tags each event, in place of any tag that it had" {
    printf '\xef\xbb\xbf{"n":1e3}\r\n { } \n{"mantisStream":"old","n":{"mantisStream":1}}\n' >in
    printf '{"mantis\\u0053tream":"old"}' >>in
    gives mantis-source file in --stream 'a"b' -- '{"n":1e3,"mantisStream":"a\"b"}' \
        '{ "mantisStream":"a\"b"}' '{"n":{"mantisStream":1},"mantisStream":"a\"b"}' \
        '{"mantisStream":"a\"b"}'
}

@test "each source has its own tag, or none, for from to select on" {
    numbered 1 >in
    mantis-source file in --stream a --and --stream b file in --and file in | sort >all
    is all '{"n":1,"mantisStream":"a"}' '{"n":1,"mantisStream":"b"}' '{"n":1}'
    grep -F mantisStream all >tagged
    gives mql 'select mantisStream from b' tagged -- '{"mantisStream":"b"}'
}

@test "a bad line of one source costs only itself, and is named with its file" {
    numbered 2 >a
    lines '{"n":3}' '[1]' >b
    exits 3 mantis-source file a --and file b --stream b
    has err 'b: line 2: '
    holds 'map(.n) | sort == [1, 2, 3]' out
}

@test "a source that fails ends the others, and a missing file does before any output" {
    exits 1 mantis-source synthetic --and file absent
    has err 'absent: No such file'
    is out
    exits 1 mantis-source synthetic --rate 10 --and publish --listen unix:absent/source \
        --subscriptions unix:sink
    has err absent/source
}

@test "a quiet source holds up no other, and a signal ends them all" {
    numbered 2 >in
    start_live mantis-source file - --and file in --and synthetic --rate 10
    wait_until has out '{"n":2}'
    send '{"n":3}'
    wait_until has out '{"n":3}'
    signal job INT
    ends job 0
    is err
}

@test "a closed reader ends every source quietly" {
    mkfifo quiet
    exec 7<>quiet
    pipeline '0 0' 'mantis-source synthetic --and file quiet --and synthetic --stream b | head -n 1'
    is err
}

@test "each sink gets what its --where holds for, as it was written" {
    lines '{"n": 1}' '{"n":2,"mantisStream":"other"}' '{"n":3e0}' '{}' >in
    gives mantis-sink stdout --where 'n >= 2' --and file all --and file one --where 'n == 1' \
        --and file none --where false --and null <in -- '{"n":2,"mantisStream":"other"}' '{"n":3e0}'
    cmp in all
    is one '{"n": 1}'
    is none
    gives mantis-sink --where 'n == 3' <in -- '{"n":3e0}'
}

@test "sinks that share standard output or a file write whole lines" {
    requests 5000 >in
    exits 0 mantis-sink stdout --and file - --and file both --and file both <in
    sort in in >twice
    sort out | cmp - twice
    sort both | cmp - twice
}

@test "a bad line is counted and kept once, however many sinks there are" {
    lines '{"n":1}' '{"n":' "{\"s\":\"$(repeated x 2000)\"}" '{"n":2}' >in
    exits 3 mantis-sink stdout --and file a --stats --max-event 1K <in
    has err 'standard input: line 2: ' 'standard input: line 3: '
    stats_say '.in == 4 and .rejected == 2'
    is a '{"n":1}' '{"n":2}'
    exits 0 mantis-sink null --and null --rejects kept --max-event 1K <in
    sed -n 2,3p in | cmp - kept
}

@test "--strict delivers what came before the bad line, to every sink" {
    for bad in '{"n":' "{\"s\":\"$(repeated x 2M)\"}"; do
        lines '{"n":1}' "$bad" '{"n":2}' >in
        exits 1 mantis-sink stdout --and file a --truncate --and sse --listen unix:sink \
            --wait-for 1 --strict --max-event 1K <in
        has err 'line 2: '
        is out '{"n":1}'
        is a '{"n":1}'
    done
}

@test "a sink that fails ends the others, though the input is endless" {
    pipeline '0 1' 'mantis-source synthetic | mantis-sink null --and file /dev/full'
    has err 'cannot write to /dev/full'
    pipeline '0 1' 'mantis-source synthetic | mantis-sink null --and file absent/a'
    has err 'absent/a: No such file'
    numbered 1 >in
    exits 1 bash -c 'mantis-sink null --and file in --truncate <in'
    is in '{"n":1}'
}

@test "a closed reader ends every sink quietly" {
    : >a
    pipeline '0 0 0' 'mantis-source synthetic | mantis-sink stdout --and file a | head -n 1'
    is err
    exits 0 mantis-sink null <a
}

@test "sinks deliver as events come, and a signal loses none of them" {
    start_live mantis-sink stdout --and file a --where 'n > 1'
    send '{"n":1}' '{"n":2}'
    wait_until has a '{"n":2}'
    wait_until has out '{"n":2}'
    signal job TERM
    wait_until has_taken_signals job
    send '{"n":3}'
    end_input
    ends job 0
    is a '{"n":2}' '{"n":3}'
    is out '{"n":1}' '{"n":2}' '{"n":3}'
}

@test "wrong usage is refused before anything is made" {
    refuses '--and goes between' mantis-sink file made --and
    refuses '--and goes between' mantis-source --and synthetic
    refuses '--and goes between' mantis-sink null --and --and null
    refuses '--where:1:5: ' mantis-sink file made --and null --where 'n =='
    refuses 'file needs an argument' mantis-sink file made --and file
    refuses 'only one source can read standard input' mantis-source file --and file -
    refuses '--stream takes a name' mantis-source --stream ''
    refuses 'unknown option --where' mantis-source --where true
    refuses 'unknown option --truncate' mantis-sink file made --and null --truncate
    [ ! -e made ]
}

@test "after --, --and is a path" {
    numbered 1 >--and
    exits 0 mantis-source file -- --and
    is out '{"n":1}'
}
