#!/usr/bin/env bats
# mantis-source.

load helpers

@test "file reads its paths in turn, and standard input for - or for none" {
    echo '{"n":1}' >'a é'
    echo '{"n":2}' >b
    gives mantis-source file 'a é' - b <<<'{}' -- '{"n":1}' '{}' '{"n":2}'
    gives mantis-source file --format ndjson <b -- '{"n":2}'
    gives mantis-source <b -- '{"n":2}'
}

@test "file passes bytes unread, but for a BOM and a last newline" {
    { requests 5000 && printf 'bad\r\n\n[1]'; } >body
    { printf '\xef\xbb\xbf' && cat body; } >in
    { cat body && echo && cat body && echo; } >expected
    for text in 'mantis-source file in in | cat' 'cat in | mantis-source file - in' \
        'true | mantis-source file in in' 'true | mantis-source file in in >>out'; do
        pipeline '0 0' "$text"
        cmp expected out
    done
}

@test "file drops a BOM that comes a byte at a time, and keeps half of one" {
    printf '\xef\xbb\xbf{}' | dd bs=1 status=none | gives mantis-source -- '{}'
    printf '\xef\xbb' | gives mantis-source -- $'\xef\xbb'
}

@test "file looks at each line when a flag needs it" {
    lines '{"n":1}' '[1]' '{"n":22}' >in
    exits 3 mantis-source file in --stats
    is out '{"n":1}' '{"n":22}'
    exits 3 mantis-source file in --max-event 7
    is out '{"n":1}'
}

@test "a path that cannot be read fails the run before anything is written" {
    numbered 1 >in
    mkdir folder
    for command in 'mantis-source file' 'mql select*'; do
        read -ra words <<<"$command"
        exits 1 "${words[@]}" in absent
        has err 'absent: No such file'
        is out
        exits 1 "${words[@]}" in folder
        has err 'folder: Is a directory'
    done
}

@test "file waits for the writer of a named pipe" {
    mkfifo named
    start job mantis-source file named <(echo '{"n":2}') >out
    wait_until watching job
    numbered 1 >named
    ends job 0
    is out '{"n":1}' '{"n":2}'
}

@test "a signal ends the wait for a named pipe" {
    mkfifo named
    start job mantis-source file named
    wait_until watching job
    signal job TERM
    ends job 0
}

@test "file goes on from where standard input stands" {
    numbered 10000 >in
    { read -r && exits 0 mantis-source; } <in
    tail -n +2 in | cmp - out
}

@test "synthetic makes requests, stamped with the present time" {
    before=$(now_ms)
    exits 0 mantis-source synthetic --count 1000 --stats
    stats_say '.out == 1000'
    holds "length == 1000 and all(.ts >= $before and .ts <= $(now_ms))" out
    holds 'map(keys_unsorted) | unique == [["ts", "request_id", "method", "path", "status",
        "latency_ms", "bytes", "country", "user_id", "device", "user_agent", "tags",
        "message"]]' out
    gives mantis-source synthetic --count 0 --
}

@test "synthetic repeats itself for one seed, and only then" {
    sum() { mantis-source synthetic --count 300 "$@" | cut -d , -f 2- | cksum; }
    [ "$(sum --seed 7)" = "$(sum --seed 7)" ]
    [ "$(sum --seed 7)" != "$(sum --seed 8)" ]
    [ "$(sum)" != "$(sum)" ]
}

@test "synthetic never runs ahead of --rate" {
    before=$(now_ms)
    exits 0 mantis-source synthetic --rate 100 --count 31
    holds "length == 31 and .[30].ts >= $before + 298" out
}

@test "a slow synthetic writes each event at once, and heeds a signal between two" {
    start job mantis-source synthetic --rate 0.001 >out
    wait_until has_lines out 1
    signal job INT
    ends job 0
    holds 'length == 1' out
    pipeline '0 0' 'mantis-source synthetic --rate 0.001 | head -n 1'
}
