#!/usr/bin/env bats
# libpublish, in an application: fixtures/publisher.c.

load helpers
load publishing

setup_file() {
    local flags
    read -ra flags <<<"$MANTIS_TEST_CFLAGS"
    cc "${flags[@]}" -D_GNU_SOURCE -I"$MANTIS_BUILD/include" -o "$BATS_FILE_TMPDIR/publisher" \
        "$BATS_TEST_DIRNAME/fixtures/publisher.c" "$MANTIS_BUILD/libpublish.a" \
        -Wl,--wrap=malloc -lev -lcurl -lpcre2-8 -lm -pthread
    PATH=$BATS_FILE_TMPDIR:$PATH
}

@test "every event of eight threads is accounted for, and each thread's keep their order" {
    job_with 'select thread, n where n >= 500'
    exits 0 publisher threads unix:source </dev/null
    holds '. == [{waiting: 0, sent: 12000, unmatched: 4000, rejected: 0, dropped: 0,
        enqueued: 16000, full: 0}]' out
    holds 'group_by(.thread) | length == 8 and all(map(.n) == [range(500; 2000)])' wire
}

@test "while the source is stopped the queue fills, and no caller waits" {
    job_with 'select *'
    start_live publisher threads unix:source --queue 4K
    wait_until has err ready
    signal source STOP
    send go
    wait_until has err published
    signal source CONT
    end_input
    ends job 0
    holds '.[0] | .full > 0 and .dropped >= .full and .enqueued + .full == 16000 and
        .sent + .dropped == 16000 and .waiting == 0' out
}

@test "a flush returns though another thread never pauses" {
    job_with 'select n'
    exits 0 publisher flush unix:source --queue 16K
}

@test "with no subscriber, a call makes no allocation and no system call" {
    start_source
    run publisher unwanted unix:source
    [ "$status" -ne 77 ] || skip "no allocation, but there is no seccomp here to see system calls"
    [ "$status" -eq 0 ]
}

@test "an event may span lines, and what is not one event is rejected" {
    job_with 'select *'
    printf '%s\0' $'{\n "n": 1,\n "card": 2\n}\n' '' '[1]' '{"card":' $'{"n":1}\n{"n":2}' \
        '{"n":[[[1]]]}' "{\"s\":\"$(repeated x 1024)\"}" ' {} ' '{"n":2}' >in
    exits 0 publisher given unix:source --mask card --max-depth 3 --max-event 1K <in
    holds '.[0] | .sent == 3 and .rejected == 6' out
    wire_is '{"n":1,"card":"***"}' '{}' '{"n":2}'
}

@test "an event too long for a request costs only itself" {
    job_with 'select *'
    printf '%s\0' '{"n":1}' "{\"s\":\"$(repeated x 1M)\"}" "{\"s\":\"$(repeated x 1000K)\"}" \
        '{"n":2}' >in
    exits 0 publisher given unix:source <in
    holds '.[0] | .sent == 3 and .rejected == 1' out
    holds 'map(.n) == [1, null, 2]' wire
}

@test "NULL, too many streams and a lack of descriptors are answered as the header says" {
    start_source
    exits 0 publisher edges unix:source
}

@test "a wrong address or option is refused with a message" {
    exits 1 publisher given nowhere
    has err 'is not an address'
    exits 1 publisher given unix:source --frobnicate
    has err 'unknown option --frobnicate'
    exits 1 publisher given unix:source --queue 1
    has err --queue
}
