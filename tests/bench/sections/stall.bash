# shellcheck disable=SC2154 # tests/bench/run sets scratch.

# sizes_of PID: the resident size of that process and each of its children, one a line.
sizes_of() {
    local pid
    for pid in "$1" $(<"/proc/$1/task/$1/children"); do
        memory_kb "$pid" VmRSS
    done
}

# The stall is what is measured: at the default size, 2 seconds to fill up and then 5 more.
section_stall() {
    local job stalled
    heading "Stall: resident size of each process of a job whose last stage is not read"
    write_job stall "mantis-source --workers 2 synthetic | mantis-stage --workers 2 map '*, 1 as one' |
        mantis-stage --workers 2 key-by status exec cat --stateless"
    mkfifo "$scratch/stalled"
    mantis run --quiet "$scratch/stall" >"$scratch/stalled" &
    job=$!
    exec {stalled}<"$scratch/stalled"
    read -r -u "$stalled" _ || die "no output from the job"
    sleep $((EVENTS / 500))e-3
    sizes_of "$job" >"$scratch/before"
    sleep $((EVENTS / 200))e-3
    sizes_of "$job" | paste "$scratch/before" - >"$scratch/sizes"
    exec {stalled}<&-
    wait "$job" || die "status $? from the stalled job"
    row "the largest of $(wc -l <"$scratch/sizes")" "$(cut -f 2 "$scratch/sizes" | sort -n | tail -n 1)" MB ""
    row "the most that one has grown" "$(awk '$2 - $1 > most { most = $2 - $1 } END { print most + 0 }' \
        "$scratch/sizes")" MB "under 1"
}
