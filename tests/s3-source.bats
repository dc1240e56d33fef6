#!/usr/bin/env bats
# The S3 source, against MinIO and scripted servers.
# shellcheck disable=SC2154 # The functions that start servers set variables.

load helpers
load servers
load aws

@test "a listing goes on past a thousand keys" {
    use_s3
    numbered 1 >one
    put_object 'a +/2005' <<<'{"n":2}'
    signed_curl s3 --no-globoff --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
        --fail-early --request PUT --data-binary @one "$AWS_ENDPOINT_URL/$bucket/a%20%2B/[1001-2004]"
    exits 0 mantis-source s3 "s3://$bucket/a +/"
    uniq -c out | sed 's/^ *//' >counts
    is counts '1004 {"n":1}' '1 {"n":2}'
}

@test "odd keys are listed, read, and gone on from" {
    use_s3
    for key in 'a b' 'a%20b' 'a&<b>' 'a+b' 'a=1/b?#' "é日本'*"; do
        echo "{\"key\":\"$key\"}" | tee -a all | put_object "p/$key"
        gives mantis-source s3 "s3://$bucket/p/$key" -- "{\"key\":\"$key\"}"
        gives mantis-source s3 "s3://$bucket/p/" --state state -- "{\"key\":\"$key\"}"
    done
    exits 0 mantis-source s3 "s3://$bucket"
    cmp all out
}

@test "each object's name gives its format and compression" {
    use_s3
    printf '\xef\xbb\xbf{"n":1}' | put_object 1.ndjson
    printf '[\n{"n":2}\n]' | gzip | put_object 2.json.gz
    lines n 3 | zstd | put_object 3.CSV.zst
    lines $'n\tm' $'4\t4' | put_object 4.tsv
    lines n=5 | put_object 5.logfmt
    put_object 6/_SUCCESS </dev/null
    gives mantis-source s3 "s3://$bucket/" -- '{"n":1}' '{"n":2}' '{"n":3}' '{"n":4,"m":4}' '{"n":5}'
    lines 'some words' | gzip | put_object words
    exits 0 mantis-source s3 "s3://$bucket/words" --format text --compression gzip
    has out '"some words"'
}

@test "a whole key means that object alone, and a prefix of nothing is a failure" {
    use_s3
    numbered 1 | put_object a
    numbered 2 | put_object a.bak
    gives mantis-source s3 "s3://$bucket/a" -- '{"n":1}'
    exits 1 mantis-source s3 "s3://$bucket/b"
    has err 'no object has a key'
    exits 1 mantis-source s3 s3://absent/
    has err s3://absent/ NoSuchBucket
}

@test "a bad record and a cut object are named" {
    use_s3
    lines n,m 1,1 2,2,2 3,3 | put_object a.csv
    exits 3 mantis-source s3 "s3://$bucket/a.csv"
    has err "s3://$bucket/a.csv: line 3"
    numbered 1000 | gzip | head -c -9 | put_object b.gz
    exits 1 mantis-source s3 "s3://$bucket/b.gz"
    has err 'b.gz: it is cut short'
}

@test "with --state, what a cut or damaged object gave does not come again" {
    use_s3
    numbered 20000 >all
    mantis-sink file all.csv <all
    gzip <all | head -c -1000 >cut.gz
    gzip <all.csv | head -c -1000 >cut.csv.gz
    { head -n 9 all | zstd && tail -n +10 all | zstd | head -c 50; } >cut.zst
    { gzip <all | head -c -8 && echo checksum; } >damaged.gz
    for name in cut.gz cut.csv.gz cut.zst damaged.gz; do
        put_object "$name/1.$name" "$name"
        numbered 1 | put_object "$name/2"
        exits 1 mantis-source s3 "s3://$bucket/$name/" --state "$name.state"
        has_lines out 9
        head -n "$(wc -l <out)" all | cmp - out
        exits 1 mantis-source s3 "s3://$bucket/$name/" --state "$name.state"
        has err "1.$name"
        [[ ! -s out ]]
        object_request "$name/1.$name" --request DELETE
        gives mantis-source s3 "s3://$bucket/$name/" --state "$name.state" -- '{"n":1}'
    done
}

