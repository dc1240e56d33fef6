#!/usr/bin/env bats
# Masters on etcd: elections, fencing, faults of etcd itself, and TLS.
# shellcheck disable=SC2034,SC2154 # Variables are shared with the helpers.

load helpers
load api
load etcd

# Sets "pids" to the workers of a job that has just been launched.
launch_job() {
    submit_file job 'mantis-source synthetic --rate 50 | mantis-stage --workers 2 filter true | mantis-sink sse'
    job_is job-1 Launched
    pids=$(jq -c '[.workerMetadataList[].pid]' reply)
}

# Once a new job is up, the leader has heard from the agent, and given whatever orders it had.
job_runs_on() {
    wait_until submit_file probe "$ENDLESS"
    job_is "$(jq -r .jobMetadata.jobId reply)" Launched
    answers /jobs/job-1 "[.workerMetadataList[].pid] == $pids"
    jq '.[]' <<<"$pids" | xargs kill -0
}

ask() {
    MANTIS_MASTER=$(url_of "$1")
}

@test "a store's URL is checked, and so are the options that go with it" {
    for row in 'http://a:1=>leave it out for SQLite' 'etcd://=>"" is not HOST:PORT' \
        'etcd://a:1,,b:1=>"" is not HOST:PORT' 'etcd://a:b=>"a:b" is not HOST:PORT' \
        'etcd://a/b/c=>NAME has only letters' 'etcd://ann:secret@a:1=>cannot hold a password'; do
        refuses "${row#*=>}" mantis-master --data data --store "${row%=>*}"
        lacks err secret
    done
    refuses 'need --store' mantis-master --data data --lease 9s
    refuses 'whole seconds' mantis-master --data data --store etcd://a --lease 2500ms
    refuses 'needs --etcd-cert' mantis-master --data data --store etcd://a --etcd-key /dev/null
    refuses 'cannot read nothing' mantis-master --data data --store etcd://a --etcd-ca nothing
    refuses 'takes no --store' mantis-master --api-only --store etcd://a
    refuses '--advertise: "there" is not an address' mantis-master --data data --advertise there
    [ ! -e data ]
}

