# shellcheck disable=SC2154 # tests/bench/run sets scratch and tools.

# shellcheck disable=SC2094 # It is a FIFO.
measure_latency() {
    mantis-sink sse <"$scratch/latency-in" 2>&1 |
        "$tools/latency" "$scratch/latency-in" $((EVENTS / 20))
}

section_latency() {
    local median p99 worst
    heading "Latency: from the SSE sink's input to a subscriber, at 10,000 events a second"
    mkfifo "$scratch/latency-in"
    repeat "$RUNS" attempt measure_latency >"$scratch/delays"
    read -r median p99 worst <<<"$(sort -k 2,2n "$scratch/delays")"
    row median "$median" ms ""
    row p99 "$p99" ms "under 5"
    row worst "$worst" ms ""
    rm "$scratch/latency-in"
}
