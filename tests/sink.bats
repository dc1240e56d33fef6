#!/usr/bin/env bats
# mantis-sink.

load helpers

@test "stdout is the default, and passes bytes unread" {
    { requests 5000 && printf 'bad\r\n\nunended'; } >in
    for text in 'cat in | mantis-sink' 'mantis-sink stdout <in | cat' 'true | mantis-sink <in' \
        'cat in | mantis-sink >>out'; do
        pipeline '0 0' "$text"
        cmp in out
    done
}

@test "stdout looks at each line when a flag needs it" {
    lines '{"n":1}' bad | exits 3 mantis-sink stdout --stats
    is out '{"n":1}'
}

@test "null checks and counts, and writes nothing" {
    numbered 3 | gives mantis-sink null --
    lines '{}' bad '{}' | exits 3 mantis-sink null --stats
    is out
    stats_say '.in == 3 and .out == 2 and .rejected == 1'
}

@test "file makes its file, appends to it, and empties it under --truncate" {
    numbered 1 | gives mantis-sink file made --
    numbered 2 | gives mantis-sink file made --format ndjson --
    is made '{"n":1}' '{"n":1}' '{"n":2}'
    numbered 1 | gives mantis-sink file made --truncate --
    is made '{"n":1}'
}

@test "file never fuses an event with an unended line" {
    printf '{"n":0}' >made
    printf '{"n":1}' | gives mantis-sink file made --
    is made '{"n":0}' '{"n":1}'
}

@test "file holds events only" {
    lines '{"n":1}' bad | exits 3 mantis-sink file made
    is made '{"n":1}'
}

@test "file has each event of a live input at once" {
    start_live mantis-sink file made
    send '{"n":1}'
    wait_until is made '{"n":1}'
}

@test "file fails where it cannot write" {
    exits 1 mantis-sink file absent/made </dev/null
    has err 'absent/made: No such file'
    exits 1 mantis-sink file . </dev/null
    has err 'Is a directory'
}

@test "file spares its own input, even under --truncate" {
    numbered 1 >in
    pipeline 1 'mantis-sink file in --truncate <in'
    has err 'same file'
    is in '{"n":1}'
}

@test "file empties nothing if its input cannot be read" {
    numbered 1 >made
    exits 1 mantis-sink file made --truncate <.
    is made '{"n":1}'
}

@test "file fails if the reader of a named pipe leaves early" {
    mkfifo named
    start reader head -n 1 named >/dev/null
    requests 10000 | exits 1 mantis-sink file named
    has err 'cannot write to named'
}

@test "file takes - and /dev/stdout for standard output, whose reader may leave" {
    for path in - /dev/stdout; do
        numbered 1 | gives mantis-sink file "$path" -- '{"n":1}'
        pipeline '0 0 0' "mantis-source synthetic | mantis-sink file $path | head -n 1"
        is err
    done
}