@test "endpoints are tried in turn, however they are spelt, and names keep platforms apart" {
    start_etcd 1
    serve_file /dev/null 404
    start_recorder silent
    endpoint=${store#*//}
    master_options=(--store "ETCD://:$(free_port), etcd://:$(port_of web),:$(port_of silent),$endpoint")
    start_peer first
    master_options=(--store "$store/other/")
    start_peer second
    ask first
    create only "$ENDLESS"
    answers /masterConfigs '.store == "etcd"'
    ask second
    api 404 GET /jobClusters/only
    etcd_get records/cluster/only
}

@test "a member that is a learner, is too busy, or cancels a call is passed over" {
    start_etcd 1
    for row in '400 9 etcdserver: rpc not supported for learner' \
        '429 8 etcdserver: too many requests' '499 1 context canceled'; do
        read -r http_status code words <<<"$row"
        echo "{\"code\":$code,\"message\":\"$words\"}" >refusal
        serve_file refusal "$http_status"
        master_options=(--store "etcd://:$(port_of web),${store#*//}/after$code")
        start_peer "after$code"
        ask "after$code"
        wait_until create only "$ENDLESS"
    done
}

@test "a master that starts before etcd says why it waits, and then leads" {
    needs_server etcd
    start_master --store "etcd://127.0.0.1:$(port_of etcd1)"
    refused 503 "etcd does not answer, or has no quorum (127.0.0.1:$(port_of etcd1): " GET /jobs
    from_root 503 GET /healthcheck
    start_etcd 1
    comes_to /masterInfo '.term == 1'
    [[ $(grep -c 'etcd does not answer' master.err) == 1 ]]
}

@test "a leader that is paused is replaced, and carries on as a standby with its streams closed" {
    start_etcd 3
    start_peer a --lease 3s
    start_peer b
    start_peer c
    ask a
    start_agent one --master "$(urls_of a b c)"
    launch_job
    follow places /api/v1/discovery/job
    follow loads /api/v1/metrics/job-1
    follow events /api/v1/jobconnectbyname/job
    signal a STOP
    leader=$(leader_among b c)
    ask c
    job_runs_on
    signal a CONT
    ends places 0
    ends loads 0
    lacks places ': end'
    lacks loads error
    has a.err 'no longer leading'
    ask a
    comes_to /masterInfo ".url == \"$(url_of "$leader")\""
    upgrade job 'mantis-source synthetic --rate 50 | mantis-stage map "1 as new" | mantis-sink sse'
    tells events 'any(.new)'

    for name in b c; do signal "$name" TERM; ends "$name" 0; done
    comes_to /masterInfo ".url == \"$(url_of a)\""
    answers /jobs/job-2 '.jobMetadata.state == "Launched"'
}

@test "a write is fenced: a leader that has been deposed unawares changes nothing" {
    start_etcd 1
    start writer "$MANTIS_BUILD/tools/store-probe" --store "$store" churn 1 >written 2>err
    wait_until has_lines written 3
    end_lease
    etcd_get records/key/0 >last
    ends writer 1
    has err "etcd has ended this master's lease"
    etcd_get records/key/0 | cmp - last
}

@test "a write whose answer is lost is done once, and in doubt only if no answer ever comes" {
    start_etcd 1
    start proxy /usr/bin/python3 "$BATS_TEST_DIRNAME/tools/forgetful-proxy.py" "$(port_of proxy)" \
        "$(url_of etcd1)" "$(etcd_key records/job/idle-1)" 1 "$(etcd_key records/job/idle-2)" 999 >forgotten
    master_options=(--store "etcd://:$(port_of proxy)")
    start_peer a
    ask a
    create idle 'mantis-source synthetic --cpu 99'
    before=$(etcd_get serial)
    submit idle
    has_lines forgotten 1
    [[ $(etcd_get serial) == "${before% *} $((${before#* } + 1))" ]]
    answers /masterInfo '.term == 1'

    refused 502 'may or may not have kept it' POST /jobs "$(submission idle)"
    comes_to /masterInfo '.term == 2'
    api 200 GET /jobs/idle-2
}

@test "a page that is too long is asked for again, with fewer keys" {
    start_etcd 1
    start proxy /usr/bin/python3 "$BATS_TEST_DIRNAME/tools/forgetful-proxy.py" "$(port_of proxy)" \
        "$(url_of etcd1)" >refusals
    for key in a{1..7}; do etcd_put "records/key/$key" 1; done
    for key in b{1..9}; do etcd_put "records/key/$key" "2$(repeated ' ' 500000)"; done
    exits 0 "$MANTIS_BUILD/tools/store-probe" --store "etcd://:$(port_of proxy)" rounds
    is out '1 7' '2 9'
    is refusals 'too long'
}

@test "a new leader finishes a change that was committed, and ignores one that was not" {
    start_etcd 1
    put_of() { echo "{\"request_put\":{\"key\":\"$(etcd_key "records/key/$1")\",\"value\":\"Nw==\"}}"; }
    for batch in 0 1 2; do etcd_put "staged/$batch" "{\"operations\":[$(put_of "$batch")]}"; done
    gives "$MANTIS_BUILD/tools/store-probe" --store "$store" rounds --
    etcd_put staged '{"batches":2}'
    gives "$MANTIS_BUILD/tools/store-probe" --store "$store" rounds -- '7 2'
    [[ -z $(etcd_list staged) ]]
}

@test "etcd's own leader may die; without a quorum writes get 503 and jobs run on" {
    start_etcd 3
    start_peer a
    start_peer b
    ask b
    start_agent one --master "$(urls_of a b)"
    launch_job
    follow events /api/v1/jobconnectbyname/job
    first=$(etcd_leader)
    second=$((first % 3 + 1))
    signal "etcd$first" KILL
    ends "etcd$first" 137
    job_runs_on

    signal "etcd$second" KILL
    ends "etcd$second" 137
    for name in a b; do
        ask "$name"
        api 503 POST /jobClusters '{"jobDefinition":{"name":"refused","jobFile":"mantis-source"}}'
    done
    for name in a b; do
        ask "$name"
        wait_until refused 503 'there is no leader: etcd does not answer' GET /jobs
    done
    wait_until has_lines events $(($(wc -l <events) + 20))

    run_etcd_member "$second"
    job_runs_on
    api 404 GET /jobClusters/refused
}

@test "while its lease lasts, a leader that is cut off from etcd serves reads, and then goes on" {
    start_etcd 1
    start_peer a --lease 1m
    ask a
    create idle "$ENDLESS"
    signal etcd1 STOP
    comes_to /masterInfo .readOnly
    refused 503 'nothing has changed: etcd does not answer' POST /jobs "$(submission idle)"
    answers /jobClusters/idle '.lastJobCount == 0'
    signal etcd1 CONT
    wait_until submit idle
    lacks a.err 'no longer leading'
}

@test "a full etcd leaves the master read-only, and says so" {
    start_etcd 1 --quota-backend-bytes 200000
    start_peer a
    ask a
    create big "$(repeated '#' 100000)" 'mantis-source synthetic'
    repeats 300 POST /jobClusters/big/actions/updateSchedulingInfo '{"schedulingInfo":{}}' | calls
    all_gave 204 507
    has replies 'nothing has changed: etcd refuses: etcdserver: mvcc: database space exceeded'
    answers /jobClusters/big "(.jars[-1].version | tonumber) == $(grep -c 204 statuses) + 1"
    answers /masterInfo .readOnly
}

@test "with TLS, the master checks etcd's certificate and shows its own" {
    for name in etcd client; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
            -subj "/CN=$name" -addext subjectAltName=IP:127.0.0.1 -keyout "$name.key" \
            -out "$name.pem" 2>/dev/null
    done
    cat etcd.pem client.pem >trusted.pem
    etcd_scheme=https etcd_curl_options=(--cacert etcd.pem --cert client.pem --key client.key)
    start_etcd 1 --cert-file etcd.pem --key-file etcd.key --client-cert-auth --trusted-ca-file trusted.pem
    start_peer a --etcd-ca etcd.pem --etcd-cert client.pem --etcd-key client.key
    ask a
    create secure "$ENDLESS"
    etcd_get records/cluster/secure

    unset MANTIS_MASTER
    for row in '--etcd-ca etcd.pem=>see --etcd-cert' "--store etcds://${store#*//}=>see --etcd-ca" \
        "--store $store=>write etcds://"; do
        read -ra options <<<"${row%=>*}"
        start_master "${options[@]}"
        wait_until refused 503 "${row#*=>}" GET /jobs
        crash_master
    done
}

@test "masters are found where they say that they are, and told if that is one place" {
    start_etcd 1
    start_peer a --advertise "http://localhost:$(port_of a)"
    start_peer b
    has b.err "forwarding to the leader at http://localhost:$(port_of a)"
    start_master --advertise "http://localhost:$(port_of a)"
    refused 503 'give each its own --advertise' GET /jobs
}

@test "masters that speak TLS forward with it, though told only a host and a port" {
    start_etcd 1
    make_certificate
    start a mantis-master --listen ":$(port_of a)" --advertise "127.0.0.1:$(port_of a)" --data a/data \
        --store "$store" --tls-cert cert.pem --tls-key key.pem 2>a.err
    wait_until has a.err 'leading now'
    start_master
    wait_until refused 503 'MANTIS_CA must vouch for the leader' GET /jobs
    MANTIS_CA=cert.pem start_peer b
    ask b
    answers /masterInfo ".url == \"https://127.0.0.1:$(port_of a)\""
}

@test "a master with the wrong token or the wrong store costs no worker when the leader goes" {
    start_etcd 1
    start_peer a
    ask a
    start_agent one --master "$(urls_of a stray unfit b)"
    launch_job
    start stray mantis-master --listen ":$(port_of stray)" --data stray/data 2>stray.err
    MANTIS_TOKEN=another start unfit mantis-master --listen ":$(port_of unfit)" --data unfit/data \
        --store "$store" 2>unfit.err
    wait_until has unfit.err 'it wants another token'
    signal a TERM
    ends a 0
    wait_until has unfit.err 'this master will not lead'
    wait_until has one.err 'this master has another store'
    start_peer b
    ask b
    job_runs_on
    answers /masterInfo '.term == 2'
}
