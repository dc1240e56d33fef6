# shellcheck disable=SC2154 # tests/bench/run sets scratch, and lib/inputs.bash keys_ts.

keys_query='select user, count(*) as n, sum(bytes) as bytes from stream window 10 group by user'

# event_after SECONDS
event_after() {
    echo "{\"ts\":$((keys_ts + 1000 * $1)),\"user\":\"user-1\",\"bytes\":1}"
}

# await_rows COUNT BYTES: reads that many rows, each of one event of that size.
await_rows() {
    local found
    found=$(timeout 120 head -n "$1" | grep -cF "\"n\":1,\"bytes\":$2}") || true
    ((found == $1)) || die "a closed window gave $found right rows, not $1"
}

# The input stays open, so that mql lives on after its window has closed.
section_keys() {
    local pid input rows
    heading "Keys: resident size with $EVENTS live keys, each with a count and a sum"
    need_keys
    mkfifo "$scratch"/keys-{in,out}
    mql --time ts "$keys_query" <"$scratch/keys-in" >"$scratch/keys-out" &
    pid=$!
    exec {input}>"$scratch/keys-in" {rows}<"$scratch/keys-out"

    { cat keys && event_after 60; } >&"$input" || die "mql stopped reading keys"
    await_rows "$EVENTS" 1500 <&"$rows"
    # The row of a second window shows that mql has quite finished with the first.
    event_after 120 >&"$input"
    await_rows 1 1 <&"$rows"
    row "at the peak" "$(memory_kb "$pid" VmHWM)" MB "under 200"
    row "after the window has closed" "$(memory_kb "$pid" VmRSS)" MB "under 16"

    exec {input}>&-
    await_rows 1 1 <&"$rows"
    exec {rows}<&-
    wait "$pid" || die "status $? from mql on keys"
    rm "$scratch"/keys-{in,out}
}
