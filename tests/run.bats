#!/usr/bin/env bats
# mantis run: its account, and how a job ends.
# shellcheck disable=SC2154 # "started" is the helpers'.

load helpers
load network

COUNTING="mantis-stage --workers 2 key-by k window 10s --time t reduce 'count(*) as n'"

# account_is JQ_FILTER VALUE: of the stages' lines in err.
account_is() {
    grep '^{"stage"' err >account
    holds "map($1) == $2" account
}

# Sets "members" to the processes that the job has started, once there are so many.
find_members() {
    wait_until has_members "$1"
}

has_members() {
    mapfile -t members < <(processes "parent == ${started[job]}")
    ((${#members[@]} == $1)) && ! of_members comm cat | grep -qx mantis
}

# of_members FILE COMMAND...: runs it on that file of each, under /proc.
of_members() {
    printf "/proc/%s/$1\n" "${members[@]}" | xargs "${@:2}"
}

are_gone() {
    local pid
    for pid; do
        [[ -z $(processes "pid == $pid") ]] || return
    done
}

# Leaves a job of four workers, in which one window has closed and the next is open.
start_counting() {
    lines "$COUNTING" >job
    start_live mantis run job
    send "$(at 1 '"k":1')" "$(at 16 '"k":1')"
    wait_until has_lines out 1
    find_members 11
}

@test "the account has each stage's events, and what was rejected or late" {
    lines "$COUNTING" >job
    lines "$(at 1 '"k":1')" oops '["end"]' "$(at 2 '"k":2')" "$(at 30 '"k":1')" "$(at 3 '"k":1')" >in
    exits 3 mantis run job <in
    sh job <in 2>/dev/null | sort | cmp - <(sort out)
    account_is '[.workers, .in, .out, .rejected, .late, .dropped]' \
        '[[1, 6, 3, 2, 1, 0], [2, 3, 3, 0, 0, 0], [1, 3, 3, 0, 0, 0]]'
    has err 'stage 1: mantis-source: '
}

@test "what is dropped is in the account, under its worker's name" {
    lines "mantis-stage --workers 2 --max-keys 1 key-by n fold 'x + 1 as x'" >job
    exits 3 mantis run job < <(numbered 50)
    account_is '[.out, .dropped]' '[[50, 0], [2, 48], [2, 0]]'
    has err 'stage 2, worker 0: mantis-stage: ' 'stage 2, worker 1: mantis-stage: '
}

@test "a split source gives each event once, and a broadcast gives it to each worker" {
    numbered 10 >a
    numbered 20 >b
    lines "mantis-source --workers 3 file a b |
        mantis-stage --workers 2 --broadcast reduce 'count(*) as n'" >job
    gives mantis run --quiet job -- '{"n":30}' '{"n":30}'
    lines "mantis-source --workers 3 synthetic --count 100 | mql 'select count(distinct request_id) as n'" >job
    gives mantis run --quiet job -- '{"n":100}'
}

@test "other programs may begin and end a job, and pass text between them" {
    lines "seq 3 | sed 's/.*/{\"n\":&}/' | mantis-stage --workers 2 map 'n * 2 as n' |
        mql 'select sum(n) as n' | jq .n | tr 1 9" >job
    gives mantis run --quiet job -- 92
    lines 'mantis-source | grep absent | mantis-sink' >job
    gives mantis run --quiet job -- < <(numbered 2)
}

@test "the links speak TLS when given a certificate" {
    make_certificate
    lines "$COUNTING" >job
    at 1 '"k":1' | gives mantis run --quiet job --tls-cert cert.pem --tls-key key.pem \
        -- "{\"k\":1,$(bounds 0 10),\"n\":1}"
    exits 1 mantis run job --tls-cert absent.pem </dev/null
    has err absent.pem
}

@test "a live window closes though some workers get nothing" {
    lines "mantis-stage --workers 3 map 'k, t' | ${COUNTING/10s/100ms} --late 0" >job
    start_live mantis run job
    send "{\"k\":1,\"t\":$(now_ms)}"
    wait_until has out '"n":1}'
    end_input
    ends job 0
}

@test "a worker is one process group, and its command lines hold no token" {
    start_counting
    (($(of_members stat cut -d ' ' -f 5 | sort -u | wc -l) == 4))
    token=$(tr '\0' '\n' <"/proc/${members[0]}/environ" | sed -n 's/^MANTIS_LINK_TOKEN=//p')
    ((${#token} >= 32))
    of_members cmdline cat >commands
    lacks commands "$token"
}

@test "whichever process dies, the run names it, fails, and writes no open window" {
    for victim in {0..10}; do
        start_counting
        kill "-$((victim % 2 ? 9 : 15))" "${members[victim]}"
        ends job 1
        has err "(process ${members[victim]})" 'the job is stopped'
        is out "{\"k\":1,$(bounds 0 10),\"n\":1}"
        are_gone "${members[@]}"
    done
}

@test "a program of the user's that fails or is missing stops the run, and no window is written" {
    lines "sh -c 'cat; echo broken >&2; exit 7' | $COUNTING" >job
    exits 1 mantis run job < <(at 1 '"k":1')
    has err 'stage 1: broken' 'status 7'
    is out
    lines "mantis-source | no-such-program | $COUNTING" >job
    refuses 'job:1:17: there is no program "no-such-program"' mantis run job </dev/null
}

@test "nothing outlives a parent that is killed, not even a user's program or its children" {
    lines "mantis-stage --workers 2 exec --stateless \"sh -c 'sleep 600 & echo \\\$\\\$ \\\$! >>pids; wait'\"" >job
    start_live mantis run job
    wait_until has_lines pids 2
    find_members 10
    kill -KILL "${started[job]}"
    read -ra others -d '' <pids || true
    wait_until are_gone "${members[@]}" "${others[@]}"
}

@test "Ctrl-C drains, and marks the window that it cut short" {
    for name in INT TERM; do
        start_counting
        signal job "$name"
        ends job 0
        is out "{\"k\":1,$(bounds 0 10),\"n\":1}" "{\"k\":1,$(bounds 10 20),\"n\":1,\"window_partial\":true}"
        account_is .in '[2, 2, 2]'
    done
}

@test "Ctrl-C under load loses nothing that the source has written" {
    lines "mantis-source --workers 2 synthetic | mantis-stage --workers 3 map status" >job
    start job mantis run job >out 2>err
    wait_until test -s out
    signal job INT
    ends job 0
    account_is '.in, .out' "([range(6) | $(wc -l <out)])"
}

@test "a slow step has as long to drain as it makes use of" {
    # shellcheck disable=SC2016 # The dollars are the script's.
    echo 'for n in $(seq 280); do read -r line; echo "$line"; sleep 0.05; done; exec cat' >slow
    lines "mantis-source synthetic | mantis-stage --memory 1G exec 'sh slow' | mantis-sink" >job
    start job mantis run job >out 2>err
    wait_until test -s out
    signal job INT
    wait_until has err 'still draining'
    ends job 0
    account_is '.out' "([range(2) | $(wc -l <out)])"
}

@test "after a failure the output ends with a whole record" {
    lines "mantis-source synthetic | mantis-stage --workers 2 filter true" >job
    mkfifo pipe
    start job sh -c 'exec mantis run job >pipe' 2>err
    exec {pipe}<pipe
    find_members 10
    read -r -u "$pipe" _
    kill -KILL "${members[0]}"
    wait_until has err 'the job is stopped'
    cat <&"$pipe" >out
    ends job 1
    [[ -s out && -z $(tail -c 1 out) ]]
}

@test "what the planner adds treats bad records as the command beside it does" {
    lines '{"k":"a"}' '["end",1]' oops '{"k":"b"}' >in
    for source in 'mantis-source file in |' 'cat in |' ''; do
        lines "$source mantis-stage --workers 2 --strict filter true" >job
        exits 1 mantis run job <in
        lines "$source mql --workers 2 --rejects kept 'select k'" >job
        exits 0 mantis run job <in
        is kept '["end",1]' oops
        rm kept
    done
    { printf '{"k":"' && repeated x 17000000 && echo '"}'; } >long
    lines "mql --workers 2 --max-event 64M 'select k'" >job
    exits 0 mantis run job <long
    cmp long out
}

@test "a program that ends the pipeline gets the events in order, and may stop early" {
    numbered 100000 >in
    lines "mantis-source file in | mantis-stage --workers 4 filter true | tail -n 1" >job
    exits 0 mantis run job
    is out '{"n":100000}'
    has err 'run it with mantis-sink exec'
    lines "mantis source file in | mantis stage --workers 4 filter true | head -n 1" >job
    exits 0 mantis run job
    is out '{"n":1}'
}

@test "a second signal ends a job that cannot drain" {
    lines "mantis-source synthetic | mantis-stage --workers 2 map '*'" >job
    make_stalled
    start job mantis run job >stalled 2>err
    find_members 10
    wait_until signal_until_ended
    ends job 1
    has err 'second signal'
}

signal_until_ended() {
    ! signal job INT
}

@test "a job ends when its reader leaves, at a limit, or at its runtime-limit" {
    lines "mantis-source synthetic | mantis-stage --workers 2 map status" >job
    pipeline '0 0' 'mantis run job | head -n 1'
    lines "mantis-source synthetic | mantis-stage --memory 1G mql 'select status limit 2' materialize" >job
    exits 0 mantis run job
    holds 'length == 2' out
    lines '#mantis runtime-limit 200ms' "mantis-source synthetic --rate 100 | mql 'select count(*) as n'" >job
    exits 0 mantis run job
    has err runtime-limit
    holds 'length == 1' out
}

@test "a stranger on a running job's link disturbs nothing" {
    start_counting
    address=$(of_members cmdline cat | tr '\0' '\n' | grep -A 1 -x -m 1 -e --connect | tail -n 1)
    run mantis-source link --connect "$address" --share 0/2
    [[ $status == 1 && $output == *'not that of this job'* ]]
    end_input
    ends job 0
    is out "{\"k\":1,$(bounds 0 10),\"n\":1}" "{\"k\":1,$(bounds 10 20),\"n\":1}"
}

@test "on a terminal it shows rates, and then the account as a table" {
    lines "mantis-source synthetic --rate 500 | mantis-stage --workers 2 map status | mantis-sink file made" >job
    TERM=xterm start_live script -qec 'exec mantis run job' /dev/null
    wait_until grep -E 'stage 1: [0-9]+/s > stage 2: [0-9]+/s' out
    printf '\3' >&7
    ends job 0
    grep -E 'stage +workers +in +out +rejected +late +dropped' out
}

@test "mantis X runs mantis-X" {
    numbered 1 | gives mantis stage map n -- '{"n":1}'
    refuses 'there is no command "absent"' mantis absent
    touch job
    refuses 'put "run" before it' mantis job
}
