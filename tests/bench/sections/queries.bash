# shellcheck disable=SC2154 # race sets cpu.

# queries_row LABEL INPUT GOAL
queries_row() {
    local commands=("mql --queries w5.mql --count <$2" "by_mql w1 <$2")
    agree same_bytes "${commands[0]}" "cat w5.counts"
    race "${commands[@]}"
    time_row "$1" "${cpu[@]}" "$3"
}

section_queries() {
    need_w5
    need_unique_agents
    heading "Queries: CPU time of W5, $(wc -l <w5.mql) queries in one pass, over that of W1"
    queries_row "W5" events "at most 3"
    queries_row "W5, user agents that never repeat" unique-agents ""
}
