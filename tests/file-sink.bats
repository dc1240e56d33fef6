#!/usr/bin/env bats
# The file sink: CSV, compression, rotation and a full disk.

load helpers

# unpacks_to TOOL FILE [LINE...]
unpacks_to() {
    "$1" -dc "$2" >unpacked && is unpacked "${@:3}"
}

has_files() {
    (($(find . -name "$1" | wc -l) == $2))
}

# with_room KILOBYTES COMMAND...: as on a disk that is then full.
with_room() {
    exits 1 bash -c "trap '' XFSZ; ulimit -f $1; exec \"\$@\"" - "${@:2}"
}

@test "CSV quotes what needs it, and keeps numbers as they were written" {
    lines '{"a":"x,y","b":"say \"hi\"","c":"two\nlines","d":" pad","e":1.50,"f":null,"g":[1,2],"h":"p;q"}' |
        gives mantis-sink stdout --format csv -- a,b,c,d,e,f,g,h '"x,y","say ""hi""","two' \
            'lines"," pad",1.50,,"[1,2]","p;q"'
    lines '{"a":"l\r\nl"}' | gives mantis-sink stdout --format csv -- a $'"l\r' 'l"'
    lines '{"":""}' '{}' | gives mantis-sink stdout --format csv -- '""' '""' '""'
}

@test "TSV leaves commas plain, and a header shows no separator but its own" {
    lines '{"a":"x,y;z","b":"t\tab"}' | gives mantis-sink stdout --format tsv -- $'a\tb' $'x,y;z\t"t\tab"'
    for name in made.csv made.tsv; do
        for n in 1 2; do lines "{\"a|b,c;d|e\":$n}" | gives mantis-sink file "$name" --; done
        gives mantis-source file "$name" -- '{"a|b,c;d|e":1}' '{"a|b,c;d|e":2}'
    done
}

@test "no text becomes a formula, in a cell or in the header" {
    lines '{"=h":"=1+1","b":"+x","c":"-x","d":"@x","e":" =x","f":"\t1","g":"＝x","i":"=a,\"b","n":-5}' >in
    gives mantis-sink stdout --format csv -- "'=h,b,c,d,e,f,g,i,n" \
        "'=1+1,'+x,'-x,'@x,\"' =x\",\"'"$'\t'"1\",'＝x,\"'=a,\"\"b\",-5" <in
    for _ in 1 2; do lines '{"=h":"\u003dx"}' | gives mantis-sink file made.tsv --; done
    is made.tsv "'=h" "'=x" "'=x"
}

@test "CSV and TSV come back through the source" {
    lines '{"a":"x,y","b":"q\"q","c":"l\nl","d":"日本","e":9007199254740993,"f":"007"}' \
        '{"a":"t\tt","b":"\"","c":" p ","d":"a\\b","e":-0.5,"f":"a;b|c"}' >in
    for name in made.csv made.tsv MADE.CSV.GZ made.tsv.zst; do
        gives mantis-sink file "$name" -- <in
        exits 0 mantis-source file "$name"
        diff in out
    done
}

@test "rows are added under the header that is there, with its separator" {
    printf '\xef\xbb\xbfb;a\r\n1;2' >made.csv
    lines '{"a":3,"b":4}' '{"a":5}' | gives mantis-sink file made.csv --
    is made.csv $'\xef\xbb\xbfb;a\r' '1;2' '4;3' ';5'
    cp made.csv before
    lines '{"a":1}' | exits 1 mantis-sink file made.csv --columns a,b
    has err 'its header is not that of --columns'
    cmp before made.csv
}

@test "a line that names the separator is obeyed, and no row passes for one" {
    lines 'sep=:' a:b >made.csv
    lines '{"a":"sep=","b":""}' $'{"a":"\xef\xbb\xbfx","b":1}' >in
    gives mantis-sink file made.csv -- <in
    is made.csv 'sep=:' a:b '"sep=":' $'"\xef\xbb\xbfx":1'
    exits 0 mantis-source file made.csv
    diff in out
}

@test "a name with spaces round it finds its column again" {
    for n in 1 2; do lines "{\" a\":$n,\"b\":0}" | gives mantis-sink file made.csv --; done
    is made.csv '" a",b' 1,0 2,0
    lines 'a, b' >spaced.csv
    lines '{"a":1,"b":2}' | gives mantis-sink file spaced.csv --
    is spaced.csv 'a, b' 1,2
}

@test "an event with a late column is rejected, unless --columns leaves that out" {
    start_live mantis-sink file made.csv --rejects kept
    send '{"a":1}'
    wait_until is made.csv a 1
    send '{"a":2,"late":3}' '{"a":4,"late":null}'
    end_input
    ends job 0
    is made.csv a 1 4
    is kept '{"a":2,"late":3}'
    has err 'no column for its "late"' --columns
    gives mantis-sink stdout --format csv --columns b,a -- b,a ,2 <kept
    gives mantis-sink stdout --format csv --no-header -- 2,3 <kept
}

