# shellcheck disable=SC2154 # tests/bench/run sets scratch, and lib/workloads.bash the query.

watched_filter() {
    watched mql "$w1_query"
}

# filter_peak COPIES COMMAND: prints its peak, once it has written W1's answer that many times.
filter_peak() {
    agree same_bytes "repeat $1 cat ${scratch@Q}/w1" "$2"
    peak_kb
}

section_memory() {
    local from_file once tenfold
    heading "Memory: peak resident size of W1, with the default threads"
    need_events
    attempt "by_mql w1 <events" >"$scratch/w1"
    from_file=$(filter_peak 1 "watched_filter <events")
    once=$(filter_peak 1 "cat events | watched_filter")
    tenfold=$(filter_peak 10 "repeat 10 cat events | watched_filter")
    row "$EVENTS events from a file" "$from_file" MB "under 16"
    row "$EVENTS events from a pipe" "$once" MB "under 16"
    row "$((10 * EVENTS)) events from a pipe" "$tenfold" MB "under 16"
    row "growth between those two" $((tenfold - once)) MB "under 1"
}
