# shellcheck disable=SC2154 # find_peers sets peers.

section_shapes() {
    local shape workload
    heading "Other shapes: our speed over the peer's, with keys in any order or text not in ASCII"
    for shape in shuffled utf8 escaped; do
        need_reshaped "$shape"
        for workload in $WORKLOADS; do
            contest "${workload^}, $shape," "$workload" "$shape" "at least 1.0" "${peers[0]}"
        done
    done
    if [[ $WORKLOADS == *w3* ]]; then # The usual input has so few agents that a memo knows them all.
        need_unique_agents
        contest "W3, no agent twice," w3 unique-agents "" "${peers[0]}"
    fi
}
