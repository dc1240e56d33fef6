# shellcheck disable=SC2154 # race sets wall.

# The most that two threads could gain here. Two virtual cores may be halves of one.
twice_at_once() {
    by_mql w1 <events &
    by_mql w1 <events && wait $!
}

section_threads() {
    local workload commands
    heading "Threads: wall time on one over that on two, with the same bytes out"
    if (($(nproc) < 2)); then
        skipped "all: there is one core"
        return
    fi
    need_events
    for workload in $WORKLOADS; do
        commands=("by_mql $workload 1 <events" "by_mql $workload 2 <events")
        agree same_bytes "${commands[@]}"
        race "${commands[@]}"
        time_row "${workload^}" "${wall[@]}" "at least 1.6"
    done
    race "by_mql w1 <events" twice_at_once
    time_row "W1 in two unrelated processes" $((2 * wall[0])) "${wall[1]}" ""
}
