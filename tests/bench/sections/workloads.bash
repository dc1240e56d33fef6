# shellcheck disable=SC2154 # find_peers sets peers.

section_workloads() {
    local workload
    heading "Workloads: our speed over the peer's, in CPU time on one thread"
    need_events
    for workload in $WORKLOADS; do
        contest "${workload^}" "$workload" events "at least 1.0" "${peers[@]}"
    done
}
