#!/usr/bin/env bats
# The SSE sink and subscribers that stop reading. Unix sockets hold little, so queues fill soon.

load helpers
load network

@test "for one that stops reading, received plus dropped is matched, and another gets everything" {
    serve sink --listen unix:socket --queue 256K
    subscribe quick sink
    subscribe told sink enableMetaMessages=true 'criterion=select * where n > 100'
    subscribe packed sink metaMessagesSec=250 mantis.EnableCompressedBinary=true
    subscribe untold sink
    signal told STOP
    signal untold STOP
    for last in {200..2000..200}; do
        padded $((last - 199)) "$last" | feed sink
        wait_until has_events quick "$last"
    done
    signal told CONT
    signal untold CONT
    wait_until has told droppedMessageCount
    finish sink
    for name in quick told packed untold; do
        ends "$name" 0
    done
    events quick | cmp - <(padded 1 2000)
    lacks packed droppedMessageCount

    sed -n 's/^data: //p' told >messages
    dropped=$((1900 - $(events told | wc -l)))
    holds "map(select(.value)) | (map(.value | tonumber) | add) == $dropped and
        .[-1].total == $dropped and .[0].time > 1e12" messages
    in_comments=$(awk '/^: dropped/ { sum += $3 } END { print sum }' untold)
    ((in_comments > 0 && in_comments + $(events untold | wc -l) == 2000))
    counted sink ".dropped == $dropped + $in_comments"
}

@test "a member that stops reading leaves its turns to the others" {
    serve sink --listen unix:socket --queue 256K
    subscribe quick sink clientId=team
    subscribe stopped sink clientId=team
    signal stopped STOP
    for last in {200..2000..200}; do
        padded $((last - 199)) "$last" | feed sink
        wait_until grep -E "\"n\":($last|$((last - 1)))," quick
    done
    signal stopped CONT
    finish sink
    ends quick 0
    ends stopped 0
    events quick stopped | sort -t: -k2n | cmp - <(padded 1 2000)
    has_events quick 1001
}

# Leaves "sink" held up by the subscriber "stopped", with "quick" subscribed too.
hold_up() {
    padded 1 4000 >in
    start sink mantis-sink sse --listen unix:socket --slow block --queue 16K --linger 1ms \
        --wait-for 2 --stats <in 2>sink.err
    wait_until has sink.err listening
    subscribe stopped sink
    signal stopped STOP
    subscribe quick sink
    wait_until has_events quick 16
    counts_reach sink '.out > 0 and .out < 8000'
}

@test "--slow block holds up the input and loses nothing" {
    hold_up
    signal stopped CONT
    ends sink 0
    for name in quick stopped; do
        ends "$name" 0
        events "$name" | cmp - in
    done
    counted sink '.dropped == 0 and .out == 8000'
}

@test "--slow block goes on once the subscriber that held it up has gone" {
    hold_up
    signal stopped KILL
    ends sink 0
    ends quick 0
    events quick | cmp - in
}

@test "--slow block does not hold up a signal" {
    hold_up
    signal sink TERM
    ends sink 0
    ends quick 0
    lacks quick ': end'
}

@test "at the end, one that takes nothing for --linger is given up on" {
    serve sink --listen unix:socket --linger 100ms
    subscribe stopped sink
    signal stopped STOP
    padded 1 2000 | feed sink
    finish sink
    has sink.err 'gave up on subscribers'
    signal stopped CONT
    ends stopped 0
    lacks stopped ': end'
}

@test "an event larger than the queue gets through" {
    serve sink --listen unix:socket --queue 1K
    subscribe all sink
    echo "{\"s\":\"$(repeated x 2000000)\"}" >in
    feed sink <in
    finish sink
    ends all 0
    events all | cmp - in
}
