#!/usr/bin/env bats
# The exec source and sink.
# shellcheck disable=SC2016 # Commands are quoted for another shell, or for none.

load helpers

# A command that leaves its number in "pid", starts a process of its own, and then does more.
family() {
    echo "sh -c 'sleep 600 >/dev/null & echo \$\$ >pid; $1'"
}

family_is_gone() {
    wait_until group_is_gone "$(<pid)"
}

@test "the source reads a program's output in any format, and uses no shell" {
    gives mantis-source exec "printf '{\"a\":1}\r\n{\"a\":\"\$HOME *\"}'" -- '{"a":1}' '{"a":"$HOME *"}'
    gives mantis-source exec "printf 'a,b\n1,x\n'" --format csv -- '{"a":1,"b":"x"}'
    numbered 3 | gives mantis-source exec cat --
    refuses 'runs no shell' mantis-source exec 'cat | cat'
}

@test "the source passes on what a failing program wrote, and counts what it left unfinished" {
    printf '{"n":1}\n{"n":2}' >whole
    exits 1 mantis-source exec "sh -c 'cat whole; exit 4'"
    has err 'failed with status 4'
    is out '{"n":1}' '{"n":2}'
    gives mantis-source exec "sh -c 'cat whole; exit 4'" --ok-status 4 -- '{"n":1}' '{"n":2}'
    exits 1 mantis-source exec "sh -c 'head -c -1 whole; kill -KILL \$\$'" --stats
    has err 'signal 9' 'before this record was whole'
    stats_say '.in == 2 and .out == 1 and .rejected == 1'
}

@test "a program that is not there is a failure" {
    for program in mantis-source mantis-sink; do
        exits 1 "$program" exec ./absent </dev/null
        has err 'cannot run ./absent: No such file'
    done
}

@test "the source passes a signal on, and keeps the program's last words" {
    echo '{"last":true}' >last
    start job mantis-source exec "$(family 'trap "cat last; exit" TERM; echo {}; wait')" >out 2>err
    wait_until has_lines out 1
    signal job INT
    ends job 0
    is out '{}' '{"last":true}'
    family_is_gone
}

@test "the source kills a program that ignores the signal" {
    start job mantis-source exec "$(family 'trap "" TERM; echo {}; sleep 600')" >out 2>err
    wait_until has_lines out 1
    signal job TERM
    ends job 0
    family_is_gone
}

@test "the source leaves nothing behind when the program ends, the reader goes, or it is killed" {
    gives mantis-source exec "$(family 'echo {}')" -- '{}'
    family_is_gone
    command=$(family 'echo {}; wait')
    export command
    pipeline '0 0' 'mantis-source exec "$command" | head -n 1'
    family_is_gone
    start job mantis-source exec "$command" >live 2>err
    wait_until has_lines live 1
    signal job KILL
    ends job 137
    family_is_gone
}

@test "the sink feeds a program events only, in any format, and at once" {
    lines '{"a":1}' oops '{"a":2}' | exits 3 mantis-sink exec cat --stats
    is out '{"a":1}' '{"a":2}'
    stats_say '.out == 2 and .rejected == 1'
    numbered 2 | gives mantis-sink exec cat --format csv -- n 1 2
    start_live mantis-sink exec cat
    send '{"n":1}'
    wait_until is out '{"n":1}'
}

@test "the sink ends with a program that fails, even while idle" {
    start_live mantis-sink exec "sh -c 'exit 4'"
    ends job 1
    has err 'failed with status 4'
    numbered 1 | gives mantis-sink exec 'grep absent' --
}

@test "what a failing program would not take is counted and kept, and other sinks have it" {
    numbered 500000 >in
    exits 1 mantis-sink --stats --rejects kept exec false --and file all.ndjson <in
    has err 'failed with status 1' 'events were not delivered, but kept in kept'
    stats_say ".in == $(wc -l <all.ndjson) and .dropped == $(wc -l <kept) and
        .out + .dropped == 2 * .in"
    tail -n "$(wc -l <kept)" all.ndjson | cmp - kept
}

@test "after Ctrl-C the sink's program still gets everything, and its end of input" {
    start_live bash -c "$(reporting "mantis-source | mantis-sink exec \"sh -c 'tee seen | wc -l'\"")"
    numbered 3 >&7
    wait_until has_lines seen 3
    signal job INT
    ends job 0
    is statuses '0 0'
    is out 3
}

@test "the sink ends quietly when the reader of its program goes" {
    pipeline '141 0 0' 'yes {} | mantis-sink exec cat | head -n 1'
    is err
}

@test "the sink leaves nothing behind when it ends or is killed" {
    numbered 1 | gives mantis-sink exec "$(family cat)" -- '{"n":1}'
    family_is_gone
    start_live mantis-sink exec "$(family 'echo {}; wait')"
    wait_until is out '{}'
    signal job KILL
    ends job 137
    family_is_gone
}

@test "a program that stops reading fails the sink, even on an endless input" {
    exits 1 bash -c 'yes {} | mantis-sink exec "head -n 1"'
    is out '{}'
    has err 'head stopped reading before the end' 'events were not delivered'
}

@test "exactly what a program leaves unread is counted and kept, in the pipe or not" {
    for count in 3 500000; do
        numbered "$count" >in
        rm -f kept
        exits 1 mantis-sink exec 'dd bs=20 count=1 status=none' --stats --rejects kept <in
        stats_say ".out == 2 and .dropped == $(wc -l <kept) and .in == .out + .dropped"
        tail -n +3 in | head -n "$(wc -l <kept)" | cmp - kept
    done
    numbered 3 >in
    exits 1 mantis-sink exec 'dd bs=4 count=1 status=none' --format csv --stats <in
    stats_say '.out == 1 and .dropped == 2'
}

@test "a program that ends well fails the sink only if another event comes" {
    for status in 0 1; do
        start_live mantis-sink exec "sh -c 'echo \$\$ >pid; exec head -n 1'"
        send '{"n":1}'
        wait_until is out '{"n":1}'
        family_is_gone
        if ((status == 0)); then end_input; else send '{"n":2}'; fi
        ends job "$status"
    done
    has err '1 event was not delivered'
}

@test "with --and, every event is accounted for when one program stops reading" {
    numbered 500000 >in
    exits 1 mantis-sink --stats exec 'head -n 1' --and file all.ndjson <in
    is out '{"n":1}'
    stats_say ".in == $(wc -l <all.ndjson) and .dropped > 0 and .out + .dropped == 2 * .in"
}

@test "with --may-stop, a program may have had enough, and the others go on" {
    numbered 500000 >in
    gives mantis-sink exec 'head -n 1' --may-stop --and file all.ndjson -- '{"n":1}' <in
    cmp in all.ndjson
    start_live mantis-sink exec true --may-stop
    ends job 0
    exits 1 mantis-sink exec false --may-stop <in
}
