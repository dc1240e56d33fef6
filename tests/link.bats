#!/usr/bin/env bats
# The two ends of a link, run by hand.
# shellcheck disable=SC2154 # dial sets "line".

load helpers
load network

export MANTIS_LINK_TOKEN=sesame

# offer NAME [OPTION...]: a link sink, whose input stays open until finish.
offer() {
    mkfifo "$1.in"
    start "$1.holder" sleep 600 1<>"$1.in"
    start "$1" mantis-sink link --stats "${@:2}" <"$1.in" 2>"$1.err"
    wait_until has "$1.err" 'listening on'
}

# take NAME SINK[,SINK...] [OPTION...]: a link source, which writes to NAME.
take() {
    local sink addresses=''
    for sink in ${2//,/ }; do
        addresses+=,$(address_of "$sink")
    done
    # shellcheck disable=SC2094 # To start, NAME is not a file.
    start "$1" mantis-source link --stats --connect "${addresses#,}" "${@:3}" >"$1" 2>"$1.err"
}

all_end() {
    local name
    for name; do
        ends "$name" 0 || return
    done
}

@test "each worker gets a share from every sink, and both ends count what crossed" {
    offer a --to 2
    offer b --to 2 --listen unix:b.socket
    take x a,b --share 0/2
    take y a,b --share 1/2
    numbered 3000 | feed a
    numbered 1000 | feed b
    finish a b
    all_end x y
    sort x y | cmp - <({ numbered 3000 && numbered 1000; } | sort)
    counted a '.in == 3000 and .out == 3000'
    counted x ".in == $(wc -l <x) and .in > 0 and .out == .in"
    counted y ".in == $(wc -l <y) and .in > 0"
}

@test "a broadcast gives every worker everything, in order" {
    offer a --to 2 --route broadcast
    take x a --share 0/2
    take y a --share 1/2
    numbered 1000 | feed a
    finish a
    all_end x y
    numbered 1000 | cmp - x
    cmp x y
}

@test "a key group always reaches the same worker, and the watermark reaches all" {
    offer a --wired --to 2 --route key
    take x a --wired --share 0/2
    take y a --wired --share 1/2
    feed a '["group",511]' '{"n":1}' '["group",512]' '{"n":2}' '["group",0]' '{"n":3}' \
        '["watermark",5,6,1]' '["end",0]'
    finish a
    all_end x y
    is x '["unnumbered"]' '{"n":1}' '{"n":3}' '["watermark",5,6,1]' '["end",0]'
    is y '["unnumbered"]' '{"n":2}' '["watermark",5,6,1]' '["end",0]'
}

@test "the watermark is that of the slowest sink" {
    offer a --wired
    offer b --wired
    take x a,b --wired
    feed a '["watermark",9,9,1]' '{"n":1}'
    wait_until has x '{"n":1}'
    lacks x '["watermark",9'
    feed b '["watermark",4,4,1]'
    wait_until has x '["watermark",4,9,1]'
    feed b '["end",0]'
    wait_until has x '["watermark",9,9,1]'
}

@test "an input that stops without its end is not passed on as whole" {
    offer a --wired
    take x a --wired --retry-for 200ms
    feed a '{"n":1}'
    wait_until has x '{"n":1}'
    close_input a
    ends a 75
    ends x 1
    lacks x '["end"'
}

@test "by hand, an array is a bad line and not a control line" {
    offer a
    take x a --wired
    feed a '["end",0]' '{"n":1}'
    close_input a
    ends a 3
    ends x 0
    is x '["unnumbered"]' '{"n":1}' '["end",0]'
}

@test "a link blocks when full, and loses nothing" {
    padded 1 40000 >in
    make_stalled
    start a mantis-sink link --stats <in 2>a.err
    wait_until has a.err 'listening on'
    start x mantis-source link --connect "$(address_of a)" >stalled
    counts_reach a '.out > 0'
    counted a '.in < 40000'
    drain_stalled >out
    cmp in out
    all_end a x
}

@test "a worker that takes another's place gets what follows" {
    offer a
    take x a
    feed a '{"n":1}'
    wait_until has_lines x 1
    take y a
    ends x 1
    has x.err 'has taken its place'
    feed a '{"n":2}'
    finish a
    ends y 0
    is y '{"n":2}'
}

@test "a stranger is turned away, gets no event and disturbs nothing" {
    offer a
    take x a
    feed a '{"n":1}'
    wait_until has_lines x 1
    MANTIS_LINK_TOKEN=wrong exits 1 mantis-source link --connect "$(address_of a)"
    has err 'is not that of this job'
    exits 1 mantis-source link --connect "$(address_of a)" --share 0/2
    has err 'does not fit'
    for greeting in 'GET / HTTP/1.1' '["hello",1,0,1,""]' '["hello",2,0,1,"sesame"]' '["end",0]'; do
        dial a
        echo "$greeting" >&"$line"
        timeout "$PATIENCE" cat <&"$line" >answer
        holds 'map(.[0]) == ["refused"]' answer
    done
    for _ in {1..100}; do
        dial a
    done
    feed a '{"n":2}'
    finish a
    ends x 0
    is x '{"n":1}' '{"n":2}'
    lacks a.err sesame
}

@test "with no token, a link stays on this machine" {
    MANTIS_LINK_TOKEN='' exits 2 mantis-sink link --listen 0.0.0.0:0 </dev/null
    has err MANTIS_LINK_TOKEN
}

@test "TLS carries the stream, and only to those who trust the certificate" {
    make_certificate
    mv cert.pem other.pem
    make_certificate
    offer a --tls-cert cert.pem --tls-key key.pem
    address=$(address_of a)
    exits 1 mantis-source link --connect "$address" --tls-ca other.pem
    has err 'its certificate is not that of --tls-ca'
    exits 1 mantis-source link --connect "$address" --retry-for 200ms
    has err 'TLS must be on at both ends'
    take x a --tls-ca cert.pem
    padded 1 5000 | feed a
    finish a
    ends x 0
    padded 1 5000 | cmp - x
}
