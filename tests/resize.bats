#!/usr/bin/env bats
# Real jobs whose workers come and go while events flow.
# shellcheck disable=SC2154 # "started" is the helpers'.

load helpers
load platform

# submit LINE...: as the job "job-1", which writes to "rows".
submit() {
    job_file job "$@"
    touch rows
    api 201 POST /jobs "$(jq -n --rawfile text job \
        '{name: "job", jobFile: $text, jobSla: {durationType: "Perpetual"}}')"
    comes_to /jobs/job-1 '.jobMetadata.state != "Accepted"' # A short one may have ended already.
}

# flood: events numbered by "n", 1 ms apart, go to "in" and "copy" until ebb, which sets "sent" to
# their count.
flood() {
    # shellcheck disable=SC2016 # The script is awk's.
    start flood awk 'BEGIN {
        while (system("test -e enough"))
            for (i = 0; i < 200; i++)
                printf "{\"n\":%d,\"k\":%d,\"t\":1700%09d}\n", ++n, n % 7, n | "tee copy"
        close("tee copy")
        print n >"sent" }' 1<>in
}

ebb() {
    touch enough
    ends flood 0 && sent=$(<sent)
}

# A stage that adds its worker's number, as "by".
signing() {
    # shellcheck disable=SC2016 # For the worker to expand.
    lines '#!/bin/sh' 'exec stdbuf -oL sed "s/}/,\"by\":${MANTIS_WORKER##*-}}/"' >sign
    chmod +x sign
    echo "mantis-stage --workers $1 exec --stateless $PWD/sign"
}

# has_signed STAGE INDEX: the worker that is now in that slot has passed events on.
has_signed() {
    has rows "\"by\":$(worker job-1 "$1" "$2" workerNumber)}"
}

# scale STATUS STAGE WORKERS [MEMBERS]
scale() {
    api "$1" POST /jobs/job-1/actions/scaleStage \
        "{\"JobId\":\"job-1\",\"StageNumber\":$2,\"NumWorkers\":$3${4:+,$4}}"
}

