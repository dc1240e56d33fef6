# shellcheck disable=SC2154 # race sets cpu, and lib/workloads.bash the query.

# One launch is too short for the shell's clock.
launches=20

start_mql() {
    mql "$w1_query" <<<'{"status":500}'
}

start_stage() {
    mantis-stage mql "$w1_query" <<<'{"status":500}'
}

start_jq() {
    by_jq w1 <<<'{"status":500}'
}

section_startup() {
    heading "Start-up: CPU time of $launches launches on one event, over that of $(jq --version)"
    agree same_bytes start_mql start_jq
    agree same_bytes start_stage start_jq
    race "repeat $launches start_"{mql,stage,jq}
    time_row mql "${cpu[0]}" "${cpu[2]}" "at most 1.0"
    time_row mantis-stage "${cpu[1]}" "${cpu[2]}" "at most 1.0"
}
