#!/usr/bin/env bats
# What a worker is held to, and what it can reach.
# shellcheck disable=SC2016,SC2154 # Scripts are for workers to expand; "started" is the helpers'.

load helpers
load servers
load platform
load agent

GREEDY="mantis-source --memory 32M synthetic --count 9000000 |
    mantis-stage mql 'select * order by latency_ms' | mantis-sink null"

AS_NOBODY=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)

open_own_folder() {
    chmod o+x "$BATS_RUN_TMPDIR" "$(dirname "$PWD")" .
    "${AS_NOBODY[@]}" test -x "$PWD" || skip 'the temporary folder is closed to other users'
}

# copy_programs FOLDER
copy_programs() {
    cp "$(dirname "$(command -v mantis-agent)")"/mantis-{agent,source,stage,sink} "$1"
}

# start_as_nobody NAME: an agent with no privilege, in the folder "open". It has copies of the
# programs, since the build may be closed to it.
start_as_nobody() {
    open_own_folder
    mkdir open
    copy_programs open
    chown -R nobody open
    start "$1" "${AS_NOBODY[@]}" open/mantis-agent --name "$1" --data "open/$1.data" 2>"$1.err"
    comes_to "/agents/$1" '.state == "up"'
}

# setting_of JOB FILE: from the control groups of its worker.
setting_of() {
    local group
    for group in $(groups_of one | grep -F "/$1-worker"); do
        [[ ! -e $group/$2 ]] || cat "$group/$2"
    done
}

# paces PID: of each of the process's connections, in bytes a second.
paces() {
    ss -HtinpO state established | grep -F "pid=$1," | grep -oP 'pacing_rate \S+/\K\d+(?=bps)' |
        awk '{ print $1 / 8 }'
}

# are_paced PID RATE...
are_paced() {
    paces "$1" >rates
    is rates "${@:2}"
}

@test "a worker has a clean environment, and no descriptor of the agent's or of another worker's" {
    start_master
    exec 9>inherited
    LEAK=agents-own LANG=C start_agent one
    submit_endless other
    api 201 POST /jobs "$(jq -n --rawfile file <(lines '#mantis param SIZE int' \
        'mantis-source synthetic --rate 1 | mantis-sink') \
        '{name: "plain", jobFile: $file, parameters: [{name: "SIZE", value: "7"}],
          jobSla: {durationType: "Perpetual"}}')"
    job_is plain-1 Launched
    pid=$(worker plain-1 1 0 pid)
    wait_until member "$pid" mantis-source
    tr '\0' '\n' <"/proc/$pid/environ" | sort >variables
    cut -d = -f 1 variables >names
    is names HOME LANG MANTIS_JOB MANTIS_LINK_TOKEN MANTIS_MASTER MANTIS_TOKEN MANTIS_WORKER PATH \
        SIZE TMPDIR
    api 200 GET /streamToken
    has variables "HOME=$(readlink "/proc/$pid/cwd")" "MANTIS_TOKEN=$(jq -r .token reply)" SIZE=7 \
        "PATH=$(dirname "$(realpath "$(command -v mantis-agent)")"):" "MANTIS_MASTER=$MANTIS_MASTER"
    lacks variables "$MANTIS_TOKEN"
    find "/proc/$pid/fd" -mindepth 1 -printf '%l\n' | grep -v '^anon_inode' | cut -d : -f 1 | sort >kinds
    is kinds /dev/null pipe pipe pipe # The last of them ties it to the agent.
}

@test "as root, workers are nobody, and cannot read the secrets, the agent or its folder" {
    needs_root
    open_own_folder
    start_master
    mkdir -m 700 secrets
    echo hunter22 >secrets/KEY
    start one mantis-agent --name one --data one.data --secrets secrets 2>one.err
    submit_script curious '' <<END
id -un >/dev/stderr
grep NoNewPrivs /proc/self/status >&2
for path in $PWD/{secrets/KEY,one.data/{lock,logs,artifacts,workers}} /proc/${started[one]}/environ; do
    test -r "\$path" && echo "can read \$path" >&2
done
echo '{"mine":true}' >"\$HOME/made" && cat "\$TMPDIR/made" && mkdir -p a/b && chmod 0 a
END
    job_ends curious-1 0
    log_of curious-1 stderr
    is stderr nobody $'NoNewPrivs:\t1'
    log_has curious-1 stdout '{"mine":true}'
    wait_until eval '[[ -z $(ls one.data/workers) ]]'
    lacks "/proc/${started[one]}/environ" "$MANTIS_TOKEN"
}

@test "workers reach their folder and the programs under a closed folder, and nothing else there" {
    needs_root
    unshare --mount true || skip 'no mount namespace can be made here'
    [[ $MANTIS_TEST_CFLAGS != *=thread* ]] || skip "ThreadSanitizer's own thread makes setns() fail"
    start_master
    mkdir -m 700 closed
    mkdir -m 755 closed/bin
    echo private >closed/beside
    copy_programs closed/bin
    start one closed/bin/mantis-agent --name one --data closed/data 2>one.err
    submit_script deep '' <<END
cd "\$HOME" && test ! -e "$PWD/closed/beside" && command -v mantis-stage >&2 &&
    echo '{"n":1}' | mantis-stage map 'n + 1 as n'
END
    job_ends deep-1 0
    log_has deep-1 stdout '{"n":2}'
    log_has deep-1 stderr closed/bin/mantis-stage
    has closed/beside private
}

