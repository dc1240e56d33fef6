# Each workload in each program's words. All read standard input. "equals" keeps the events whose
# member $key is the string $text.
# shellcheck disable=SC2016 # The dollars in single quotes are jq's and Miller's.
# shellcheck disable=SC2154 # The caller sets key and text, and tests/bench/run sets tools.

w1_query='select * from stream where status == 500'
w2_query="select ts, path, latency_ms, e['device']['os'] as 'os' from stream where status != 500"
w3_query='select * from stream where user_agent ==~ /.*Android 1[34].*Chrome\/12[0-4].*/'
w4_query='select path, count(*), average(latency_ms), p99(latency_ms)
          from stream window 10 group by path'

# by_mql WORKLOAD [THREADS]
by_mql() {
    local mql=(mql --threads "${2:-1}")
    case $1 in
    w1) "${mql[@]}" "$w1_query" ;;
    w2) "${mql[@]}" "$w2_query" ;;
    w3) "${mql[@]}" "$w3_query" ;;
    w4) "${mql[@]}" --time ts "$w4_query" ;;
    equals) "${mql[@]}" "select * from stream where $key == '$text'" ;;
    esac
}

by_simdjson() {
    case $1 in
    equals) "$tools/simdjson-baseline" equals "$key" "$text" ;;
    *) "$tools/simdjson-baseline" "$1" ;;
    esac
}

by_jq() {
    case $1 in
    w1) jq -c 'select(.status == 500)' ;;
    w2) jq -c 'select(.status != 500) | {ts, path, latency_ms, os: .device.os}' ;;
    w3) jq -c 'select(.user_agent // "" | test("Android 1[34].*Chrome/12[0-4]"))' ;;
    w4) jq -cn -f "$here/jq/window.jq" ;;
    equals) jq -c --arg key "$key" --arg text "$text" 'select(.[$key] == $text)' ;;
    esac
}

by_miller() {
    local mlr=(env GOMAXPROCS=1 mlr --jsonl)
    case $1 in
    w1) "${mlr[@]}" filter '$status == 500' ;;
    w2) "${mlr[@]}" filter '$status != 500' "then" put '$os = $device["os"]' \
        "then" cut -o -f ts,path,latency_ms,os ;;
    w3) "${mlr[@]}" filter '($user_agent ?? "") =~ "Android 1[34].*Chrome/12[0-4]"' ;;
    w4) "${mlr[@]}" put '$w = $ts // 10000 * 10000' \
        "then" stats1 -i -a count,mean,p99 -f ts,latency_ms -g w,path ;;
    equals) "${mlr[@]}" filter -s key="$key" -s text="$text" '$[@key] == @text' ;;
    esac
}
