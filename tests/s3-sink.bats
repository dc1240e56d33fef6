#!/usr/bin/env bats
# The S3 sink, against MinIO and scripted servers.
# shellcheck disable=SC2154 # The functions that start servers set variables.

load helpers
load servers
load aws

# contents PREFIX: of its objects, in order.
contents() {
    local key
    list_objects "$1" | while read -r key; do get_object "$key"; done
}

has_objects() {
    (($(list_objects "$1" | wc -l) == $2))
}

@test "a key with an extension is one object, whatever else is in it" {
    use_s3
    key='day=1/a b+%&é.csv.gz'
    numbered 2 | gives mantis-sink s3 "s3://$bucket/$key" --
    get_object "$key" | gzip -dc >out
    is out n 1 2
    numbered 1 | gives mantis-sink s3 "s3://$bucket/a.zst" --
    get_object a.zst | zstd -dc >out
    is out '{"n":1}'
}

@test "an input that is empty, all rejected or unreadable replaces nothing" {
    use_s3
    numbered 1 | put_object a.ndjson
    exits 0 mantis-sink s3 "s3://$bucket/a.ndjson" </dev/null
    get_object a.ndjson | cmp - <(numbered 1)
    has err 'left as it was' --allow-empty
    echo bad | exits 3 mantis-sink s3 "s3://$bucket/a.ndjson"
    has err 'no event was accepted'
    echo bad | exits 0 mantis-sink s3 "s3://$bucket/a.ndjson" --allow-empty --rejects kept
    numbered 2 | exits 0 mantis-sink s3 "s3://$bucket/a.ndjson" --where 'n > 2'
    exits 1 mantis-sink s3 "s3://$bucket/a.ndjson" --allow-empty <.
    get_object a.ndjson | cmp - <(numbered 1)
}

@test "--allow-empty makes an empty object, but no series" {
    use_s3
    numbered 1 | put_object a.ndjson
    gives mantis-sink s3 "s3://$bucket/a.ndjson" --allow-empty -- </dev/null
    gives mantis-source s3 "s3://$bucket/a.ndjson" --
    gives mantis-sink s3 "s3://$bucket/series/" --allow-empty -- </dev/null
    has_objects '' 1
}

@test "a large object goes in parts" {
    use_s3
    requests 55000 >in
    exits 0 mantis-sink s3 "s3://$bucket/a b.ndjson" --stats <in
    stats_say '.out == 55000'
    object_request 'a b.ndjson' --dump-header head | cmp - in
    has head '-3"'
}

@test "a run that fails leaves the old object, and no parts" {
    use_s3
    numbered 1 | put_object a.ndjson
    { requests 30000 && echo bad; } | exits 1 mantis-sink s3 "s3://$bucket/a.ndjson" --strict
    has err 'left as it was' '30000 events were not delivered'
    get_object a.ndjson | cmp - <(numbered 1)
    s3_request "$bucket?prefix=a.ndjson&uploads=" >uploads
    has uploads ListMultipartUploadsResult
    lacks uploads '<Upload>'
}

@test "a series is cut by size, in order, each with its header, and two runs never clash" {
    use_s3
    for _ in 1 2; do
        numbered 4 | gives mantis-sink s3 "s3://$bucket/p" --format csv --rotate 6 --
    done
    contents p/ >out
    is out n 1 2 n 3 4 n 1 2 n 3 4
    numbered 1 | gives mantis-sink s3 "s3://$bucket/a.csv.gz" --rotate 1h --
    [[ $(list_objects a) == a-2*Z-????????.csv.gz ]]
}

@test "a series is cut by time while idle" {
    use_s3
    start_live mantis-sink s3 "s3://$bucket/p/" --rotate 200ms
    for n in 1 2; do
        send "{\"n\":$n}"
        wait_until has_objects p/ "$n"
    done
    contents p/ | cmp - <(numbered 2)
}

@test "a signal stores what has been taken" {
    use_s3
    start_live mantis-sink s3 "s3://$bucket/p/"
    wait_until watching job
    send '{"n":1}'
    signal job TERM
    end_input
    ends job 0
    contents p/ | cmp - <(numbered 1)
}

@test "a wrong secret or bucket is found before any input is taken" {
    use_s3
    AWS_SECRET_ACCESS_KEY=mistaken start_live mantis-sink s3 "s3://$bucket/p/"
    ends job 1
    has err SignatureDoesNotMatch
    start_live mantis-sink s3 s3://absent/p/
    ends job 1
    has err s3://absent/p/ NoSuchBucket
    AWS_ACCESS_KEY_ID='' exits 1 mantis-sink s3 "s3://$bucket/a.csv" </dev/null
    has err 'there are no credentials'
}

@test "a writer that may not list is let through, and passing faults are retried" {
    use_mock web
    start_receiver web 403 503 reset 200
    numbered 2 | MANTIS_TOKEN=ours exits 0 mantis-sink s3 s3://b/a.ndjson
    numbered 2 | cmp - web/accepted
    lacks web/requests ours
}

@test "an upload bears its MD5, as Object Lock requires, and is sent again if that did not match" {
    use_mock s3
    response 200 '' >fine
    complaint 400 BadDigest >garbled
    complaint 400 ThrottledException >busy
    start_replayer s3 fine garbled busy fine
    numbered 2 | exits 0 mantis-sink s3 s3://b/a.ndjson
    has s3/4.head "Content-MD5: $(numbered 2 | openssl md5 -binary | base64)"
}

@test "undelivered events are counted, and kept by --rejects" {
    use_mock down
    numbered 3 | exits 1 mantis-sink s3 s3://b/a.csv --retry-for 200ms --stats
    has err '3 events were not delivered'
    stats_say '.out == 0 and .dropped == 3'
    use_mock web
    start_receiver web 200 200 403
    numbered 5 | exits 1 mantis-sink s3 s3://b/p/ --format csv --rotate 6 --stats --rejects kept
    has err '3 events were not delivered, but kept in kept'
    stats_say '.in == 5 and .out == 2 and .dropped == 3'
    is kept '{"n":3}' '{"n":4}' '{"n":5}'
}

@test "after a signal, a server that never answers is given up on" {
    use_mock web
    start_receiver web 200 hang
    numbered 2 >in
    start job mantis-sink s3 s3://b/a.ndjson --timeout 1h <in 2>err
    wait_until answered web 200 hang
    signal job TERM
    ends job 1
    has err '2 events were not delivered'
}

@test "a server that does not know of parts is a failure" {
    use_mock s3
    start_receiver s3 200
    requests 26000 | exits 1 mantis-sink s3 s3://b/a.ndjson
    has err 'gave the upload no id' 'not delivered'
}

@test "an object is stored only when the server says so, whatever the status" {
    response 200 '<R><UploadId>u</UploadId></R>' >begun
    response 200 '' >fine
    response 200 '  ' >blank
    complaint 200 InternalError >broken
    response 200 ' <CompleteMultipartUploadResult xmlns="x"></CompleteMultipartUploadResult>' >joined
    echo "{\"pad\":\"$(repeated x 8400000)\"}" >in
    use_mock healing
    start_replayer healing fine begun fine blank broken joined
    exits 0 mantis-sink s3 s3://b/a.ndjson <in
    has healing/6.head 'POST /b/a.ndjson?uploadId=u'
    use_mock failing
    start_replayer failing fine begun fine broken
    exits 1 mantis-sink s3 s3://b/a.ndjson --retry-for 100ms <in
    has err 'HTTP 200, InternalError' 'not delivered'
}
