#!/usr/bin/env bats
# The benchmark's sections on connectors, on an input too small for their figures to mean anything.

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export EVENTS=10002 RUNS=1 PEERS=miller SHARED=$PWD/absent # bench.bats has other inputs.
    bench=$BATS_TEST_DIRNAME/run
}

# wrap PROGRAM SCRIPT: puts a stand-in first on PATH. The script calls the program as "real".
wrap() {
    printf '#!/usr/bin/env bash\nreal() { %q "$@"; }\n%s\n' "$(command -v "$1")" "$2" >"$1"
    chmod +x "$1"
    PATH=$PWD:$PATH
}

finds_it_wrong() {
    run "$bench" "$1"
    [ "$status" -eq 1 ]
    [[ $output == *"the answers differ"* ]]
}

@test "the sections on connectors run" {
    BEFORE=$(dirname "$(command -v mantis-source)") run "$bench" files csv large kafka backlog
    [ "$status" -eq 0 ]
    [[ $output == *"against BEFORE"*"JSON array"*S3*"  sink  "*"compression: zstd"* ]]
}

@test "a source that loses an event fails the run" {
    wrap mantis-source 'real "$@" | sed 1d'
    for section in files large kafka backlog; do
        finds_it_wrong "$section"
    done
    ! command -v mlr || finds_it_wrong csv
}

@test "a Kafka sink that loses an event fails the run" {
    wrap mantis-sink 'sed 1d | real "$@"'
    finds_it_wrong kafka
}
