# shellcheck disable=SC2154 # race sets cpu, and tests/bench/run sets scratch.

# A fold cannot be combined before the link, so every event crosses it.
write_shuffle_job() {
    write_job "shuffle-$1" "mantis-source file events | mantis-stage --threads 1 --workers $1 \\
        key-by user_id window 1000d --time ts fold 'n + 1 as n' | mql 'select sum(n) as n'"
}

# per_event_rows NAME LABEL
per_event_rows() {
    local counts=(2 8 32) i
    race "run_job $1-"{2,8,32}
    for i in "${!counts[@]}"; do
        row "$2, ${counts[i]} workers" "$(ratio $((cpu[i] * 1000)) "$EVENTS")" us "" "${cpu[i]} ms"
    done
}

section_workers() {
    local count
    heading "Workers: CPU time for each event, start-up included"
    need_events
    for count in 2 8 32; do
        write_w4_job "$count"
        write_shuffle_job "$count"
        agree same_windows "run_job w4-$count" "by_mql w4 <events"
        adds_up n "$EVENTS" "run_job shuffle-$count"
    done
    per_event_rows w4 W4
    per_event_rows shuffle "every event routed"
}
