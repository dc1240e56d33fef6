#!/usr/bin/env bats
# The client's commands, against a real master and agents.
# shellcheck disable=SC2016 # Job files hold their own variables.

load helpers
load servers
load platform

endless() {
    job_file "$1" "${@:2}" 'mantis-source synthetic --rate 200 | mantis-sink sse'
}

# gated NAME: a job that passes on what is added to "feed", until that has a line with "stop".
gated() {
    touch feed
    job_file "$1" "mantis-source file '$PWD/feed' --follow | mql 'select * where stop limit 1'"
}

open_gate() {
    echo '{"stop":true}' >>feed
}

# lists JQ_CONDITION ARGUMENT...: of the array of the command's rows.
lists() {
    exits 0 mantis "${@:2}" && holds "$1" out
}

comes_to_list() {
    wait_until lists "$@" || lists "$@"
}

# from_cron STATUS ARGUMENT...
from_cron() {
    lines "MANTIS_MASTER=$MANTIS_MASTER" "MANTIS_TOKEN=$MANTIS_TOKEN" >settings
    exits "$1" env -i sh -c 'set -a; . ./settings; "$@"' - "$(command -v mantis)" "${@:2}" </dev/null
}

on_terminal() {
    SHELL=/bin/sh exits 0 script -qec "$*" /dev/null </dev/null
    sed -i 's/\r$//' out
}

@test "wrong command lines and job files are refused before a master is looked for" {
    refuses 'scale needs more arguments' mantis scale job 1
    refuses 'not "0"' mantis scale job 1 0
    refuses '"b" is one argument too many for wait' mantis wait a b
    refuses 'cluster takes create, update' mantis cluster make job
    refuses 'cluster show takes the name of one cluster' mantis cluster show
    refuses '--keep-jobs goes with cluster update' mantis cluster create job --keep-jobs
    refuses 'agents drain needs the name' mantis agents drain
    refuses 'not both' mantis ps --json --table
    refuses 'NAME=VALUE' mantis submit cluster RATE
    job_file globbed 'mantis-source file *.log'
    refuses 'globbed:3:20: a job file has no globs' mantis submit globbed
    job_file wrong 'mantis-source synthetic |' "  mql 'select from where'"
    refuses 'wrong:4:3: ' mantis cluster create wrong
    job_file vanishing 'mantis-source synthetic | mantis-sink null --and file out.json'
    refuses "out.json would be in the worker's own folder" mantis submit vanishing
    refuses 'is a file' mantis submit ./wrong --version 1
    exits 1 mantis submit absent.sh
    has err 'absent.sh: No such file'
}

@test "a master that is missing, away, or wants another token is told apart" {
    exits 1 mantis ps
    has err 'start one with "mantis local"'
    start_master
    MANTIS_TOKEN=wrong exits 1 mantis ps
    has err 'wants another token'
    MANTIS_MASTER=unix:$PWD/absent,$MANTIS_MASTER gives mantis ps --retry-for 0 --
    gives mantis ps --retry-for ever --
    gives mantis ps --retry-for forever --
    crash_master
    exits 1 mantis ps --retry-for 50ms
    has err "$MANTIS_MASTER"
}

@test "what is not there is named, whatever the name" {
    start_master
    for name in absent absent-1 .. '' 'a/b?c'; do
        exits 1 mantis ps "$name"
        has err "there is no job or cluster \"$name\""
    done
    exits 1 mantis submit absent
    has err 'there is no file or cluster "absent"'
    exits 1 mantis cluster show absent
    has err absent
    endless absent
    exits 1 mantis cluster update absent
    has err '"mantis cluster create" makes one'
    exits 1 mantis agents drain absent
    has err absent
}

