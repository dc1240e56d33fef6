#!/usr/bin/env bats
# mantis-source file --follow.
# shellcheck disable=SC2154 # helpers.bash sets "started".

load helpers

follow() {
    start job mantis-source file --follow "$@" >out 2>err
    wait_until watching job
}

# stops_with STATUS [EVENT...]: once those have come.
stops_with() {
    wait_until is out "${@:2}"
    signal job TERM
    ends job "$1"
    is out "${@:2}"
}

# The job sees only what the commands have left, and none of their steps.
unseen() {
    signal job STOP
    wait_until grep -E '^State:\s+T' "/proc/${started[job]}/status"
    bash -c "$1"
    signal job CONT
}

holds_open() {
    [[ -n $(find "/proc/${started[job]}/fd" -lname "*/$1") ]]
}

has_let_go() {
    ! holds_open "$1"
}

@test "it starts at the beginning, and holds a line until its newline comes" {
    printf '{"n":1}\n{"n":' >in
    follow in
    wait_until has_lines out 1
    printf '2}\n{"n"' >>in
    stops_with 0 '{"n":1}' '{"n":2}'
    is err
}

@test "it waits for a file that is not there yet" {
    follow in.csv
    wait_until has err 'in.csv is not there yet'
    lines a,b 1,2 >in.csv
    stops_with 0 '{"a":1,"b":2}'
}

@test "rows behind a stray quote are told of, and outlast a truncation or a stop" {
    lines a,b '1,"x' 2,y >in.csv
    follow in.csv
    wait_until has err 'line 2 leaves a quote open'
    unseen "printf '%s\n' a,b 3,z '4,\"x' 5,y >in.csv"
    wait_until has err 'line 3 leaves a quote open'
    signal job TERM
    ends job 3
    is out '{"a":2,"b":"y"}' '{"a":3,"b":"z"}' '{"a":5,"b":"y"}'
    has err 'line 2: a quote is not closed' 'line 3: a quote is not closed'
}

@test "a file that is refused holds up no other, and is read once it is put right" {
    lines Title a,b 1,2 >1.csv
    follow '*.csv'
    wait_until has err 'give --skip 1'
    lines a,b 3,4 >2.csv
    wait_until has_lines out 1
    unseen "printf '%s\n' a,b 1,2 >1.csv"
    stops_with 1 '{"a":3,"b":4}' '{"a":1,"b":2}'
    has err '1 of the files could not be read'
}

@test "after a rename it reads the old file as well as the new" {
    numbered 1 >in
    follow in --linger 1m
    wait_until has_lines out 1
    mv in in.1
    echo '{"n":2}' >in
    wait_until has_lines out 2
    echo '{"n":3}' >>in.1
    stops_with 0 '{"n":1}' '{"n":2}' '{"n":3}'
}

@test "a file that is renamed while it waits for its turn is still read" {
    numbered 300000 >a
    echo '{"last":1}' >b
    make_stalled
    start job mantis-source file a b --follow >stalled
    wait_until holds_open a
    mv b b.1
    start reader grep -m 1 last <stalled >out
    ends reader 0
}

@test "a file that is removed is read to its very end, and let go" {
    printf 'n\n1\n2' >in.csv
    follow in.csv --linger 10ms
    wait_until has_lines out 1
    rm in.csv
    wait_until has_let_go 'in.csv*'
    lines m 3 >in.csv
    stops_with 0 '{"n":1}' '{"n":2}' '{"m":3}'
}

@test "a pattern picks up new files, but not a renamed one again, nor what the source writes" {
    numbered 1 >a.log
    follow '*' --state state --rejects kept
    wait_until has_lines out 1
    mv a.log a.log.1
    echo '{"n":2}' >a.log
    wait_until has_lines out 2
    lines n 3 | gzip >.new
    mv .new b.csv.gz
    stops_with 0 '{"n":1}' '{"n":2}' '{"n":3}'
    is err
}

@test "truncation is noticed, even if the file has grown back" {
    numbered 1 >in
    follow in
    wait_until has_lines out 1
    unseen "echo '{\"n\":2}' >in"
    wait_until has_lines out 2
    unseen "printf '{\"n\":3}\n{\"n\":4}\n' >in"
    stops_with 0 '{"n":1}' '{"n":2}' '{"n":3}' '{"n":4}'
    has err 'in has been truncated'
}

@test "a rewrite is noticed, even if it keeps the size and the mtime" {
    numbered 1 >in
    follow in
    wait_until has_lines out 1
    unseen "touch -r in then; echo '{\"n\":2}' >in; touch -r then in"
    stops_with 0 '{"n":1}' '{"n":2}'
}

@test "half a line that truncation cuts off is rejected, and joins nothing" {
    printf '{"n":1}\n{"n":' >in
    follow in --rejects kept
    wait_until has_lines out 1
    echo '{"n":2}' >in
    stops_with 0 '{"n":1}' '{"n":2}'
    is kept '{"n":'
}

@test "the NULs that a writer leaves after a truncation are passed over" {
    numbered 1 >in
    follow in
    wait_until has_lines out 1
    unseen "truncate -s 0 in; truncate -s 64M in; echo '{\"n\":2}' >>in"
    stops_with 0 '{"n":1}' '{"n":2}'
}

@test "a CSV row that was cut within quotes does not hold up the rows after it" {
    lines a,b '"1","cut' '"2","x"' >in.csv
    follow in.csv
    stops_with 3 '{"a":2,"b":"x"}'
}

@test "the rejects of two files do not run together" {
    echo '{"a":"cut' >a.json
    lines '{"b":"cut' '{}' >b.json
    follow a.json b.json --rejects kept
    stops_with 0 '{}'
    is kept '{"a":"cut' '{"b":"cut'
}

@test "it ends when its reader does, and with a pipe that it is given" {
    numbered 1 >in
    pipeline '0 0' 'mantis-source file in --follow | head -n 1'
    pipeline '0 0' 'cat in | mantis-source file --follow'
    is out '{"n":1}'
    refuses 'needs regular files' mantis-source file in - --follow
}

@test "after kill -9 it goes on from the last line that it saved, through a rotation" {
    printf '{"n":1}\n{"n":' >in
    follow in --state state
    wait_until has state '"line":1'
    signal job KILL
    ends job 137
    echo '2}' >>in
    mv in in.1
    echo '{"n":3}' >in
    follow in --state state
    stops_with 0 '{"n":2}' '{"n":3}'
    gives mantis-source file in --state state --
}