@test "with --state, an object that its format refused is read afresh with the cure" {
    use_s3
    lines Sales item,sold tea,3 | gzip | put_object a.csv.gz
    exits 1 mantis-source s3 "s3://$bucket/" --state state
    has err '--skip 1'
    gives mantis-source s3 "s3://$bucket/" --state state --skip 1 -- '{"item":"tea","sold":3}'
}

@test "wrong or missing credentials are named at once" {
    use_s3
    AWS_SECRET_ACCESS_KEY=mistaken exits 1 mantis-source s3 "s3://$bucket/"
    has err SignatureDoesNotMatch AWS_SECRET_ACCESS_KEY
    lacks err mistaken
    AWS_ACCESS_KEY_ID='' exits 1 mantis-source s3 "s3://$bucket/"
    has err 'there are no credentials'
    refuses 's3://BUCKET/PREFIX' mantis-source s3 bucket/key
}

@test "temporary credentials work, and only with their token" {
    use_s3
    numbered 1 | put_object a
    signed_curl sts --data 'Action=AssumeRole&Version=2011-06-15' "$AWS_ENDPOINT_URL/" >role
    temporary=(env "AWS_ACCESS_KEY_ID=$(xml_texts AccessKeyId <role)"
        "AWS_SECRET_ACCESS_KEY=$(xml_texts SecretAccessKey <role)")
    exits 1 "${temporary[@]}" mantis-source s3 "s3://$bucket/"
    temporary+=("AWS_SESSION_TOKEN=$(xml_texts SessionToken <role)")
    numbered 2 | gives "${temporary[@]}" mantis-sink s3 "s3://$bucket/b.ndjson" --
    gives "${temporary[@]}" mantis-source s3 "s3://$bucket/" -- '{"n":1}' '{"n":1}' '{"n":2}'
}

@test "after a signal, --state goes on in the middle of an object" {
    use_s3
    numbered 600000 >all
    mantis-sink file a.csv <all
    gzip -1 <a.csv >b.csv.gz
    for name in a.csv b.csv.gz; do
        put_object "$name" "$name"
        rm -f stalled
        make_stalled
        start job mantis-source s3 "s3://$bucket/$name" --state "$name.state" >stalled
        head -c 1 <&8 >first
        signal job TERM
        drain_stalled >>first
        ends job 0
        exits 0 mantis-source s3 "s3://$bucket/$name" --state "$name.state"
        [[ -s out ]]
        cat first out | cmp - all
        gives mantis-source s3 "s3://$bucket/$name" --state "$name.state" --
    done
}

@test "--state finds the object of a slower writer, whose key sorts earlier" {
    use_s3
    start_live mantis-sink s3 "s3://$bucket/p/" --rotate 1G --stats
    wait_until watching job
    send '{"by":"slow"}'
    counters_reach job '.in == 1'
    echo '{"by":"fast"}' | mantis-sink s3 "s3://$bucket/p/"
    gives mantis-source s3 "s3://$bucket/p/" --state state -- '{"by":"fast"}'
    end_input
    ends job 0
    gives mantis-source s3 "s3://$bucket/p/" -- '{"by":"slow"}' '{"by":"fast"}'
    gives mantis-source s3 "s3://$bucket/p/" --state state -- '{"by":"slow"}'
    gives mantis-source s3 "s3://$bucket/p/" --state state --
}

@test "--state finds a late object behind a thousand keys, and remembers no more" {
    use_s3
    jq -nc --arg url "s3://$bucket/" '{version: 1, source: "s3", position:
        {url: $url, after: "2000", floor: "", recent: [range(1001; 2001) | tostring]}}' >state
    for n in 1000 1001 1500 1500a 2001; do
        echo "{\"key\":\"$n\"}" | put_object "$n"
    done
    gives mantis-source s3 "s3://$bucket/" --state state -- \
        '{"key":"1000"}' '{"key":"1500a"}' '{"key":"2001"}'
    holds '.[0].position | [.floor, .after, (.recent | length)] == ["1002", "2001", 1000]' state
    gives mantis-source s3 "s3://$bucket/" --state state --
}

