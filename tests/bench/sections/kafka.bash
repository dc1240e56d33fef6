# shellcheck disable=SC2154 # race sets cpu, and lib/servers.bash brokers and spread.

source_reads() {
    mantis-source kafka "$1" --brokers "$brokers" --until end
}

sink_writes() {
    mantis-sink kafka "$1" --brokers "$brokers" "${spread[@]}" <messages
}

section_kafka() {
    heading "Kafka: CPU time for $((EVENTS / 2)) messages, over that of kcat"
    ready_kcat || return 0
    need_messages
    open_cluster by-kcat by-sink
    attempt "kcat_writes by-kcat"
    agree same_lines "source_reads by-kcat" "cat messages"
    attempt "sink_writes by-sink"
    agree same_lines "kcat_reads by-sink" "cat messages"
    race {source,kcat}"_reads by-kcat"
    time_row source "${cpu[@]}" "at most 1.2"
    race {sink,kcat}"_writes by-sink"
    time_row sink "${cpu[@]}" "at most 1.2"
    close_cluster
}
