#!/usr/bin/env bats
# The programs in examples/, built and run as their comments say.

load helpers

examples=$BATS_TEST_DIRNAME/../examples

setup_file() {
    local flags
    read -ra flags <<<"$MANTIS_TEST_CFLAGS"
    flags+=(-Wall -Wextra -Werror -I"$MANTIS_BUILD/include")
    cd "$BATS_FILE_TMPDIR" || return
    cc "${flags[@]}" -shared -fPIC -o quiet-host.so "$examples/quiet-host.c"
    cc "${flags[@]}" -o live-query "$examples/live-query.c" "$MANTIS_BUILD/libmql.a" \
        -lpcre2-8 -lm -pthread
    cc "${flags[@]}" -o publish-requests "$examples/publish-requests.c" \
        "$MANTIS_BUILD/libpublish.a" -lev -lcurl -lpcre2-8 -lm -pthread
}

setup() {
    # shellcheck disable=SC2034 # The helpers use it.
    declare -gA started=()
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$examples" "$BATS_FILE_TMPDIR"/{quiet-host.so,live-query,publish-requests} .
}

# first_answer EVENT COMMAND...: the first line that comes out while the input is still open.
first_answer() {
    local feed answers answer
    mkfifo feed answers
    "${@:2}" <feed >answers 3>&- &
    exec {feed}>feed {answers}<answers
    echo "$1" >&"$feed"
    read -r -t 20 -u "$answers" answer || answer='nothing in time'
    exec {feed}>&-
    wait "$!"
    echo "$answer"
}

@test "number-events numbers events of any shape" {
    printf '%s\n' '{"a":{}}' ' { } ' '{"s":"{%s"}' | mantis-stage exec examples/number-events >out
    jq -c . out | diff - <(printf '%s\n' '{"a":{},"seq":1}' '{"seq":2}' '{"s":"{%s","seq":3}')
}

@test "number-events keeps a long event whole" {
    printf '{"s":"%020000d"}\n' 0 |
        mantis-stage exec examples/number-events map 'length(s) as n, seq' >out
    [ "$(<out)" = '{"n":20000,"seq":1}' ]
}

@test "number-events answers a live stream at once" {
    [ "$(first_answer '{"a":1}' mantis-stage exec examples/number-events)" = '{"a":1,"seq":1}' ]
}

@test "redact.jq hides secrets at any depth, and answers a live stream at once" {
    run first_answer '{"id":1,"to":[{"apiToken":"x"}]}' mantis-stage exec examples/redact.jq
    [ "$output" = '{"id":1,"to":[{"apiToken":"***"}]}' ]
}

@test "quiet-host reports a silence in event time, and no host just because the input ends" {
    printf '{"ts":%s,"host":"%s"}\n' 2 a 3 b 1 a 25 b 50 b 60 a |
        mantis-stage key-by host call quiet-host.so:quiet_host --with 30 --time ts >out
    diff - out <<'END'
{"quiet":["a"],"last_seen":2000,"events":2}
END
}

@test "quiet-host reports by the clock while the input is silent" {
    run first_answer '{"host":"a"}' mantis-stage key-by host call quiet-host.so:quiet_host --with 1
    [[ $output == '{"quiet":["a"],"last_seen":'*',"events":1}' ]]
}

@test "quiet-host fails without its parameter" {
    run mantis-stage call quiet-host.so:quiet_host </dev/null
    [ "$status" -eq 1 ]
    [[ $output == *'--with takes a number of seconds'* ]]
}

@test "live-query agrees with mql on an input of many reads, with no last newline" {
    local query='select status, count(*), sum(bytes) window 1s group by status'
    mantis-source synthetic --count 2000 --seed 1 | head -c -1 >in
    ./live-query "$query" --time ts <in >out
    mql "$query" --time ts in | diff - out
}

@test "live-query closes a window while the input is silent" {
    run first_answer '{"a":1}' ./live-query 'select a, count(*) as n window 100ms group by a'
    [ "$output" = '{"a":1,"n":1}' ]
}

@test "live-query names a bad line, and refuses a bad query" {
    run ./live-query 'select count(*) as n' <<<$'oops\n{}'
    [[ $output == 'live-query: not JSON'*$'oops\n{"n":1}' ]]
    run ./live-query 'select' </dev/null
    [ "$status" -eq 2 ]
}

@test "publish-requests sends a subscriber what it asks for, with the card masked" {
    start job bash -c 'mantis-source publish --listen unix:in --subscriptions unix:sse |
        mantis-sink sse --listen unix:sse' 2>job-err
    start app ./publish-requests unix:in >app-out 2>app-err
    exits 0 mantis-source job --connect unix:sse \
        --criterion 'select path, card from requests where status == 500 limit 2'
    is out '{"path":"/pay","card":"***"}' '{"path":"/pay","card":"***"}'
    signal app TERM
    ends app 0
    holds '.[0] | .sent >= 2 and .served > .sent' app-out
}

@test "publish-requests serves on with nobody to publish to, and says why" {
    start app ./publish-requests unix:absent >out 2>err
    wait_until has err unix:absent
    signal app TERM
    ends app 0
    holds '.[0] | .sent == 0 and .served > 0' out
}

@test "publish-requests refuses a bad address" {
    refuses 'is not an address' ./publish-requests nowhere
}

# same_as_by_hand JOB: it has several workers, and on the file "in" gives what sh does.
same_as_by_hand() {
    mantis explain --json "examples/$1" | jq -e 'any(.stages[]; .workers > 1)'
    exits 0 mantis run "examples/$1" <in
    "examples/$1" <in | sort | cmp - <(sort out)
}

@test "word-count counts words" {
    lines 'To be, or  not' 'to be, to' >in
    FILES=in same_as_by_hand word-count
    is out '{"word":"to","n":3}' '{"word":"be,","n":2}' '{"word":"not","n":1}' '{"word":"or","n":1}'
}

@test "error-rate gives each path's share of errors" {
    printf '{"ts":1,"path":"/%s","status":%s}\n' a 200 a 404 a 500 a 503 b 200 >in
    same_as_by_hand error-rate
    holds 'sort_by(.path) | map([.requests, .error_rate]) == [[4, 0.5], [1, 0]]' out
    exits 0 mantis run examples/error-rate MIN_STATUS=400 <in
    holds 'map(.error_rate) | max == 0.75' out
}

@test "two-level aggregates its own aggregates" {
    printf '{"ts":1,"country":"%s","user_id":%s}\n' FR 1 FR 1 FR 2 US 1 >in
    same_as_by_hand two-level
    holds 'sort_by(.country) | map([.users, .most_requests]) == [[2, 2], [1, 1]]' out
}

@test "spread-jq runs jq in each worker" {
    requests 2000 >in
    same_as_by_hand spread-jq
    holds "map(.bytes) | add == $(jq -s 'map(.bytes) | add' in)" out
}

@test "chained-job gets the slow requests of synthetic-source-job" {
    start source mantis run examples/synthetic-source-job LISTEN=unix:requests 2>source-err
    start job mantis run examples/chained-job SOURCE=unix:requests MIN_MS=100 >out 2>err
    wait_until has_lines out 3
    signal job INT
    ends job 0
    holds 'all(.n > 0 and .worst_ms > 100)' out
    signal source INT
    ends source 0
}
