#!/usr/bin/env bats
# mql --queries.

load helpers

@test "--count gives each query's matches under its line number" {
    printf '\xEF\xBB\xBFselect * where n > 7\r\n\n-- a comment\nselect count(*) where n in (1, 2)\nfalse' >queries
    numbered 10 >in
    gives mql --queries queries --count in -- \
        '{"query":1,"matches":3}' '{"query":4,"matches":2}' '{"query":5,"matches":0}'
}

@test "each query gives the rows that it gives alone" {
    local queries=(
        "select request_id where status == 500 and latency_ms > 900"
        "select status, count(*) as n group by status order by n desc limit 2"
        "select count(*) as n, p50(bytes) window |700| where user_agent ==~ /.*Android.*/"
        "select method, country from a join b 600 seconds on path where status == 404 limit 9"
        "select user_id sample {'strategy':'STICKY','keys':['user_id'],'threshold':50}"
    ) i
    lines "${queries[@]}" >queries
    requests 5000 >in
    exits 0 mql --queries queries in
    for i in "${!queries[@]}"; do
        mql "${queries[i]}" in >alone
        [ -s alone ]
        sed -n "s/^{\"query\":$((i + 1)),\"row\":\\(.*\\)}\$/\\1/p" out | diff alone -
    done
}

@test "windows follow --time, and --arg is bound" {
    lines "select count(*) as n window 10 where k == arg('k')" >queries
    { at 1 '"k":"a"' && at 2 '"k":"b"' && at 11 '"k":"a"' && at 12 '"k":"a"'; } >in
    gives mql --queries queries --time t --arg k=a in -- \
        '{"query":1,"row":{"n":1}}' '{"query":1,"row":{"n":2}}'
}

@test "a row comes out while the input is open, and a window closes on the clock" {
    lines 'select n' 'select count(*) as c window 100ms having c > 0' >queries
    start_live mql --queries queries
    send '{"n":1}'
    wait_until has_lines out 2
    is out '{"query":1,"row":{"n":1}}' '{"query":2,"row":{"c":1}}'
}

@test "a bad query is refused by its line, before any input is read" {
    lines 'true' 'select a wher b' >queries
    refuses 'queries: line 2' mql --queries queries --count missing
    : >queries
    refuses 'holds no query' mql --queries queries
    refuses '--count needs --queries' mql --count true
}

@test "a bad line, a long one and a costly regex each cost one record" {
    lines 'true' 'select * where s ==~ /(a+a+)+/' >queries
    lines '{}' oops "{\"s\":\"$(repeated a 60)!\"}" "{\"s\":\"$(repeated b 400000)\"}" '{"s":"aa"}' >in
    exits 3 mql --queries queries --count --max-event 1K --stats in
    is out '{"query":1,"matches":3}' '{"query":2,"matches":1}'
    has err 'line 2: not JSON' 'line 3: a regex' 'line 4: longer than'
    stats_say '.in == 5 and .rejected == 3'
}
