#!/usr/bin/env bats
# The SSE sink: what a subscriber can ask for, and how a stream begins and ends.

load helpers
load network

@test "a subscriber gets the headers of a stream, each event as it was, and the end" {
    serve sink
    subscribe all sink
    has all.head 'Content-Type: text/event-stream' 'Pragma: no-cache' \
        'Cache-Control: no-cache, no-store, max-age=0, must-revalidate'
    lacks all.head Access-Control
    feed sink '{"n": 1e3}'
    wait_until has_events all 1
    feed sink $'{"n":\r2}\r'
    finish sink
    ends all 0
    is all 'data: {"n": 1e3}' '' 'data: {"n": 2}' '' ': end' ''
    counted sink '.in == 2 and .out == 2 and .dropped == 0'
}

@test "criterion filters and projects, mql only filters, and filter looks for text" {
    serve sink
    subscribe criterion sink 'criterion=select k from stream where k == "b"'
    subscribe mql sink 'mql=select k from stream where n > 1'
    subscribe both sink 'criterion=select k where k == "b"' 'mql=select * where n < 3'
    subscribe terms sink 'filter="b",3'
    subscribe first sink 'mql=select * where n == 1' 'mql=select * where n == 2'
    subscribe timed sink 'criterion=select k where k == "a"' time=n
    feed sink '{"n":1,"k":"a"}' '{"n":2,"k":"b"}' '{"n":3,"k":"b"}'
    finish sink
    received criterion '{"k":"b"}' '{"k":"b"}'
    received mql '{"n":2,"k":"b"}' '{"n":3,"k":"b"}'
    received both '{"k":"b"}'
    received terms '{"n":3,"k":"b"}'
    received first '{"n":1,"k":"a"}'
    ends timed 0
    events timed | holds '. == [{k: "a", n: 1}]' -
}

@test "from selects on an event's tag, and from stream takes defaultStream" {
    serve sink
    subscribe usual sink 'criterion=select n from stream where n == 1'
    subscribe named sink 'criterion=select n from logs'
    feed sink '{"n":1,"mantisStream":"defaultStream"}' '{"n":2,"mantisStream":"logs"}'
    finish sink
    ends usual 0
    ends named 0
    events usual named | holds 'map(.n) == [1, 2]' -
}

@test "the members of a client share its events exactly, and others get them all" {
    serve sink
    subscribe a sink clientId=team groupId=ignored
    subscribe b sink clientId=team
    subscribe c sink groupId=team
    subscribe other sink clientId=other
    subscribe nameless sink
    numbered 300 | feed sink
    finish sink
    for name in a b c other nameless; do
        ends "$name" 0
    done
    events a b c | sort -t: -k2n | diff - <(numbered 300)
    for name in a b c; do
        events "$name" | holds 'length == 100' -
    done
    events other | diff - <(numbered 300)
    events nameless | diff - <(numbered 300)
}

@test "events are filtered before they are dealt" {
    serve sink
    subscribe low sink clientId=team 'mql=select * where n <= 2'
    subscribe high sink clientId=team 'mql=select * where n > 2'
    subscribe own sink clientId=team 'criterion=select * where n == 3'
    numbered 4 | feed sink
    finish sink
    received low '{"n":1}' '{"n":2}'
    received high '{"n":3}' '{"n":4}'
    received own '{"n":3}'
}

@test "when a member leaves, the rest get its share" {
    serve sink
    subscribe stays sink clientId=team 'criterion=select * where n > 0'
    level=$(descriptors sink)
    subscribe leaves sink clientId=team 'criterion=select * where n > 0'
    signal leaves TERM
    wait_until has_descriptors sink "$level"
    numbered 2 | feed sink
    finish sink
    received stays '{"n":1}' '{"n":2}'
}

@test "a subscriptionId keeps its first query while it is in use" {
    serve sink
    subscribe first sink clientId=team subscriptionId=s 'criterion=select * where n <= 2'
    subscribe second sink clientId=team subscriptionId=s 'criterion=select * where n > 2'
    numbered 4 | feed sink
    finish sink
    ends first 0
    ends second 0
    events first second | sort | diff - <(numbered 2)
}

@test "a new connection to a seat closes the old one, which is not told of an end" {
    serve sink
    subscribe old sink clientId=team slotId=0
    subscribe old_id sink id=7
    subscribe elsewhere sink clientId=other slotId=0
    subscribe new sink clientId=team slotId=0
    subscribe new_id sink id=7
    ends old 0
    ends old_id 0
    numbered 2 | feed sink
    finish sink
    is old
    is old_id
    for name in new new_id elsewhere; do
        received "$name" '{"n":1}' '{"n":2}'
    done
}

