#!/usr/bin/env bats
# What counts as an event, what is kept of its bytes, and what a bad line costs.

load helpers

BOM=$'\xef\xbb\xbf'

# costs_one_record CAUSE <LINE, which has no newline
costs_one_record() {
    { echo '{"n":1}' && cat && echo && echo '{"n":2}'; } >in
    exits 3 mql --stats 'select *' in
    is out '{"n":1}' '{"n":2}'
    has err 'mql: in: line 2: ' "$1" '1 rejected record in all'
    stats_say '.in == 3 and .out == 2 and .rejected == 1'
    pipeline '0 3 0' 'mantis-source file in | mantis-stage map n | mantis-sink'
    is out '{"n":1}' '{"n":2}'
    has err 'mantis-stage: standard input: line 2: ' "$1"
}

@test "a BOM, CRLF, blank lines and a last line with no newline are all accepted" {
    printf '%s{"n":1}\r\n\r\n \t\n\n{"n":2}' "$BOM" >in
    gives mql 'select *' in -- '{"n":1}' '{"n":2}'
    gives mantis-stage filter 'n > 0' <in -- '{"n":1}' '{"n":2}'
    gives mantis-source file in --strict -- '{"n":1}' '{"n":2}'
    gives mantis-sink --strict <in -- '{"n":1}' '{"n":2}'
}

@test "each file may have a BOM, and the records of two files never fuse" {
    printf '%s{"n":1}' "$BOM" >a
    printf '%s' "$BOM" >only-bom
    touch empty
    gives mql 'select *' a only-bom empty a -- '{"n":1}' '{"n":1}'
    gives mantis-source file a only-bom empty a -- '{"n":1}' '{"n":1}'
}

@test "a line that comes in pieces is one event" {
    start_live mql --stats 'select n'
    wait_until watching job
    printf '{"n"' >&7
    counters_reach job '.bytes_in == 4'
    send ':1}'
    wait_until is out '{"n":1}'
}

@test "a garbled line costs one record" {
    printf '{"n":1,,garbage' | costs_one_record 'not JSON'
}

@test "an unclosed quote costs one record" {
    printf '{"n":"open}' | costs_one_record 'an unclosed quote'
}

@test "a stray byte costs one record, even in a field that the query ignores" {
    printf '{"n":3,"s":"\xff"}' | costs_one_record 'invalid UTF-8'
    printf '{"n":3,"s":"a\0b"}' | costs_one_record 'not JSON'
    printf '{"n":3,"s":"\\ud800"}' | costs_one_record 'not JSON'
}

@test "JSON that is not one object costs one record" {
    printf '["watermark",1]' | costs_one_record 'an array'
    printf '7' | costs_one_record 'must be an object'
    printf '{"n":3}{"n":4}' | costs_one_record 'more text after'
}

@test "a line of 100 MB costs one record, and its tail is not taken for another" {
    { repeated ' ' 100000000 && printf '{"n":3}'; } | costs_one_record --max-event
}

@test "a million opening brackets cost one record" {
    { printf '{"n":' && repeated '[' 1000000; } | costs_one_record --max-depth
    repeated '[' 1000000 | costs_one_record --max-depth
}

@test "an event of exactly --max-event passes, whatever surrounds it" {
    printf '%s{"s":"%s"}\r\n' "$BOM" "$(repeated x $((300 * 1024 - 8)))" >in
    gives mql --max-event 300K 'select count(*) as n' in -- '{"n":1}'
    exits 3 mql --max-event $((300 * 1024 - 1)) 'select count(*) as n' in
}

@test "a long line at the end of a file spoils neither the next file nor its numbering" {
    repeated x 600000 >long
    lines '{"n":1}' bad >next
    exits 3 mql --max-event 1K 'select *' long next
    is out '{"n":1}'
    has err 'long: line 1: longer' 'next: line 2: '
}