@test "a late object does not cost the place in a half-read one" {
    use_s3
    numbered 3 | put_object b
    echo '{"late":true}' | put_object a
    jq -nc --arg url "s3://$bucket/" --arg etag "%22$(numbered 3 | md5sum | cut -c -32)%22" \
        '{version: 1, source: "s3", position:
        {url: $url, after: "", key: "b", etag: $etag, offset: 16, line: 2, preamble: ""}}' >state
    gives mantis-source s3 "s3://$bucket/" --state state -- '{"n":3}' '{"late":true}'
}

@test "a state of version 1 is understood, for its own URL alone" {
    use_mock s3
    listing p/b.csv 8 >list
    response 206 $'2\n3\n' >rest
    start_replayer s3 list rest list
    lines '{"version":1,"source":"s3","position":{"url":"s3://b/p/","after":"p/a%20a","key":"p/b.csv","etag":"%22e%22","offset":4,"line":2,"preamble":"n\n"}}' >state
    exits 1 mantis-source s3 s3://b/q/ --state state
    has err 'is a position in s3://b/p/'
    gives mantis-source s3 s3://b/p/ --state state -- '{"n":2}' '{"n":3}'
    has s3/1.head 'start-after=p%2Fa%20a'
    has s3/2.head 'Range: bytes=4-'
}

@test "a download that breaks goes on, whether or not the server takes a range" {
    use_mock s3
    all=$(numbered 4)
    listing a 31 >list
    response 200 "${all:0:11}" 31 >broken
    complaint 400 RequestTimeout >slow
    response 206 "${all:11:9}" 20 >further
    response 200 "$all" >whole
    start_replayer s3 list broken slow further whole
    MANTIS_TOKEN=ours exits 0 mantis-source s3 s3://b/a
    numbered 4 | cmp - out
    has s3/4.head 'Range: bytes=11-' 'If-Match: "e"' 'AWS4-HMAC-SHA256 Credential=testkey/'
    cat s3/*.head >heads
    lacks heads ours
}

@test "an object that is replaced meanwhile is a failure" {
    use_mock s3
    listing a 16 >list
    response 200 $'{"n":1}\n{' 16 >broken
    complaint 412 PreconditionFailed >changed
    start_replayer s3 list broken changed
    exits 1 mantis-source s3 s3://b/a
    has err 's3://b/a: it was replaced'
    is out '{"n":1}'
}

@test "a server that is down, or is not S3, is a failure, and a token is never quoted" {
    use_mock s3
    exits 1 mantis-source s3 s3://b/ --retry-for 200ms
    has err 'gave up'
    response 200 '<html>' >page
    complaint 403 InvalidToken 'not sesame' >refusal
    start_replayer s3 page refusal
    exits 1 mantis-source s3 s3://b/
    has err 'not a listing'
    AWS_SESSION_TOKEN=sesame exits 1 mantis-source s3 s3://b/
    has err InvalidToken AWS_SESSION_TOKEN
    lacks err sesame
}

@test "a listing that is cut short does not pass for a whole one" {
    use_mock s3
    response 200 '<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>a' >page
    start_replayer s3 page
    exits 1 mantis-source s3 s3://b/ --state state
    has err 'not all of one'
}

@test "a signal ends a wait for an answer, and a closed reader ends a download" {
    use_mock web
    start_receiver web hang
    start job mantis-source s3 s3://b/ --timeout 1h
    wait_until answered web hang
    signal job INT
    ends job 0
    use_s3
    numbered 600000 | put_object a
    pipeline '0 0' "mantis-source s3 s3://$bucket/a | head -n 1"
    is err
}

@test "a busy key or an empty page is waited out, and a 403 is not always the credentials'" {
    use_mock s3
    complaint 400 KMS.ThrottlingException >busy
    response 200 '<ListBucketResult><IsTruncated>true</IsTruncated>
        <NextContinuationToken>t</NextContinuationToken></ListBucketResult>' >empty
    listing a 8 >list
    complaint 403 InvalidObjectState >archived
    complaint 403 RequestTimeTooSkewed >skewed
    start_replayer s3 busy empty list archived skewed
    exits 1 mantis-source s3 s3://b/a
    has s3/3.head continuation-token=t
    has err 'restore it'
    exits 1 mantis-source s3 s3://b/a
    has err "this machine's clock"
}