@test "from a crontab, submit --wait passes on 0, 3 and 1, and says why" {
    start_platform
    job_file count '#mantis param FILE string' 'mantis-source file "$FILE" | mql "select count(*) as n"'
    numbered 5 >data
    from_cron 0 submit count "FILE=$PWD/data" --wait
    is out count-1
    is err
    gives mantis logs count --output -- '{"n":5}'

    echo broken >>data
    from_cron 3 submit count "FILE=$PWD/data" --wait
    has err 'count-2 is done, but lost records'

    from_cron 1 submit count "FILE=$PWD/absent" --wait
    is out count-3
    has err 'count-3 failed: ' 'absent: No such file'
    exits 1 mantis wait count
    gives mantis wait count-1 --
    lists 'map(.job) == ["count-1", "count-2", "count-3"] and all(.ended_at > 0)' ps --all
    gives mantis ps --
}

@test "submit --wait rides through the master's restart, before and after the job starts" {
    start_platform
    gated patient
    crash_master
    start client mantis submit patient --wait >id 2>client.err
    start_master
    wait_until has id patient-1
    job_is patient-1 Launched
    crash_master
    start_master
    open_gate
    ends client 0
    lists 'map(.job) == ["patient-1"]' ps --all
}

@test "a submit whose reply is lost starts no second job, even if the first has ended" {
    start_platform
    start_receiver deaf hang
    job_file once 'mantis-source synthetic --count 1'
    MANTIS_MASTER=$(url_of deaf),$MANTIS_MASTER start client mantis submit once >id
    wait_until test -s deaf/requests
    api 201 POST /jobs @deaf/1.body
    gives mantis wait once-1 --
    signal deaf KILL
    ends client 0
    is id once-1
    lists 'length == 1' ps --all
}

@test "a key keeps runs from overlapping, and a name stands for just one job" {
    start_platform
    endless feed
    gives mantis submit feed --key nightly -- feed-1
    gives mantis submit feed --key nightly -- feed-1
    lists 'map(.job) == ["feed-1"]' ps feed
    gives mantis submit feed -- feed-2
    exits 1 mantis kill feed
    has err 'feed has 2 live jobs' feed-1 feed-2
    gives mantis kill feed-2 --wait --reason 'one is enough' --
    lists 'map(.job) == ["feed-1"]' ps feed
    exits 0 mantis wait feed-2
    has err 'feed-2 was stopped' 'one is enough'
    exits 1 mantis kill feed-2 absent feed
    has err 'feed-2 has already ended' absent
    gives mantis ps --
}

@test "a cluster keeps its versions and parameters, and an update replaces its job" {
    start_platform
    job_file tagged '#mantis sla 1:1' '#mantis label team=ops' '#mantis param N int' \
        'mantis-source synthetic --rate 200 | mql "select $N as n"'
    lists '. == [{name: "tagged", version: "1", disabled: false, sla_min: 1, sla_max: 1, cron: null,
                  submitted: .[0].submitted}]' cluster create tagged N=7
    exits 1 mantis cluster create tagged N=7
    exits 0 mantis tail tagged 'select n limit 1'
    is out '{"n":7}'

    sed -i 's/as n/as m/' tagged
    lists '.[0].version == "two"' cluster update tagged --version two
    comes_to_list 'map(.job) == ["tagged-2"]' ps
    gives mantis tail tagged 'select m limit 1' -- '{"m":7}'
    lists '.[0] | .parameters == {N: "7"} and .labels.team == "ops" and
           (.versions | map(.version)) == ["1", "two"] and (.job_file | contains("as m"))' \
        cluster show tagged
    exits 0 mantis cluster show tagged --table
    has out 'parameter: N=7' 'label: team=ops' 'as m'

    exits 1 mantis cluster delete tagged
    gives mantis cluster disable tagged --
    lists 'map(.disabled) == [true]' cluster list
    exits 1 mantis submit tagged N=1
    has err disabled
    exits 0 mantis wait tagged
    gives mantis cluster delete tagged --
    gives mantis cluster list --
}

