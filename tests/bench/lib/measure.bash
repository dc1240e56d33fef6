# Running commands: for their time, their memory or their answer. A COMMAND is one string of shell.
# shellcheck disable=SC2154 # tests/bench/run sets scratch and tools.

# attempt COMMAND: runs it, and shows its stderr only if it fails, which ends the benchmark.
attempt() {
    eval "$1" 2>"$scratch/stderr" || die "status $? from $1"$'\n'"$(head "$scratch/stderr")"
}

# keep_least VARIABLE MS. The floor of 1 keeps a very short run from dividing by zero.
keep_least() {
    local ms=$(($2 > 0 ? $2 : 1))
    printf -v "$1" %d $((${!1:-ms} < ms ? ${!1:-ms} : ms))
}

# race COMMAND...: leaves the best milliseconds of each in the arrays cpu and wall. They take turns,
# so that a slow spell of the machine falls on all alike.
race() {
    local TIMEFORMAT='%3U %3S %3R' commands=("$@") round i user system real
    # shellcheck disable=SC2034 # The caller reads them.
    cpu=() wall=()
    for ((round = 0; round < RUNS; round++)); do
        for i in "${!commands[@]}"; do
            { time attempt "${commands[i]}" >/dev/null 2>&3; } 3>&2 2>"$scratch/time"
            read -r user system real <"$scratch/time"
            keep_least "cpu[$i]" $((10#${user/./} + 10#${system/./}))
            keep_least "wall[$i]" $((10#${real/./}))
        done
    done
}

# watched PROGRAM ARGUMENT...: runs it, and leaves its peak memory for peak_kb to give.
watched() {
    "$tools/peak-memory" "$scratch/peak" "$@"
}

peak_kb() {
    echo $(($(<"$scratch/peak") / 1000))
}

# memory_kb PID FIELD: a line of /proc/PID/status, which counts in units of 1,024 bytes.
memory_kb() {
    echo $(($(sed -n "s/^$2:[^0-9]*\([0-9]*\) kB/\1/p" "/proc/$1/status") * 1024 / 1000))
}

# agree COMPARE COMMAND COMMAND: ends the benchmark unless both write something, and the function
# COMPARE accepts the two files.
agree() {
    attempt "$2" >"$scratch/first"
    attempt "$3" >"$scratch/second"
    [[ -s $scratch/first ]] || die "no output from $2"
    "$1" "$scratch/first" "$scratch/second" >&2 || die "the answers differ: $2, and $3"
}

# adds_up FIELD TOTAL COMMAND: ends the benchmark unless that field of the rows has that total.
adds_up() {
    local total
    attempt "$3" >"$scratch/rows"
    total=$(jq -n --arg field "$1" 'reduce inputs[$field] as $n (0; . + $n)' "$scratch/rows")
    [[ $total == "$2" ]] || die "$1 adds up to $total, not $2, in $3"
}
