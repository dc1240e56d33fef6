# shellcheck disable=SC2154 # race sets cpu, and lib/peers.bash peers.

csv_by_source() {
    mantis-source file --format csv
}

csv_by_miller() {
    GOMAXPROCS=1 mlr --icsv --ojsonl cat
}

section_csv() {
    heading "CSV to events: times as fast as Miller, byte for byte"
    if [[ ${peers[*]} != *miller* ]]; then
        skipped "CSV: Miller is not among the peers"
        return
    fi
    need_csv
    need_tenth csv
    agree same_values csv_by_{source,miller}" <csv.tenth"
    race "csv_by_source <csv" "csv_by_miller <csv.tenth"
    local ours=$(($(wc -c <csv) / cpu[0])) theirs=$(($(wc -c <csv.tenth) / cpu[1]))
    row "the file source" "$(ratio "$ours" "$theirs")" x "at least 5" \
        "$((ours / 1000)) MB/s against $((theirs / 1000))"
}
