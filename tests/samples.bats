#!/usr/bin/env bats
# The known answers for logs that other people's programs wrote. They are not in the repository:
# they are looked for under SHARED, which is ../shared unless set.

load helpers

# use SAMPLE: as "in".
use() {
    local folder=${SHARED:-$BATS_TEST_DIRNAME/../../shared}/samples
    [[ -d $folder ]] || skip "there are no samples"
    cp "$folder/$1.ndjson" in
}

# tally EXPR JSON_OBJECT: how many events have each value.
tally() {
    exits 0 mantis-stage key-by "$1 as k" reduce 'count(*) as n' <in
    holds "map({(.k | tostring): .n}) | add == $2" out
}

# timed FIELD COUNT: every event has a readable time.
timed() {
    gives mantis-stage window 10s --time "$1" --late all reduce 'count(*) as n' \
        reduce 'sum(n) as n' <in -- "{\"n\":$2}"
}

@test "every sample passes through a pipeline unchanged" {
    for name in mongodb-log nginx-status kubernetes-audit spark-tasks go-test; do
        use "$name"
        pipeline '0 0 0' "mantis-source file in | mantis-stage mql 'select *' | mantis-sink"
        cmp in out
        rm -f in
    done
}

@test "mongodb-log" {
    use mongodb-log
    pipeline '0 0 0' "mantis-source file in |
        mantis-stage mql \"select c, count(*) as 'n' from stream group by c\" | mantis-sink"
    holds 'map({(.c): .n}) | add == {COMMAND: 329, NETWORK: 140, INDEX: 10, STORAGE: 2, "-": 2}' out
    gives mantis-stage map "e['attr']['durationMillis'] as ms" \
        reduce 'count(ms) as n, sum(ms) as sum, max(ms) as max' <in -- \
        '{"n":329,"sum":18121,"max":190}'
    gives mantis-stage map "e['attr']['cursorid'] as id" filter 'id == 454407657411521589' \
        key-by id reduce 'count(*) as n' <in -- '{"id":454407657411521589,"n":4}'
    timed "e['t']['\$date']" 483
}

@test "nginx-status" {
    use nginx-status
    tally pid '{"64856": 39, "64857": 14}'
    gives mql "select min(e['requests']['total']) as a, max(e['requests']['total']) as b" in -- \
        '{"a":18853899,"b":18856789}'
    timed timestamp 53
}

@test "kubernetes-audit" {
    use kubernetes-audit
    tally verb '{get: 23, list: 14}'
    tally "e['responseStatus']['code']" '{"200": 26, "403": 11}'
    gives mql 'select count(*) as n where objectRef == null' in -- '{"n":23}'
    timed timestamp 37
}

@test "spark-tasks" {
    use spark-tasks
    tally Event '{SparkListenerTaskStart: 41, SparkListenerTaskEnd: 41}'
    gives mql "select sum(e['Task Metrics']['Executor CPU Time']) as ns" in -- '{"ns":142510387111}'
    timed "e['Task Info']['Launch Time']" 82
}

@test "go-test" {
    use go-test
    tally Action '{output: 180, run: 59, pass: 44, fail: 15, pause: 13, cont: 13, skip: 5}'
    gives mql 'select count(*) as n where Test == null' in -- '{"n":16}'
    timed Time 329
}