@test "no events make a header alone, and empty events make no columns" {
    gives mantis-sink stdout --format csv --columns a,b -- a,b </dev/null
    for _ in 1 2; do gives mantis-sink file made.csv --columns a,b -- </dev/null; done
    is made.csv a,b
    yes '{}' | head -n 200000 >in
    exits 3 mantis-sink file other.csv --stats <in
    stats_say '.rejected == 200000'
}

@test "gzip and zstd can read the file when it is empty, while it grows, and after appending" {
    for pair in gzip:made.csv.gz zstd:made.csv.zst; do
        tool=${pair%:*} name=${pair#*:}
        gives mantis-sink file "$name" -- </dev/null
        unpacks_to "$tool" "$name"
        start_live mantis-sink file "$name"
        send '{"a":1,"b":2}'
        wait_until unpacks_to "$tool" "$name" a,b 1,2
        send '{"a":3}'
        signal job TERM
        end_input
        ends job 0
        lines '{"b":4}' | gives mantis-sink file "$name" --
        unpacks_to "$tool" "$name" a,b 1,2 3, ,4
    done
}

@test "an event never fuses with the unended line of a compressed file" {
    printf '{"n":0}' | gzip >made.gz
    numbered 1 | gives mantis-sink file made.gz --
    unpacks_to gzip made.gz '{"n":0}' '{"n":1}'
}

@test "nothing is added to a file that is cut short, or is not compressed as its name says" {
    requests 2000 | gzip | head -c -20 >cut.gz
    requests 2000 | zstd | head -c -20 >cut.zst
    numbered 5 >plain.gz
    for name in cut.gz cut.zst plain.gz; do
        cp "$name" before
        numbered 1 | exits 1 mantis-sink file "$name"
        has err "$name: it is " --truncate
        cmp before "$name"
    done
    numbered 1 | gives mantis-sink file cut.gz --truncate --
    unpacks_to gzip cut.gz '{"n":1}'
}

@test "rotation by size keeps every event in order, in files that are no larger" {
    numbered 3000 >in
    for _ in 1 2; do gives mantis-sink file made.ndjson --rotate 1K -- <in; done
    cat made-*.ndjson made.ndjson | cmp - <(cat in in)
    [[ -z $(find . -name 'made*' -size +1024c) && -z $(find . -name 'made-*' -size -1000c) ]]
}

@test "each rotated file has the header, and size is counted before compression across restarts" {
    for n in 1 2 3 4 5; do
        lines "{\"n\":$n,\"pad\":\"$(repeated x 400)\"}" | gives mantis-sink file made.csv.gz --rotate 1K --
    done
    for name in made-*Z.csv.gz made.csv.gz; do gzip -dc "$name" | cut -d, -f1 | xargs; done >out
    is out 'n 1 2' 'n 3 4' 'n 5'
}

@test "an event larger than the size has a file to itself" {
    lines '{}' "{\"a\":\"$(repeated x 2000)\"}" '{}' | gives mantis-sink file made --rotate 1K --
    has_files 'made-*' 2
    is made '{}'
}

@test "rotation by time happens while idle, and leaves every file readable" {
    start_live mantis-sink file made.csv.gz --rotate 200ms
    for n in 1 2; do
        send "{\"n\":$n}"
        wait_until has_files 'made-*.csv.gz' "$n"
    done
    end_input
    ends job 0
    gzip -dc made-*.csv.gz made.csv.gz >out
    is out n 1 n 2
}

@test "a file from an earlier period is rotated at the start" {
    numbered 1 >made.ndjson
    touch -d 2020-01-01 made.ndjson
    lines '{"n":2}' | gives mantis-sink file made.ndjson --rotate 1d --
    is made-*.ndjson '{"n":1}'
    is made.ndjson '{"n":2}'
}

@test "--rotate is refused where it makes no sense" {
    refuses 'such as 100M' mantis-sink file made --rotate soon
    refuses 'such as 100M' mantis-sink file made --rotate 0
    refuses 'at most' mantis-sink file made --rotate 1m --rotate 2m
    refuses 'cannot be rotated' mantis-sink file - --rotate 1m
    exits 1 mantis-sink file /dev/null --rotate 1m </dev/null
    has err 'needs a regular file'
}

@test "a full disk leaves whole records, counts the rest, and can be added to later" {
    requests 8000 >in
    for name in made.ndjson made.csv made.ndjson.gz made.csv.zst; do
        head -n 3 in | gives mantis-sink file "$name" --
        with_room 50 mantis-sink file "$name" --stats <in
        has err "cannot write to $name"
        stats_say '.dropped > 0'
        written=$(jq .out stats)
        head -n 2 in | gives mantis-sink file "$name" --
        pipeline '0 0' "mantis-source file $name | mantis-sink null --stats"
        stats_say ".out == $written + 5"
    done
}

@test "a name that promises logfmt gets JSON, and a warning" {
    exits 0 mantis-sink file out.logfmt <<<'{"a":1}'
    has err 'read it back with --format ndjson'
    is out.logfmt '{"a":1}'
}
