# shellcheck disable=SC2154 # tests/bench/run sets scratch and tools, and race sets wall.

# serve_events QUERY_FILE: to a subscriber for each line. Prints how many events each got.
serve_events() {
    watched mantis-sink sse --wait-for "$(wc -l <"$1")" --slow block <events 2>&1 |
        "$tools/subscribers" "$1"
}

# rate_row LABEL MS
rate_row() {
    row "$1" $((EVENTS / $2)) M "" "events read a second; $2 ms"
}

section_subscribers() {
    local count peak commands=("serve_events w5.mql" "serve_events w1.mql")
    need_w5
    count=$(wc -l <w5.mql)
    heading "Subscribers: an SSE sink with a connection for each query of W5"
    echo "$w1_query" >w1.mql
    adds_up matches "$(by_mql w1 <events | wc -l)" "${commands[1]}"
    agree same_bytes "${commands[0]}" "cat w5.counts"
    peak=$(peak_kb)
    race "${commands[@]}"
    row "peak resident size" "$peak" MB "under 100"
    rate_row "$count subscribers" "${wall[0]}"
    rate_row "one subscriber, with W1" "${wall[1]}"
}
