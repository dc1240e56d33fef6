# What the suites of the sse, http and tcp connectors share. Load it after the helpers.

load network
load servers

# listen NAME SOURCE [OPTION...]: a source that writes to NAME.out and reports to NAME.err.
listen() {
    rm -f "$1.err"
    start "$1" mantis-source "${@:2}" --stats >>"$1.out" 2>"$1.err" </dev/null
    wait_until has "$1.err" 'listening on'
}

# stop NAME [STATUS]
stop() {
    signal "$1" TERM
    ends "$1" "${2:-0}"
}

# posts STATUS NAME [CURL_ARGUMENT...]: standard input, to a source. The reply is in "out".
posts() {
    answers "$1" "$2" --data-binary @- "${@:3}"
}

# pour NAME: standard input, down a connection of its own.
pour() {
    local address
    address=$(address_of "$1")
    cat >"/dev/tcp/127.0.0.1/${address##*:}"
}

# same FILE: as standard input.
same() {
    cmp - "$1"
}
