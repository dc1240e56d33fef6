#!/usr/bin/env bats
# tests/run must count truly, and must not pass a suite that went wrong in any way.

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# The bats inside must take nothing from the one outside, which also puts its internals on PATH.
run_suites() {
    run env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" MANTIS_BUILD="$PWD" \
        TEST_TIMEOUT="${limit:-60}" "$BATS_TEST_DIRNAME/../run" "$@"
}

# bats_suite FILE BODY...
bats_suite() {
    local body
    for body in "${@:2}"; do
        printf '@%s "%s" {\n%s\n}\n' test "$body" "$body"
    done >"$1"
}

# cmocka_suite PROGRAM BODY...
cmocka_suite() {
    local i
    {
        printf '#include <%s.h>\n' setjmp stdarg stddef stdint stdlib unistd cmocka
        for ((i = 2; i <= $#; i++)); do echo "static void t$i(void **state) { ${!i}; }"; done
        echo 'int main(void) { const struct CMUnitTest tests[] = {'
        for ((i = 2; i <= $#; i++)); do echo "cmocka_unit_test(t$i),"; done
        echo '}; return cmocka_run_group_tests(tests, NULL, NULL); }'
    } | cc -o "$1" -x c - -lcmocka
}

ends_with() {
    [ "$status" -eq "$1" ]
    [ "${lines[-1]}" = "$2" ]
}

@test "passes and skips of both kinds of suite are added up" {
    bats_suite a.bats true : skip
    cmocka_suite unit 'assert_true(1)' 'skip()'
    run_suites a.bats ./unit
    ends_with 0 "3 passed, 0 failed, 2 skipped"
}

@test "each failed test is counted once, and shown" {
    bats_suite a.bats true 'test 1 = 2'
    cmocka_suite unit 'assert_int_equal(3, 4)' 'assert_true(1)'
    run_suites a.bats ./unit
    ends_with 1 "2 passed, 2 failed"
    [[ $output == *"test 1 = 2"* && $output == *"3 != "*4* ]]
}

@test "a crash fails the test it was in, and those after it" {
    cmocka_suite unit 'assert_true(1)' 'abort()' 'assert_true(1)'
    run_suites ./unit
    ends_with 1 "1 passed, 2 failed"
}

@test "a hung suite is ended, and fails" {
    cmocka_suite unit 'pause()'
    limit=1 run_suites ./unit
    ends_with 1 "0 passed, 1 failed"
    [[ $output == *"timed out"* ]]
}

@test "a suite fails if it exits badly after its last test" {
    cmocka_suite unit 'atexit(abort)'
    run_suites ./unit
    ends_with 1 "1 passed, 1 failed"
}

@test "a suite that runs no test fails" {
    run_suites /bin/true
    ends_with 1 "0 passed, 1 failed"
}

@test "a sanitizer's report fails a test that ignores both stderr and status" {
    for fault in 'return 1 << (argc + 40)' 'return ((char *)malloc(1))[argc]' \
        'for (int i = 0; i < 9; i++) *argv = malloc(1)'; do
        cc -fsanitize=address,undefined -fno-sanitize-recover=all -include stdlib.h -o faulty \
            -x c - <<<"int main(int argc, char **argv) { $fault; }"
        bats_suite a.bats './faulty 2>/dev/null || true'
        run_suites a.bats
        ends_with 1 "1 passed, 1 failed"
        [[ $output == *Sanitizer*" in main"* ]]
    done
}

@test "a check for leaks that was cut short is no fault, unless more is reported" {
    cat >report <<'EOF'
path=${ASAN_OPTIONS#log_path=}
printf '%s\n' '==7==Unable to get registers from thread 6.' "$@" >"${path%%:*}.7"
EOF
    bats_suite a.bats 'sh report'
    run_suites a.bats
    ends_with 0 "1 passed, 0 failed"
    bats_suite a.bats 'sh report ERROR'
    run_suites a.bats
    ends_with 1 "1 passed, 1 failed"
}
