# What the benchmark prints. The shell has only integers, so a figure is held in thousandths.

goals_met=0 goals_missed=0

die() {
    echo "bench: $*" >&2
    exit 1
}

# require_among CHOICES WORDS...
require_among() {
    local word words
    read -ra words <<<"${*:2}"
    for word in "${words[@]}"; do
        [[ " $1 " == *" $word "* ]] || die "\"$word\" is not one of: $1"
    done
}

describe_machine() {
    local model
    model=$(sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo)
    echo "$EVENTS events, best of $RUNS runs, on $(nproc) cores of ${model:-$HOSTTYPE}"
}

heading() {
    printf '\n%s\n' "$1"
}

skipped() {
    echo "  skipped $1"
}

megabytes() {
    echo "$(($(wc -c <"$1") / 1000000)) MB"
}

# ratio A B: A over B, in thousandths.
ratio() {
    echo $((1000 * $1 / $2))
}

# meets FIGURE GOAL: a goal is "at least N", "at most N" or "under N".
meets() {
    local bound
    printf -v bound %.0f "${2##* }e3"
    case ${2% *} in
    "at least") (($1 >= bound)) ;;
    "at most") (($1 <= bound)) ;;
    under) (($1 < bound)) ;;
    *) die "cannot read the goal \"$2\"" ;;
    esac
}

# row LABEL FIGURE UNIT GOAL [DETAIL]: the goal may be empty.
row() {
    local verdict=''
    if [[ -n $4 ]] && meets "$2" "$4"; then
        verdict=met goals_met=$((goals_met + 1))
    elif [[ -n $4 ]]; then
        verdict=MISSED goals_missed=$((goals_missed + 1))
    fi
    printf '  %-35s %7.2f %-2s  %-12s %-6s  %s\n' "$1" "${2}e-3" "$3" "$4" "$verdict" "${5-}"
}

# time_row LABEL MS BASE_MS GOAL: how many times as long one thing took as another.
time_row() {
    row "$1" "$(ratio "$2" "$3")" x "$4" "$2 ms against $3 ms"
}

conclude() {
    heading "Every answer checked was right. Goals: $goals_met met, $goals_missed missed."
}
