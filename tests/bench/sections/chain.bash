# shellcheck disable=SC2154 # race sets cpu.

stateless_chain() {
    mantis-stage --threads 1 filter 'status != 500' map 'ts, path, latency_ms / 1000 as s' \
        filter 's > 0.05'
}

stateless_query() {
    mql --threads 1 'select ts, path, latency_ms / 1000 as s from stream
                     where status != 500 and latency_ms / 1000 > 0.05'
}

windowed_chain() {
    mantis-stage --threads 1 filter 'status != 500' key-by path window 10s --time ts \
        reduce 'count(*) as n, p99(latency_ms) as p99'
}

windowed_query() {
    mql --threads 1 --time ts 'select path, window_start() as window_start,
                                   window_end() as window_end,
                                   count(*) as n, p99(latency_ms) as p99
                               from stream window 10 where status != 500 group by path'
}

# chain_row LABEL KIND
chain_row() {
    local commands=("$2_chain <events" "$2_query <events")
    agree same_bytes "${commands[@]}"
    race "${commands[@]}"
    time_row "$1" "${cpu[@]}" "at most 1.1"
}

section_chain() {
    heading "Chain: CPU time of operators over that of the same work as one query"
    need_events
    chain_row "filter, map, filter" stateless
    chain_row "filter, key-by, window, reduce" windowed
}
