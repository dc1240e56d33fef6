# shellcheck disable=SC2154 # race sets cpu and wall, and lib/workloads.bash the query.

# write_job NAME PIPELINE
write_job() {
    printf '%s\n' "$2" >"$scratch/$1"
}

run_job() {
    mantis run --quiet "$scratch/$1"
}

write_w4_job() {
    write_job "w4-$1" "mantis-source file events |
        mql --threads 1 --workers $1 --time ts '$w4_query'"
}

# The job does not end by itself, so that it is the first event that is timed, and not the last.
time_first_event() {
    local start=${EPOCHREALTIME/./} event
    run_job first | {
        read -r event && [[ $event == '{"status":'* ]] && echo $((${EPOCHREALTIME/./} - start))
    }
}

section_job() {
    local round first=''
    heading "Job: W4 on two workers over the CPU time of mql; and the time to the first event"
    need_events
    write_w4_job 2
    agree same_windows "run_job w4-2" "by_mql w4 <events"
    race "run_job w4-2" "by_mql w4 <events"
    time_row W4 "${cpu[@]}" "at most 1.6"
    write_job first "mantis-source synthetic --rate 100 | mantis-stage --workers 2 map status"
    for ((round = 0; round < RUNS; round++)); do
        attempt time_first_event >"$scratch/time"
        keep_least first "$(<"$scratch/time")"
    done
    row "first event, through 3 stages" "$first" ms "under 100"
}
