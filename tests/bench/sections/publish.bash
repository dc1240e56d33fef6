# shellcheck disable=SC2154 # tests/bench/run sets scratch and tools.

# With no sink behind it, the source says that nothing is wanted.
publish_to_nobody() {
    local source status=0
    mantis-source publish --listen "unix:$scratch/publish" --subscriptions "unix:$scratch/absent" \
        >"$scratch/published" &
    source=$!
    "$tools/idle-publisher" "unix:$scratch/publish" $((100 * EVENTS)) || status=$?
    kill "$source"
    wait "$source" && [[ ! -s $scratch/published ]] && return "$status"
}

section_publish() {
    heading "Publish: CPU time of a call to libpublish while nobody is subscribed"
    repeat "$RUNS" attempt publish_to_nobody >"$scratch/calls"
    row "mantis_publish()" "$(sort -n "$scratch/calls" | sed -n 1p)" ns ""
}
