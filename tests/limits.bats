#!/usr/bin/env bats
# Every bound names its flag and counts its overflow, and no value or query brings a program down.

load helpers

# overflows FLAG COUNT COMMAND...: on "in", dropping so many events.
overflows() {
    exits 0 "${@:3}" --rejects kept <in
    [ "$(wc -l <kept)" -eq "$2" ]
    rm kept
    exits 3 "${@:3}" --stats <in
    has err "the limit set by $1" "$2 dropped record"
    stats_say ".dropped == $2"
}

@test "--max-keys drops new keys, and goes on counting the old" {
    { numbered 5 && numbered 1; } >in
    overflows --max-keys 3 mql --max-keys 2 'select n, count(*) as c group by n'
    is out '{"n":1,"c":2}' '{"n":2,"c":1}'
    overflows --max-keys 3 mantis-stage --max-keys 2 key-by n fold 'c + 1 as c'
    is out '{"n":1,"c":1}' '{"n":2,"c":1}' '{"n":1,"c":2}'
}

@test "a window that closes makes room for keys" {
    { at 1 '"k":1' && at 21 '"k":2' && at 41 '"k":3'; } |
        gives mql --max-keys 1 --time t 'select k window 10 group by k' -- \
            '{"k":1}' '{"k":2}' '{"k":3}'
}

@test "--max-windows" {
    { at 1 && at 11 && at 21 && at 2; } >in
    overflows --max-windows 1 mql --max-windows 2 --time t --late all \
        'select count(*) as n window 10'
    is out '{"n":2}' '{"n":1}'
}

@test "--max-distinct" {
    numbered 5 >in
    overflows --max-distinct 2 mql --max-distinct 3 'select count(distinct n) as c'
    is out '{"c":3}'
}

@test "--max-buffer" {
    lines '{"s":"b"}' "{\"s\":\"$(repeated x 2000)\"}" '{"s":"a"}' >in
    overflows --max-buffer 1 mql --max-buffer 1K 'select s order by s'
    is out '{"s":"a"}' '{"s":"b"}'
    overflows --max-buffer 1 mantis-stage --max-buffer 1K reduce 'list(s) as all'
    is out '{"all":["b","a"]}'
}

@test "--strict stops at the first overflow" {
    numbered 5 | exits 1 mql --strict --max-keys 2 'select n group by n'
    has err 'line 3: dropped'
}

@test "--max-depth is 1,024 unless given" {
    nested() { echo "{\"a\":$(repeated '[' $(($1 - 1)))$(repeated ']' $(($1 - 1)))}"; }
    nested 1024 | exits 0 mantis-sink null
    nested 1025 | exits 3 mantis-sink null
    has err 'deeper than 1024, the limit set by --max-depth'
    nested 10000 | gives mql --max-depth 10000 'select a group by a' -- "$(nested 10000)"
}

@test "--max-query is 1 MiB unless given" {
    { printf 'select n' && repeated ' ' 1048576; } >query
    refuses --max-query mql --from-file query
    numbered 1 | gives mql --max-query 2M --from-file query -- '{"n":1}'
    refuses --max-query mantis-stage --max-query 4 filter 'n > 100'
}

@test "a regex that backtracks without end costs one event" {
    lines '{"s":"a"}' "{\"s\":\"$(repeated a 60)b\"}" '{"s":"aa"}' |
        exits 3 mql 'select * where s ==~ /(a+)+$/'
    is out '{"s":"a"}' '{"s":"aa"}'
    has err 'line 2: a regex backtracked too far'
}

@test "a text that recurs gets each regex's own verdict, or is rejected again" {
    bad="{\"s\":\"$(repeated a 60)b\"}"
    lines '{"s":"a"}' '{"s":"aa"}' "$bad" '{"s":"a"}' '{"s":"aa"}' "$bad" |
        exits 3 mql 'select * where s ==~ /(a+)+$/ and not (s ==~ /a/)'
    is out '{"s":"aa"}' '{"s":"aa"}'
    has err 'line 6: a regex backtracked too far'
}

@test "a query nested too deeply is refused, however it nests" {
    for piece in '(' 'not ' 'abs(' '- '; do
        { printf 'select * where ' && yes -- "$piece" | head -n 100000 | tr -d '\n'; } >query
        exits 2 mql --from-file query </dev/null
    done
    refuses 'nested deeper than' mql "select * where $(repeated '(' 50000)"
    refuses 'nested deeper than' mantis-stage filter "$(repeated '(' 50000)"
}

@test "a query that is only long is run or refused, and never overflows the stack" {
    for piece in ' + 1' ' or n == 1' ' and n == 1'; do
        { printf 'select * where n' && yes -- "$piece" | head -n 50000 | tr -d '\n'; } >query
        echo ' == 1' >>query
        run mql --from-file query <<<'{"n":1}'
        [[ $status == [02] ]]
    done
}

@test "no value stops a query" {
    printf '{"v":%s}\n' null true '"text"' '[]' '{}' 1e999 -9223372036854775808 -1 0 '"\u0000"' >in
    echo '{}' >>in
    exits 0 mql 'select v + 1 as a, v % -1 as b, 1 / v as c, v * v as d where v > 0 or 1 == 1' in
    holds 'length == 11' out
    exits 0 mql 'select v, sum(v), min(v), average(v), p99(v), count(distinct v) group by v' in
    holds 'length >= 10' out
}

@test "keys with spaces, dots, a dollar or a leading digit can be named" {
    gives mql "select e['a b'] as a, e['x.y'] as b, e['\$c'] as c, e['5xx'] as d" \
        <<<"{\"a b\":1,\"x.y\":2,\"\$c\":3,\"5xx\":4}" -- '{"a":1,"b":2,"c":3,"d":4}'
}
