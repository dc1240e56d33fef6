# shellcheck disable=SC2154 # lib/servers.bash sets bucket.

read_as_array() {
    sed '1s/^/[/; $!s/$/,/; $s/$/]/' "$1" | tr -d '\n' | watched mantis-source file --format json
}

read_as_object() {
    attempt "put_object $1 $1" && watched mantis-source s3 "s3://$bucket/$1"
}

# level_rows LABEL FUNCTION
level_rows() {
    local file peaks=()
    for file in large.tenth large; do
        agree same_bytes "$2 $file | cksum" "cksum <$file"
        peaks+=("$(peak_kb)")
        row "$1 of $(megabytes "$file")" "${peaks[-1]}" MB "under 32"
    done
    row "growth between those two" $((peaks[1] - peaks[0])) MB "under 1"
}

section_large() {
    heading "Large inputs: peak resident size of the source"
    need_large
    level_rows "a JSON array" read_as_array
    open_minio || return 0
    level_rows "an S3 object" read_as_object
    close_minio
}
