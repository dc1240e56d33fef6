#!/usr/bin/env bats
# mantis-stage exec.

load helpers

setup_file() {
    requests 30000 >"$BATS_FILE_TMPDIR/big" # Several times what the pipes can hold.
}

# A program that leaves a child of its own running, and its process group's number in "group".
write_spawner() {
    lines 'sleep 1000 >/dev/null &' "echo \$\$ >group" "$1" >spawner
}

is_only_waiting() {
    [[ -s group && ! -e /proc/$(<group)/fd/1 ]]
}

@test "events pass through a program, between other operators" {
    numbered 3 | gives mantis-stage filter 'n > 1' exec "jq -c '{m: (.n * 2)}'" map 'm + 1 as m' \
        -- '{"m":5}' '{"m":7}'
}

@test "the command is split as sh would, and nothing is expanded" {
    gives mantis-stage exec "printf '{\"s\":\"%s\"}\n' a\\ b \"c d\" \$HOME * ''" </dev/null -- \
        '{"s":"a b"}' '{"s":"c d"}' "{\"s\":\"\$HOME\"}" '{"s":"*"}' '{"s":""}'
    refuses 'exec runs no shell' mantis-stage exec 'sort | uniq'
    refuses 'a quote is not closed' mantis-stage exec "echo 'a"
    refuses 'exec needs a command' mantis-stage exec ' '
}

@test "cat, which writes as it reads, does not deadlock" {
    exits 0 mantis-stage exec cat --stateless <"$BATS_FILE_TMPDIR/big"
    cmp out "$BATS_FILE_TMPDIR/big"
}

@test "sort, which reads all before it writes, does not deadlock" {
    exits 0 mantis-stage exec sort <"$BATS_FILE_TMPDIR/big"
    sort "$BATS_FILE_TMPDIR/big" | cmp - out
}

@test "head, which stops reading, ends the stage well" {
    gives mantis-stage exec 'head -n 3' reduce 'count(*) as n' <"$BATS_FILE_TMPDIR/big" -- '{"n":3}'
    start_live mantis-stage exec 'head -n 1'
    send '{"n":1}'
    ends job 0
    is out '{"n":1}'
}

@test "a program that never reads does not deadlock" {
    gives mantis-stage exec 'yes {}' mql 'select * limit 2' <"$BATS_FILE_TMPDIR/big" -- '{}' '{}'
}

@test "two programs in a row, with operators between" {
    gives mantis-stage exec cat map status exec cat reduce 'count(*) as n' \
        <"$BATS_FILE_TMPDIR/big" -- '{"n":30000}'
    exits 0 mantis-stage exec cat exec 'head -n 1' <"$BATS_FILE_TMPDIR/big"
    head -n 1 "$BATS_FILE_TMPDIR/big" | cmp - out
}

@test "key-by holds across a program" {
    lines '{"k":1}' '{"k":2}' '{"k":1}' | gives mantis-stage key-by k exec cat \
        reduce 'count(*) as n' -- '{"k":1,"n":2}' '{"k":2,"n":1}'
}

@test "a failure is passed on, after the program's output and its own message" {
    numbered 1 | exits 1 mantis-stage exec "sh -c 'cat; echo oops >&2; exit 4'"
    is out '{"n":1}'
    has err oops 'sh failed with status 4' '--ok-status 4'
    exits 1 mantis-stage exec "sh -c 'kill -KILL \$\$'" </dev/null
    has err 'ended by signal 9'
}

@test "no total passes for complete after a failure" {
    numbered 1 | exits 1 mantis-stage exec "sh -c 'cat; exit 4'" exec cat reduce 'count(*)'
    is out
}

@test "a failure ends the stage while its input is idle" {
    start_live mantis-stage exec false
    ends job 1
}

@test "a program that cannot be run is named" {
    exits 1 mantis-stage exec cat exec ./absent </dev/null
    has err 'cannot run ./absent: No such file'
}

@test "--ok-status allows other statuses" {
    gives mantis-stage exec "sh -c 'exit 4'" --ok-status 3,4 --ok-status 9 </dev/null --
    exits 1 mantis-stage exec "sh -c 'exit 5'" --ok-status 3,4 </dev/null
    refuses 'from 0 to 255' mantis-stage exec cat --ok-status 256
}

@test "grep's 1 is no failure, but its 2 is" {
    numbered 1 | gives mantis-stage exec 'grep nothing' --
    numbered 1 | gives mantis-stage exec "$(command -v grep) nothing" --
    exits 1 mantis-stage exec 'grep nothing absent' </dev/null
}

@test "a bad line from a program costs one record, and is traced to it" {
    numbered 3 | exits 3 mantis-stage exec 'sed 2s/^/x/'
    is out '{"n":1}' '{"n":3}'
    has err 'the output of sed: line 2: '
}

@test "a program that buffers a live stream is named, with the cure" {
    start_live mantis-stage exec 'sed s/n/m/'
    send '{"n":1}'
    wait_until has err 'sed has been given events and is holding its output back' 'sed -u'
    end_input
    ends job 0
    is out '{"m":1}'
}

@test "a program that stops in mid-line is named too" {
    start_live mantis-stage exec "sh -c 'printf \"{}\\n{\"; cat >/dev/null'"
    send '{"n":1}'
    wait_until has err 'sh has been given events'
    is out '{}'
}

@test "a program that answers is not accused, nor one that has had nothing to answer" {
    start_live mantis-stage exec cat reduce 'count(*) as n' exec cat
    send '{"n":1}'
    wait_until has err 'nothing will be written until the input ends'
    end_input
    ends job 0
    is out '{"n":1}'
    lacks err 'holding its output back'
}

@test "Ctrl-C lets a program drain" {
    start_live bash -c "$(reporting 'mantis-source | mantis-stage --stats exec tac')"
    wait_until watching job 2
    send '{"n":1}' '{"n":2}'
    counters_reach job '.in == 2'
    signal job INT
    ends job 0
    is statuses '0 0'
    is out '{"n":2}' '{"n":1}'
}

@test "no process outlives the end of input" {
    write_spawner cat
    numbered 1 | gives mantis-stage exec 'sh spawner' -- '{"n":1}'
    wait_until group_is_gone "$(<group)"
}

@test "no process outlives the reader of the output" {
    write_spawner 'echo {}; wait'
    pipeline '0 0' "mantis-stage exec 'sh spawner' </dev/null | head -n 1"
    wait_until group_is_gone "$(<group)"
}

@test "a program that lingers after closing its output is ended when the reader leaves" {
    write_spawner 'echo {}; exec >&-; wait'
    make_stalled
    start job mantis-stage exec 'sh spawner' </dev/null >stalled
    wait_until is_only_waiting
    exec 8>&-
    ends job 0
    wait_until group_is_gone "$(<group)"
}

@test "no process outlives a stage that is killed" {
    write_spawner 'echo {}; wait'
    for name in HUP KILL; do
        start_live mantis-stage exec 'sh spawner'
        wait_until is out '{}'
        signal job "$name"
        ends job $((128 + $(kill -l "$name")))
        wait_until group_is_gone "$(<group)"
    done
}
