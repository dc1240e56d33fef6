# A source job for publishers to send to: a publish source on unix:source, and an SSE sink on
# unix:sink. All that reaches the source is kept in "wire".

# ask CURL_ARGUMENT...: with the token, if there is one.
ask() {
    curl -q -sS --noproxy '*' ${MANTIS_TOKEN:+--oauth2-bearer "$MANTIS_TOKEN"} "$@"
}

# start_source [OPTION...]
# shellcheck disable=SC2120 # The suites give options.
start_source() {
    start source mantis-source publish --listen unix:source --subscriptions unix:sink "$@" \
        >>wire 2>source.err
    wait_until has source.err listening
}

# The sink follows the file, so that it outlasts any one source.
start_job() {
    : >wire
    start sink bash -c 'tail -s 0.02 -n +1 -f wire | mantis-sink sse --listen unix:sink' 2>sink.err
    wait_until has sink.err listening
    start_source
}

# subscriptions_are COUNT [APP]: as a publisher would be told.
subscriptions_are() {
    ask --unix-socket source "http://localhost/?app=${2-}" |
        jq -e "(.subscriptionList | length) == $1 and .subscriptions == .subscriptionList"
}

# subscribe NAME QUERY [PARAMETERS]: what it gets goes to NAME.sse.
subscribe() {
    start "$1" curl -q -sSN --noproxy '*' ${MANTIS_TOKEN:+--oauth2-bearer "$MANTIS_TOKEN"} \
        --unix-socket sink -G --data-urlencode "criterion=$2" "http://localhost/?${3-}" >"$1.sse"
}

# job_with QUERY: a job with one subscriber, "a", of which publishers will be told.
job_with() {
    start_job
    subscribe a "$1"
    wait_until subscriptions_are 1
}

has_received() {
    sed -n 's/^data: //p' "$1.sse" >"$1"
    has_lines "$1" "$2"
}

# receives NAME LINE...
receives() {
    wait_until has_received "$1" $(($# - 1))
    is "$@"
}

# wire_is LINE...: less what a publisher adds.
wire_is() {
    sed -E 's/,?"type":"EVENT","mantisStream":.*/}/' wire >plain
    is plain "$@"
}
