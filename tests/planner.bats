#!/usr/bin/env bats
# What the programs answer to --plan, and the stages that the planner makes of that.

load helpers

# stages_of PIPELINE STAGE...: each is its routing, its workers, and a "+" if aggregates are combined.
stages_of() {
    lines "$1" >job
    exits 0 mantis explain --json job || return
    jq -r '.stages[] | "\(.routing // "source") \(.workers)\(if .combined then "+" else "" end)"' out >stages
    is stages "${@:2}"
}

COUNT="reduce 'count(*) as n'"

@test "every source and sink answers --plan, and touches nothing" {
    local words
    while read -ra words; do
        exits 0 "mantis-${words[0]}" --plan "${words[@]:3}" </dev/null
        holds "map([.version, .role, .splits, .replays]) == [[1, \"${words[0]}\", ${words[1]}, ${words[2]}]]" out
    done <<'END'
source false false
source true true file absent
source false true file absent --follow --state made
source true true synthetic --seed 1
source true false job --connect unix:absent
source false false publish --listen unix:made --subscriptions unix:absent
source true true kafka t --brokers 127.0.0.1:1
source false false sse unix:absent
source false false http --listen unix:made
source false false tcp --listen unix:made
source true true s3 s3://bucket/a
source true true sqs http://127.0.0.1:1/1/queue
source false false exec ./made
sink false false
sink false false table
sink false false file made
sink true false sse
sink false false sse --listen unix:made
sink true false kafka t --brokers 127.0.0.1:1
sink true false http unix:absent
sink true false s3 s3://bucket/series
sink false false s3 s3://bucket/one.ndjson
sink false false tcp --connect unix:absent
sink false false exec ./made
END
    [ ! -e made ]
}

@test "operators say what they hold, and whether order matters" {
    exits 0 mantis-stage --plan --workers 2:8 --memory 1M filter a==1 key-by k window 1s --time t \
        reduce 'count(*)' fold 'x + 1 as x' exec 'touch ran' --rejects made
    holds '.[0] | [.least_workers, .most_workers, .memory] == [2, 8, 1048576] and
        (.operators | map(.holds_state) == [false, false, false, true, true, true] and
        map(.needs_order) == [false, false, false, false, true, true] and
        .[1].key == "k" and .[3].combines and .[3].time == "t")' out
    [ ! -e ran ]
    [ ! -e made ]
    refuses 'filter:1:5' mantis-stage --plan filter 'a =='
    refuses 'unknown option --rate' mantis-source --plan file --rate 1
}

@test "commands with no size are fused into one process of one stage" {
    stages_of "mantis-source | mantis-stage filter a==1 | mql 'select a' | mantis-stage key-by a $COUNT" 'source 1'
    holds '.[0].stages[0].commands[0] | map(.[0]) == ["mantis-source", "mantis-stage", "mantis-sink"]' out
}

@test "a query with group by and --workers becomes shuffle, aggregate and collect" {
    stages_of "mql --workers 3 --time t 'select k, p99(x) window 1s group by k'" \
        'source 1' 'key 3+' 'collect 1'
}

@test "each link has the routing that its stage needs" {
    stages_of "mantis-stage --workers 2 map a" 'source 1' 'spread 2' 'collect 1'
    stages_of "mantis-stage --workers 2 key-by k fold 'n + 1 as n'" 'source 1' 'key 2' 'collect 1'
    stages_of "mantis-stage --workers 2 $COUNT" 'source 1' 'spread 2' 'collect 1+'
    stages_of "mantis-stage --workers 2 map a | mql 'select a order by a'" 'source 1' 'spread 2' 'collect 1'
    stages_of "mantis-stage --workers 2 --broadcast $COUNT" 'source 1' 'broadcast 2' 'collect 1'
    stages_of "mantis-stage map a materialize map a" 'source 1' 'collect 1'
    stages_of "mantis-stage --memory 1G map a" 'source 1' 'collect 1'
}

@test "a filter goes before the hop of a keyed stage" {
    stages_of "mantis-stage --workers 2 filter a==1 key-by k $COUNT" 'source 1' 'key 2+' 'collect 1'
    holds '.[0].stages | map(.commands[0] | flatten | any(. == "filter")) == [true, false, false]' out
}

@test "a sink runs in each worker where it can" {
    stages_of "mantis-source --workers 2 synthetic | mantis-sink sse" 'source 2'
    stages_of "mantis-source --workers 2 synthetic | mantis-sink file made" 'source 2' 'collect 1'
}

@test "a source or sink that cannot be split refuses, and says why" {
    lines 'mantis-source --workers 2 file log --follow' >job
    refuses 'job:1:1: this source cannot have more than one worker, since it has --follow' mantis explain job
    lines 'mantis-source | mantis-sink --workers 2 file made' >job
    refuses 'job:1:17: this sink cannot' mantis explain job
}

@test "another program has one worker, unless it is stateless or keyed" {
    stages_of "mantis-stage --workers 2 exec sort" 'source 1' 'collect 1'
    has out 'give --stateless'
    stages_of "mantis-stage --workers 2 exec cat --stateless" 'source 1' 'spread 2' 'collect 1'
    stages_of "mantis-stage --workers 2 key-by k exec cat" 'source 1' 'key 2' 'collect 1'
    stages_of "mantis-stage --workers 2 key-by k fold 'n + 1 as n' | sort" 'source 1' 'key 2' 'collect 1'
    has out 'different keys in no fixed order'
    stages_of "mantis-source | grep a | sort | mantis-sink" 'source 1'
    holds '.[0].stages[0].commands[0][1][2:] == ["exec", "grep a", "--pipe", "sort"]' out
}

@test "an operator that depends on order keeps earlier stages in one worker, unless they have its key" {
    stages_of "mantis-stage --workers 2 map a | mql 'select a limit 1'" 'source 1' 'collect 1'
    holds '.[0].stages[1].notes[0] | contains("depends on the order")' out
    stages_of "mantis-stage --workers 2 key-by k fold 'n + 1 as n' |
        mantis-stage --workers 3 key-by k fold 'm + n as m'" 'source 1' 'key 2' 'key 3' 'collect 1'
}

@test "the client half of a criterion is planned like a query" {
    stages_of "mantis-source --workers 2 job --connect unix:a --criterion 'select k, count(*) window 1s group by k'" \
        'source 2' 'key 2+' 'collect 1'
}

@test "the drawing has each worker's command line, and no control character" {
    # shellcheck disable=SC2016 # The dollar is the job file's.
    lines '#mantis param S string' 'mantis-stage --workers 2:4 --cpu 0.5 --arg "s=$S" map a' >job
    exits 0 mantis explain job S=$'\e[2J'
    has out 'stage 2: 2 to 4 workers, cpu 0.5' '│ spread' 'worker 1' '--share 1/2 link' "'s=?[2J'"
}
