# shellcheck disable=SC2154 # race sets cpu, and keys.bash the query.

count_by_user() {
    mql --threads 1 --time ts "$keys_query"
}

# scaling_row LABEL COMMAND FILE FIELD: FIELD, in the rows, counts the events.
scaling_row() {
    need_tenth "$3"
    adds_up "$4" "$EVENTS" "$2 <$3"
    race "$2 <$3" "$2 <$3.tenth"
    time_row "$1" "${cpu[@]}" "at most 11"
}

section_scaling() {
    heading "Scaling: CPU time on the whole input over that on a tenth"
    need_events
    need_keys
    scaling_row "ten times the events, W4" "by_mql w4" events 'COUNT(*)'
    scaling_row "ten times the keys" count_by_user keys n
}