@test "line numbers count blank lines, and hold across blocks" {
    { echo && numbered 100000 && echo bad; } >in
    exits 3 mql --threads 3 'select count(*) as n' in
    has err 'in: line 100002: '
}

@test "only the first few bad lines are named, and then the total" {
    seq 1000 >in
    exits 3 mql 'select *' in
    has err 'line 5:' '1000 rejected records in all; --rejects FILE'
    [ "$(wc -l <err)" -eq 6 ]
}

@test "a file in another form is told what it is" {
    numbered 2 | iconv -f UTF-8 -t UTF-16 | exits 3 mql 'select *'
    has err UTF-16
    numbered 2 | tr '\n' '\r' | exits 3 mql 'select *'
    has err 'CR alone'
}

@test "--rejects keeps bad and late records whole, and the status is then 0" {
    { lines 'bad one' "$(repeated x 600000)" '{"no":"time"}' && at 1; } >lost
    { at 100 && cat lost && at 101; } >in
    exits 0 mql --rejects kept --max-event 1K --time t 'select count(*) as n window 10' in
    is out '{"n":2}'
    cmp kept lost
    has err '3 rejected records in all; kept in kept' '1 late record in all'
}

@test "--rejects appends, on a line of its own" {
    printf 'old' >kept
    echo new | exits 0 mantis-sink null --rejects kept
    is kept old new
}

@test "--rejects has a record at once on a live input" {
    start_live mql --rejects kept 'select *'
    send bad
    wait_until is kept bad
}

@test "--rejects may not be an input, or where it cannot be written" {
    echo bad >in
    exits 1 mql --rejects in 'select *' in
    has err 'same file'
    is in bad
    exits 1 mql --rejects absent/kept 'select *' in
    has err 'absent/kept: No such file'
}

@test "--strict writes what came before the first bad record, and fails" {
    lines '{"n":1}' bad '{"n":2}' worse >in
    for command in 'mql select*' 'mantis-stage map n' mantis-source mantis-sink; do
        read -ra words <<<"$command"
        exits 1 "${words[@]}" --strict <in
        is out '{"n":1}'
        has err 'line 2: '
        [ "$(wc -l <err)" -eq 1 ]
    done
}

@test "--strict writes no total that it has cut short, and stops at a late record too" {
    { at 100 && at 1; } | exits 1 mql --strict --time t 'select count(*) window 10'
    is out
    has err 'line 2: late'
}

@test "a filter keeps the line, and a projection each value's own text" {
    line='{ "id" : 9007199254740993, "x": 1.10, "e":1e3, "s":"\u00e9\u0000é" }'
    gives mql 'select * where x > 1' <<<"$line" -- "$line"
    gives mql 'select s, e, x, id' <<<"$line" -- \
        '{"s":"\u00e9\u0000é","e":1e3,"x":1.10,"id":9007199254740993}'
}

@test "of duplicate keys the last wins" {
    gives mql 'select a' <<<'{"a":1,"a":2}' -- '{"a":2}'
}

@test "64-bit integers compare, group and sum exactly" {
    lines '{"n":9007199254740992}' '{"n":9007199254740993}' >in
    gives mql 'select n where n == 9007199254740993' in -- '{"n":9007199254740993}'
    gives mql 'select sum(n) as s' in -- '{"s":18014398509481985}'
    lines '{"n":18446744073709551615}' '{"n":18446744073709551614}' >in
    gives mql 'select n group by n' in -- "$(<in)"
}

@test "computed numbers read back the same in any locale, and are never NaN or infinity" {
    gives env LC_ALL=de_DE.UTF-8 mql 'select a + 0.2 as x, a / 0 as y, big * big as z' \
        <<<'{"a":0.1,"big":1e308}' -- '{"x":0.30000000000000004}'
}

@test "control characters in a file's name do not reach the terminal" {
    echo bad >$'a\e[2Jb'
    exits 3 mql 'select *' a*b
    has err 'a?[2Jb: line 1'
}
