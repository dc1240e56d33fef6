# shellcheck disable=SC2154 # race sets cpu, and lib/workloads.bash the query.

w1_as_pipeline() {
    mantis-source file events | mantis-stage --threads 1 mql "$w1_query" | mantis-sink
}

section_pipeline() {
    heading "Pipeline: CPU time of source, stage and sink over that of mql"
    need_events
    agree same_bytes w1_as_pipeline "by_mql w1 <events"
    race w1_as_pipeline "by_mql w1 <events"
    time_row W1 "${cpu[@]}" "at most 1.4"
}
