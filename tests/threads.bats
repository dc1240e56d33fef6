#!/usr/bin/env bats
# Neither the number of threads nor the build of the scanner changes a byte.

load helpers

setup_file() {
    requests 20000 | awk '{ sub(/"ts":[0-9]+/, "\"ts\":" 1700000000 + int(NR / 50)) }
        NR % 997 == 0 { $0 = substr($0, 1, NR % 300) "?" }
        NR % 1999 == 0 { sub(/"ts":17/, "\"ts\":16") }
        NR % 13 == 0 { sub(/"message":"/, "&é\\\"€") }
        NR % 7 == 0 { $0 = $0 "\r" }
        { print }' >"$BATS_FILE_TMPDIR/in"
}

# always_the_same COMMAND...: its events, messages, counters and rejects.
always_the_same() {
    local variant
    for variant in 1:on 2:on 7:on 1:off 3:off; do
        mkdir "$variant"
        cd "$variant" || return
        MANTIS_SIMD=${variant#*:} exits 0 "$@" --threads "${variant%:*}" --stats --rejects kept \
            <"$BATS_FILE_TMPDIR/in"
        cd ..
        diff -r 1:on "$variant"
    done
    [ -s 1:on/out ] && [ -s 1:on/kept ]
}

@test "a filter" {
    always_the_same mql 'select * where status >= 400 or message ==~ /.*€.*/'
}

@test "a projection" {
    always_the_same mql "select path, latency_ms / 1000 as s, message, e['device']['os']"
}

@test "windows on event time" {
    always_the_same mql --time ts \
        'select path, count(*), sum(latency_ms), p99(bytes) window 10 group by path'
}

@test "operators that depend on order" {
    always_the_same mantis-stage flat-map 'tags as tag' key-by tag fold 'n + bytes as n' \
        map 'tag, n'
}

@test "a source that checks its lines" {
    always_the_same mantis-source
}

@test "a limit and --strict stop at the same line" {
    for threads in 1 4; do
        exits 0 mql --threads "$threads" --rejects "kept$threads" 'select * limit 9000' \
            "$BATS_FILE_TMPDIR/in"
        mv out "limited$threads"
        exits 1 mql --threads "$threads" --strict 'select *' "$BATS_FILE_TMPDIR/in"
        [ "$(wc -l <out)" -eq 996 ]
    done
    cmp limited1 limited4
    cmp kept1 kept4
}

@test "a pipe gives what a file gives" {
    exits 3 mql --threads 1 'select *' "$BATS_FILE_TMPDIR/in"
    mv out expected
    dd bs=40001 status=none <"$BATS_FILE_TMPDIR/in" | exits 3 mql --threads 4 'select *'
    cmp expected out
}
