# shellcheck disable=SC2154 # lib/servers.bash sets brokers.

# The stall is what is measured: 5 seconds at the default size.
read_after_stall() {
    watched mantis-source kafka "$1" --brokers "$brokers" --until end |
        { sleep $((EVENTS / 200))e-3 && cat; }
}

section_backlog() {
    local compression
    heading "Backlog: peak resident size of a Kafka source behind a stalled reader"
    ready_kcat || return 0
    need_messages
    open_cluster none zstd
    for compression in none zstd; do
        attempt "kcat_writes $compression -X compression.codec=$compression"
        agree same_lines "read_after_stall $compression" "cat messages"
        row "compression: $compression" "$(peak_kb)" MB "under 100" "$(megabytes messages) waiting"
    done
    close_cluster
}