# runs_with STAGE WORKERS: and events flow.
runs_with() {
    comes_to /jobs/job-1 "[.workerMetadataList[] | select(.stageNum == $1) | .state] ==
        [range($2) | \"Started\"]"
    wait_until has_lines rows $(($(wc -l <rows) + 20))
}

completes_with() {
    comes_to /jobs/job-1 '.exitStatus != null'
    replied ".jobMetadata.state == \"Completed\" and .exitStatus == $1"
}

numbers() {
    sed 's/^{"n":\([0-9]*\),.*/\1/' rows | sort -n
}

has_each_once() {
    numbers | cmp - <(seq "$sent")
}

matches_by_hand() {
    mv rows job.rows
    sh job
    has_lines rows 2
    sort job.rows | diff - <(sort rows)
}

@test "a stage grows and shrinks under load, and no event is lost or doubled" {
    start_platform
    mkfifo in
    flood
    submit "mantis-source file $PWD/in | $(signing 1:4) | mantis-sink file $PWD/rows"
    scale 204 2 4
    wait_until has_signed 2 3
    scale 204 2 1
    scale 204 2 3
    wait_until has_signed 2 2
    scale 204 2 2
    runs_with 2 2
    ebb
    completes_with 0
    has_each_once
}

@test "windows are whole, though the stage that sums them up is resized" {
    start_platform
    mkfifo in
    flood
    submit "mantis-source file $PWD/in |" \
        "mantis-stage --workers 1:4 mql --time t --late 0 \\" \
        "    'select count(n), sum(n) from stream window 1' |" \
        "mantis-sink file $PWD/rows"
    local size
    for size in 3 1 4 2; do
        scale 204 2 "$size"
        runs_with 2 "$size"
    done
    ebb
    completes_with 0
    mv copy in
    matches_by_hand
}

@test "a keyed stage is resized only with LoseState, and then loses its state but no event" {
    start_platform
    mkfifo in
    flood
    submit "mantis-source file $PWD/in |" \
        "mantis-stage --workers 2:4 key-by k window 1s --time t --late 0 \\" \
        "    reduce 'count(*) as events' |" \
        "mantis-sink file $PWD/rows"
    runs_with 2 2
    scale 400 2 3
    replied '.error | contains("LoseState")'
    local size
    for size in 3 2; do
        scale 204 2 "$size" '"LoseState":true'
        runs_with 2 "$size"
    done
    ebb
    completes_with 3
    holds "map(.events) | add == $sent" rows
    holds 'map(select(.window_partial | not) | [.k, .window_start]) |
        length == (unique | length)' rows
}

@test "a killed worker is replaced, its neighbours run on, and nothing is doubled" {
    start_platform
    mkfifo in
    flood
    submit "mantis-source file $PWD/in | $(signing 2) | mantis-sink file $PWD/rows"
    wait_until has_signed 2 1
    kill -KILL -- "-$(worker job-1 2 1 pid)"
    comes_to /jobs/job-1 '.workerMetadataList | any(.resubmitOf > 0)'
    wait_until has_signed 2 1
    replied '.workerMetadataList | map(select(.resubmitOf > 0) | [.stageNum, .workerIndex]) ==
        [[2, 1]]'
    ebb
    completes_with 3
    numbers | uniq -d | is -
    numbers | tail -n 1 | is - "$sent"
}

@test "an agent is drained of every stage, and no event is lost or doubled" {
    start_platform
    touch in
    flood
    submit "mantis-source file $PWD/in --follow --state $PWD/state |" \
        "$(signing 2) | mantis-sink file $PWD/rows"
    wait_until has_signed 2 1
    start_agent two
    api 204 POST /agents/one/actions/drain
    comes_to /agents/one '.state == "drained"'
    wait_until has_signed 2 1
    ebb
    wait_until has_lines rows "$sent"
    has_each_once
}

@test "a job over finite files gives the rows of its pipeline by hand" {
    start_platform
    local first
    for first in 1 2 3; do
        seq "$first" 3 30000 |
            awk '{ printf "{\"n\":%d,\"k\":%d,\"t\":1700%09d}\n", $1, $1 % 7, $1 }' >"in$first"
    done
    submit "mantis-source file $PWD/in1 $PWD/in2 $PWD/in3 --workers 2 |" \
        "mantis-stage --workers 3 filter 'n % 5 > 0' |" \
        "mantis-stage --workers 2 mql --time t --late all \\" \
        "    'select k, sum(n) from stream window 1 group by k' |" \
        "mantis-sink file $PWD/rows"
    completes_with 0
    matches_by_hand
}

@test "a job that is killed passes on what it has read, and marks its last window partial" {
    start_platform
    mkfifo in
    flood
    submit "mantis-source file $PWD/in |" \
        "mantis-stage --workers 2 mql --time t --late 0 \\" \
        "    'select count(n) as events from stream window 1' |" \
        "mantis-sink file $PWD/rows"
    runs_with 2 2
    api 202 DELETE '/jobs/job-1?user=test&reason=enough'
    completes_with 0
    holds "map(.events) | add == $(worker job-1 1 0 counters.in)" rows
    holds 'last.window_partial' rows
}

@test "a job whose last stage wants no more completes, and has lost nothing" {
    start_platform
    submit "mantis-source synthetic | mantis-stage mql --cpu 1 'select * from stream limit 3' |" \
        "mantis-sink file $PWD/rows"
    completes_with 0
    replied '.stageMetadataList | length > 1'
    holds 'length == 3' rows
}

@test "a worker that goes waits for the next stage, however long that holds it up" {
    start_platform
    requests 120000 >in # More than the links can hold.
    lines '#!/bin/sh' "until [ -e $PWD/go ]; do sleep 0.2; done; exec cat" >gate
    chmod +x gate
    submit "mantis-source exec 'tail -n +1 -f $PWD/in' | mantis-stage --workers 2:3 filter true |" \
        "mantis-stage --workers 1 exec --stateless $PWD/gate | mantis-sink file $PWD/rows"
    comes_to /jobs/job-1/load '.stages[1].blocked > 0.9'
    age=$(worker job-1 2 1 counters.clock_ms)
    scale 204 2 1
    until answers /jobs/job-1/archivedWorkers \
        ".list[0] | .state != \"Started\" or .counters.clock_ms > $age + 17000" 2>/dev/null; do
        sleep 1
    done
    replied '.list[0].state == "Started"'
    touch go
    wait_until has_lines rows 120000
    LC_ALL=C sort rows | cmp - <(LC_ALL=C sort in)
}

@test "subscribers miss nothing when the stage that serves them grows" {
    start_platform
    mkfifo in
    submit "mantis-source file $PWD/in | $(signing 1:4) | mantis-sink sse --slow block"
    job_is job-1 Launched
    start reader mantis-source job job-1 >rows 2>reader.err
    comes_to /jobs/job-1 '.workerMetadataList[1].counters.subscribers == 1'
    flood
    wait_until has_signed 2 0
    signal reader STOP
    scale 204 2 4
    comes_to /jobs/job-1 'all(.workerMetadataList[]; .state == "Started")'
    signal reader CONT
    wait_until has_signed 2 3
    ebb
    ends reader 0
    has_each_once
}

@test "a stage can be resized though one worker of the source has read all its part" {
    start_platform
    seq -f '{"n":%.0f}' 600000 | sed 's/}/,"pad":"'"$(repeated x 60)"'"}/' >large
    : >small
    # A stage that is full acknowledges no end, so the gate leaks until that worker has gone.
    lines '#!/bin/sh' "until [ -e $PWD/go ]; do" \
        "[ -e $PWD/shut ] || dd bs=64K count=1 status=none; sleep 0.2; done; exec cat" >gate
    chmod +x gate
    submit "mantis-source file $PWD/large $PWD/small --workers 2 |" \
        "mantis-stage --workers 2:4 exec --stateless $PWD/gate | mantis-sink file $PWD/rows"
    comes_to /jobs/job-1 '[.workerMetadataList[] | select(.stageNum == 1).state] | sort ==
        ["Completed", "Started"]'
    touch shut
    scale 204 2 4
    comes_to /jobs/job-1 '[.workerMetadataList[] | select(.stageNum == 2 and .state == "Started")] |
        length == 4'
    touch go
    completes_with 0
    [[ $(wc -l <rows) == 600000 ]]
}

@test "the workers of a synthetic source all take their new shares" {
    start_platform
    submit "mantis-source synthetic --rate 100 --workers 1:3 | mantis-sink sse"
    job_is job-1 Launched
    scale 204 1 2
    comes_to /jobs/job-1 '[.workerMetadataList[] | .state == "Started" and .workerNumber > 1] ==
        [true, true]'
    has "/proc/$(worker job-1 1 0 pid)/cmdline" 0/2
}