@test "a cluster may leave values to the submit, which may pick a version" {
    start_platform
    job_file sum '#mantis param A int' '#mantis param B int' \
        'mantis-source synthetic --count 1 | mql "select $A + $B as n"'
    exits 0 mantis cluster create sum A=1
    sed -i 's/+/-/' sum
    exits 0 mantis cluster update sum --keep-jobs
    exits 0 mantis cluster disable sum
    exits 0 mantis cluster enable sum
    rm sum
    refuses 'sum:5:' mantis submit sum
    refuses 'B takes a whole number' mantis submit sum B=x
    gives mantis submit sum B=5 --wait -- sum-1
    gives mantis logs sum --output -- '{"n":-4}'
    gives mantis submit sum B=5 --version 1 --wait -- sum-2
    gives mantis logs sum --output -- '{"n":6}'
}

@test "an artifact goes along as a folder or an archive, and a file left behind is warned of" {
    start_platform
    mkdir files
    numbered 2 >files/data
    job_file reader 'mantis-source file data'
    mv reader files
    gives mantis submit files/reader --artifact files --wait -- reader-1
    gives mantis logs reader --output -- '{"n":1}' '{"n":2}'
    numbered 1 >files/data
    tar -czf reader.tar.gz -C files .
    gives mantis submit reader.tar.gz --wait -- reader-2
    gives mantis logs reader --output -- '{"n":1}'
    exits 1 mantis submit files/reader --artifact absent
    exits 1 mantis submit files/reader --artifact files/data
    cp files/data .
    exits 1 mantis submit files/reader --wait --max-failures 1
    has err 'where there is no data'
}

@test "a job that crashes in a loop shows its last stderr, with escapes as text" {
    start_platform
    lines '#!/bin/sh' 'printf "\033[2Jdisk \302\233on fire\n" >&2; exit 7' >crash
    chmod +x crash
    job_file loop "$PWD/crash | mantis-sink"
    gives mantis submit loop -- loop-1
    comes_to_list '.[0] | .restarts >= 2 and (.last_stderr | contains("\u001b[2Jdisk"))' ps
    for command in ps 'ps loop' 'ps --json' 'logs loop'; do
        on_terminal mantis "$command"
        grep -iF '\u001b[2Jdisk \u009bon fire' out
        lacks out $'\e'
    done
    has out 'stage 1, number 1: ' 'stage 1, number 2: '
    exits 0 mantis logs loop --worker 2
    lacks out number
    has out 'on fire'
    exits 1 mantis logs loop --worker 999
    lists 'length >= 3 and (map(.number) | . == unique)' ps loop --all
}

@test "escapes in events, reasons, versions and job files reach a terminal as text" {
    start_platform
    local nasty=$'\e[2J\xc2\x9b\xe2\x80\xae'
    job_file nasty "#mantis label note=x$nasty" 'mantis-source synthetic --rate 200 |' \
        "mql --arg 'a=$nasty' \"select arg('a') as a\""
    exits 0 mantis cluster create nasty --version "v$nasty"
    gives mantis submit nasty -- nasty-1
    for command in "tail nasty 'select a limit 1'"{,' --json'} 'logs nasty --output' \
        'top --once --json' 'cluster show nasty' 'explain nasty'{,' --json'} \
        "kill nasty --wait --reason '$nasty' && mantis wait nasty" 'ps --all' 'ps nasty'; do
        TERM=dumb on_terminal mantis "$command"
        has out '[2J'
        for obeyed in $'\e' $'\xc2\x9b' $'\xe2\x80\xae'; do lacks out "$obeyed"; done
    done
}

@test "a job that cannot be placed says what is short" {
    start_platform
    job_file greedy 'mantis-source synthetic --memory 16G --count 1'
    start client mantis submit greedy --wait >id 2>client.err
    comes_to_list '.[0] | .state == "Accepted" and (.waiting | contains("memory"))' ps
    lists '.[0] | .agent == null and .pid == null and (.waiting | contains("memory"))' ps greedy
    on_terminal mantis ps
    grep -E '^JOB +STATE' out
    grep -E '^  waiting: .*memory' out
    wait_until has client.err 'greedy-1 is waiting' memory
    start_agent large --memory 32G
    ends client 0
}