@test "an agent whose workers could not run, or could read the secrets, says so and does not start" {
    needs_root
    export MANTIS_MASTER=unix:no-master
    mkdir -m 700 closed bin
    exits 1 setpriv --bounding-set -sys_admin mantis-agent --data closed/data
    has err 'the user nobody cannot reach' 'is closed to it' 'chmod o+x'
    open_own_folder
    copy_programs bin
    exits 1 bin/mantis-agent --data data
    has err "workers need $(realpath bin), but the user nobody may not enter it"
    chmod 755 bin
    mkdir -m 755 secrets
    install -m 644 /dev/null secrets/KEY
    exits 1 bin/mantis-agent --data data --secrets secrets
    has err 'every worker could read' secrets/KEY
    exits 1 bin/mantis-agent --data data --secrets absent
    has err '--secrets: absent: No such file'
}

@test "without root it works by rlimits, says so, and keeps its environment from its workers" {
    needs_root
    start_master
    start_as_nobody one
    replied '.confinement == "rlimit"'
    has one.err 'workers run as nobody, confined by rlimit' 'CPU is not limited'
    submit_script curious '' <<END
cat /proc/${started[one]}/environ; mkdir -p a/b; chmod 0 a; echo '{"ran":true}'
END
    job_ends curious-1 0
    log_has curious-1 stderr 'Permission denied'
    log_has curious-1 stdout '{"ran":true}'
    wait_until eval '[[ -z $(ls open/one.data/workers) ]]'
    exits 2 "${AS_NOBODY[@]}" open/mantis-agent --data open/two --user root
    has err 'only root can run workers as another user'
    exits 1 "${AS_NOBODY[@]}" open/mantis-agent --data open/two --confinement cgroup1
    has err 'cannot confine workers by cgroup1'
}

@test "a worker's limits are set in groups under the agent's own, which go when it ends" {
    start_platform
    needs_cgroups one
    submit_endless held '--cpu 0.25 --memory 200M'
    pid=$(worker held-1 1 0 pid)
    wait_until member "$pid" mantis-sink
    [[ $(setting_of held-1 memory.max)$(setting_of held-1 memory.limit_in_bytes) == 209715200 ]]
    [[ $(setting_of held-1 cpu.max)$(setting_of held-1 cpu.cfs_quota_us) == 25000?( 100000) ]]
    sed 's|/mantis-[^/]*/held-1-worker.*||; s|/$||' "/proc/$(member "$pid" mantis-sink)/cgroup" >above
    sed 's|/mantis-[^/]*-agent$||; s|/$||' "/proc/${started[one]}/cgroup" | diff - above
    has "/proc/$(member "$pid" mantis-sink)/cgroup" held-1-worker
    comes_to /jobs/held-1 '.workerMetadataList[0].counters | .cpu_ms > 0 and .memory > 0'
    api 202 DELETE '/jobs/held-1?user=test&reason=test'
    wait_until eval '! groups_of one | grep worker'
}

@test "a worker that outgrows its memory is reported as that, even if only its child is killed" {
    start_platform
    needs_cgroups one
    submit greedy "$GREEDY"
    job_ends greedy-1 1 '.cause | test("ran out of memory, at its limit of 32M")'
    submit_script parent '--memory 64M' <<<'tail /dev/zero; true'
    job_ends parent-1 1 '.cause | test("ran out of memory, at its limit of 64M")'
}

@test "under rlimits too, a worker that outgrows its memory is reported as that" {
    [[ -z $MANTIS_TEST_CFLAGS ]] || skip 'a sanitized program cannot run under an rlimit'
    start_master
    start_agent one --confinement rlimit
    submit_endless modest '--memory 16M'
    submit greedy "$GREEDY"
    job_ends greedy-1 1 '.cause | test("ran out of memory, at its limit of 32M")'
    comes_to /jobs/modest-1 '.workerMetadataList[0].counters | .out > 0 and .memory > 0'
}

@test "a worker's network limit is shared among its subscribers" {
    start_platform
    submit paced 'mantis-source --network 200K synthetic --rate 5000 | mantis-sink sse'
    job_is paced-1 Launched
    group=$(worker paced-1 1 0 pid)
    wait_until member "$group" mantis-sink
    api 200 GET /streamToken
    curl=(curl -sS -o /dev/null -H "Authorization: Bearer $(jq -r .token reply)"
        "http://127.0.0.1:$(worker paced-1 1 0 'ports[0]')/")
    start first "${curl[@]}"
    start second "${curl[@]}"
    wait_until are_paced "$(member "$group" mantis-sink)" 102400 102400
    signal second KILL
    wait_until are_paced "$(member "$group" mantis-sink)" 204800
}

@test "what a sink dials is paced too" {
    unset MANTIS_TOKEN
    for kind in tcp http; do
        start "$kind" mantis-source "$kind" --listen :0 >/dev/null 2>"$kind.err"
        wait_until has "$kind.err" 'listening on'
    done
    BROKER_COUNT=1 start_kafka paced:1
    export MANTIS_NETWORK=100K
    requests 20000 >events
    start to-tcp mantis-sink tcp --connect "$(grep -o '127.*' tcp.err)" <events
    start to-http mantis-sink http "http://$(grep -o '127.*' http.err)" <events
    start to-kafka mantis-sink kafka paced --brokers "$brokers" <events
    wait_until are_paced "${started[to-kafka]}" 102400
    wait_until are_paced "${started[to-tcp]}" 102400
    wait_until are_paced "${started[to-http]}" 102400
}