@test "sample and sampleMSec send the latest event of a period, and samplePerSec the first few" {
    serve sink
    subscribe daily sink sample=86400
    subscribe often sink sample=86400 sampleMSec=50
    subscribe few sink samplePerSec=2
    subscribe all sink samplePerSec=-1
    numbered 100 | feed sink
    wait_until has often '{"n":100}'
    is daily
    finish sink
    received daily '{"n":100}'
    ends few 0
    events few | holds 'length < 100 and .[0].n == 1' -
    ends all 0
    has_events all 100
}

@test "pings go to those who ask for them" {
    serve sink
    subscribe quiet sink enablePings=false
    subscribe usual sink enablePings=true
    subscribe quick sink heartbeatSec=1
    wait_until has usual 'data: ping'
    wait_until has quick 'data: ping'
    lacks quiet data
}

@test "a compressed batch is Snappy in Base64, and an event that holds the delimiter goes plain" {
    serve sink
    subscribe usual sink mantis.EnableCompressedBinary=true
    subscribe own sink mantis.EnableCompressedBinary=true 'mantis.CompressionDelimiter=|'
    subscribe off sink mantis.EnableCompressedBinary=false
    feed sink '{"n":1}' '{"n":"$$$"}'
    finish sink
    ends usual 0
    # So little is stored as it is, after its length and the tag of a literal.
    is usual "data: $(printf '\x0a\x24{"n":1}$$$' | base64)" '' 'data: {"n":"$$$"}' '' ': end' ''
    ends own 0
    sed -n 's/^data: //p' own | base64 -d | tail -c 2 | cmp - <(printf '}|')
    received off '{"n":1}' '{"n":"$$$"}'
}

@test "a bad query gets 400 and the parser's message, and the rest carry on" {
    serve sink
    subscribe good sink clientId=team
    for parameter in criterion mql; do
        answers 400 sink --get -d clientId=team --data-urlencode "$parameter=select * window ten"
        has out "$parameter:1:" '"ten"' '^~~'
    done
    answers 400 sink --get -d criterion=true --data-urlencode 'time=1 +'
    answers 400 sink --get --data-urlencode 'criterion=select * where s ==~ /(/'
    answers 400 sink --get -d sampleMSec=49
    has out 'sampleMSec must be a whole number from 50'
    answers 405 sink -d '{}'
    feed sink '{"n":1}'
    finish sink
    received good '{"n":1}'
}

@test "a subscription whose regex is too costly is ended, and the rest carry on" {
    serve sink
    costly='select * where s ==~ /(a+)+\1b/'
    subscribe criterion sink "criterion=$costly"
    subscribe filter sink clientId=team "mql=$costly"
    subscribe good sink clientId=team
    event="{\"s\":\"$(repeated a 40)cb\"}"
    feed sink "$event"
    for name in criterion filter; do
        ends "$name" 0
        has "$name" 'event: error' 'too costly'
        lacks "$name" ': end'
    done
    feed sink "$event"
    finish sink
    received good "$event" "$event"
}

@test "a bad line costs only itself" {
    serve sink
    subscribe all sink
    feed sink '{"n":1}' '{"n":' '[1]' '{"n":2}'
    close_input sink
    ends sink 3
    received all '{"n":1}' '{"n":2}'
    counted sink '.in == 4 and .rejected == 2'
}

@test "--wait-for holds the input until so many have subscribed, members counting singly" {
    numbered 2 >in
    start sink mantis-sink sse --wait-for 3 <in 2>sink.err
    wait_until has sink.err listening
    subscribe early sink
    answers 400 sink --get -d 'criterion=('
    subscribe a sink clientId=team
    subscribe b sink clientId=team
    ends sink 0
    received early '{"n":1}' '{"n":2}'
    ends a 0
    ends b 0
    events a b | sort | diff - in
}

@test "--wait-for does not count a connection that has lost its seat" {
    numbered 1 >in
    start sink mantis-sink sse --wait-for 2 <in 2>sink.err
    wait_until has sink.err listening
    subscribe old sink id=7
    subscribe new sink id=7
    ends old 0
    subscribe other sink
    ends sink 0
    received new '{"n":1}'
    received other '{"n":1}'
}

@test "with nobody subscribed, the input is read and discarded" {
    requests 1000 | exits 0 mantis-sink sse --stats
    stats_say '.in == 1000 and .out == 0 and .dropped == 0'
}

@test "a signal sends what is held, but no end" {
    for name in INT TERM; do
        serve sink
        subscribe held sink sample=86400
        feed sink '{"n":1}'
        counts_reach sink '.in == 1'
        signal sink "$name"
        finish sink
        ends held 0
        is held 'data: {"n":1}' ''
    done
}

@test "a signal ends a sink that is still waiting for subscribers" {
    serve sink --wait-for 1
    signal sink TERM
    finish sink
}

@test "wrong options are refused" {
    refuses '--slow takes drop or block' mantis-sink sse --slow wait
    refuses '--wait-for is more than' mantis-sink sse --wait-for 3 --max-connections 2
}
