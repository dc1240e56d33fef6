# The step is fixed and short beside the input's 100 s, so every length writes about as many rows.
# shellcheck disable=SC2154 # race sets cpu.

step_ms=100
overlaps=(2 10 100)

# slide AGGREGATE OVERLAP
slide() {
    mql --threads 1 --time ts "select country, count(*) as n, $1 as value from stream
                               window $(($2 * step_ms))ms ${step_ms}ms group by country"
}

sliding_rows() {
    local aggregate=$1 commands=() overlap i
    for overlap in "${overlaps[@]}"; do
        commands+=("slide '$aggregate' $overlap <events")
        adds_up n $((overlap * EVENTS)) "${commands[-1]}" # Each event is in that many windows.
    done
    race "${commands[@]}"
    for ((i = 1; i < ${#overlaps[@]}; i++)); do
        time_row "count, $aggregate: ${overlaps[i]} steps" "${cpu[i]}" "${cpu[0]}" "at most 1.1"
    done
}

section_sliding() {
    heading "Sliding windows: CPU time over that of a window ${overlaps[0]} steps long"
    need_events
    sliding_rows 'sum(bytes)'
    sliding_rows 'p99(latency_ms)'
}