@test "ps names each worker's process, and scale and drain change them" {
    start_platform
    job_file wide 'mantis-source synthetic --rate 100 |' 'mantis-stage --workers 1:4 filter true |' \
        "mantis-stage --workers 2:4 key-by path window 1s reduce 'count(*) as n' | mantis-sink sse"
    gives mantis submit wide -- wide-1
    gives mantis scale wide 2 3 --
    exits 1 mantis scale wide 3 1
    has err --lose-state
    gives mantis scale wide 3 1 --lose-state --
    lists 'map(select(.policy == "manual") | [.job, .stage, .from_workers, .to_workers]) ==
           [["wide-1", 3, 2, 1], ["wide-1", 2, 1, 3]]' scale wide
    on_terminal mantis scale wide
    grep -E ' 2 +1 +3 +manual +.*mantis scale' out
    comes_to_list 'map([.stage, .index]) == [[1, 0], [2, 0], [2, 1], [2, 2], [3, 0]] and
                   all(.state == "Started" and .agent == "one")' ps wide
    jq .pid out | xargs kill -0

    start_agent two
    gives mantis agents drain one --wait --
    lists 'map([.name, .state, .cpu]) == [["one", "drained", 8], ["two", "up", 8]] and
           .[0].workers == 0 and .[1].memory == 4294967296' agents
    gives mantis agents undrain one --
    on_terminal mantis agents
    grep -E '^one +up .* 4G ' out
}

@test "logs --follow gives each line once, through the master's restart, and ends with the job" {
    start_platform
    lines '#!/bin/sh' "echo one >&2; until [ -e '$PWD/go' ]; do sleep 0.02; done" \
        "echo '{}'; printf two >&2" >speak
    chmod +x speak
    job_file talker "$PWD/speak | mantis-sink"
    gives mantis submit talker -- talker-1
    start logs mantis logs talker --follow >said 2>logs.err
    wait_until has said one
    crash_master
    start_master
    touch go
    ends logs 0
    is said one two
}

@test "logs --output gives whole events, and says so if the first are gone" {
    start_master
    start_agent one --log-size 1M
    numbered 50000 >few
    numbered 300000 >many
    job_file copy '#mantis param FILE string' 'mantis-source file "$FILE"'
    gives mantis submit copy "FILE=$PWD/few" --wait -- copy-1
    exits 0 mantis logs copy --output
    cmp few out
    gives mantis submit copy "FILE=$PWD/many" --wait -- copy-2
    exits 3 mantis logs copy --output
    has err 'no longer kept'
    has_lines out 10000
    tail -n "$(wc -l <out)" many | cmp - out
    signal one QUIT
    ends one 0
    exits 1 mantis logs copy --output --retry-for 0
    has err 'is away'
}

@test "tail applies the whole query, and draws a table on a terminal" {
    start_platform
    endless feed
    gives mantis submit feed -- feed-1
    exits 0 mantis tail feed "select count(*) as n window 1 where method == arg('m')
        having n > 0 limit 1" --arg m=GET
    holds 'length == 1 and .[0].n > 0' out
    on_terminal "mantis tail feed-1 'select status, method limit 2'"
    grep -E 'status +method' out
    exits 2 mantis tail feed 'select from where'
    exits 1 mantis tail absent
    has err absent

    start tail mantis tail feed --table >interrupted
    wait_until has interrupted status
    signal tail INT
    ends tail 0
    start tail mantis tail feed-1 --table >rows
    wait_until has rows status
    gives mantis kill feed --
    ends tail 0
}

@test "an update leaves a job that is waited for, and warns of a cron line that cannot fire" {
    start_platform
    gated batch
    start waiter mantis submit batch --wait >id
    wait_until job_is batch-1 Launched
    exits 0 mantis cluster update batch
    open_gate
    ends waiter 0
    lists 'map([.job, .cause]) == [["batch-1", null]]' ps --all
    endless batch '#mantis cron 0 0 30 2 *'
    exits 0 mantis cluster update batch
    has err 'its cron line has no time to come'
}
