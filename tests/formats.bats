#!/usr/bin/env bats
# The formats that the file source reads.

load helpers

# reads NAME ESCAPED_TEXT [OPTION...] -- [EVENT...]
reads() {
    printf '%b' "$2" >"$1"
    gives mantis-source file "$1" "${@:3}"
}

# fails_on NAME ESCAPED_TEXT MESSAGE
fails_on() {
    printf '%b' "$2" >"$1"
    exits 1 mantis-source file "$1" && has err "$1: " "$3" && is out
}

@test "a name picks the format, whatever its case, and --format overrides it" {
    for name in a.csv A.CSV a.csv.2 a.csv-20240131; do
        reads "$name" 'a,b\n1,x\n' -- '{"a":1,"b":"x"}'
    done
    reads a.tsv 'a,b,c\td\n1,2,3\t4\n' -- '{"a,b,c":"1,2,3","d":4}'
    reads a.csv 'a,b\n' --format text -- '{"line":"a,b"}'
    gives mantis-source file --format logfmt <<<'a=1' -- '{"a":1}'
    refuses '--format takes' mantis-source file a.csv --format xml
    refuses '--separator is for CSV' mantis-source file --separator ';'
    refuses 'one ASCII character' mantis-source file a.csv --separator ';;'
}

@test "files of several formats are read in turn, and a quoted pattern in order of name" {
    printf 'n\n1' >1.csv
    printf '{"n":2}' | gzip >2.ndjson.gz
    printf '[{"n":3}]' >3.json
    printf 'm,n\nx,4' >4.csv
    mkdir 5.csv
    gives mantis-source file '[0-9].*' -- '{"n":1}' '{"n":2}' '{"n":3}' '{"m":"x","n":4}'
    echo '{}' >'[0-9].*'
    gives mantis-source file '[0-9].*' -- '{}'
    exits 1 mantis-source file '*.tsv'
    has err '*.tsv: No such file'
}

@test "a CSV cell becomes a number only if nothing is lost" {
    numbers=(0 -1 1.10 -0.5 1e+3 1.0E10 2.5E-3 9007199254740993 18446744073709551615)
    texts=(007 +1 .5 1. ' 1' 0x10 12E3 1234e56 1e+999 1e-999 NaN - true null 18446744073709551616
        0.12345678901234567891 2024-01-31 1_000)
    lines n "${numbers[@]}" "${texts[@]}" >in.csv
    exits 0 mantis-source file in.csv
    { printf '{"n":%s}\n' "${numbers[@]}" && printf '{"n":"%s"}\n' "${texts[@]}"; } | diff - out
}

@test "CSV is the same however it was saved" {
    for text in 'a,b\n1,x y\n' '\xef\xbb\xbfa,b\r\n1,x y' 'a,b\r\r\n1,x y\r\r\n' 'a;b\n1;x y\n' \
        '\n,\na,b\n\n,\n1,x y\n \n' '"a","b"\n"1","x y"\n' 'a, b\n1, "x y"\n' 'a|b\n1|x y\n' \
        'sep=:\na:b\n1:x y\n' 'a,b,,\n1,x y,,\n' 'a,b\n\xef\xbb\xbfa,b\n1,x y\n' 'a\tb\n1\tx y\n'; do
        reads in.csv "$text" -- '{"a":1,"b":"x y"}'
    done
    reads in.csv '' --
    reads in.csv 'a,b\n' --
}

@test "quotes hold separators, quotes and newlines, and a stray one stands for itself" {
    reads in.csv 'a,b\r\n"1,2","say ""é""\r\n\\\\"\r\n5" disk,\r\n' -- \
        '{"a":"1,2","b":"say \"é\"\n\\\\"}' '{"a":"5\" disk","b":""}'
    reads in.tsv 'a\tb\n"Hi" she said\t"x\ty"\n' -- '{"a":"\"Hi\" she said","b":"x\ty"}'
}

@test "a heading may span lines, whatever the separator" {
    for separator in ',' ';' '|' '\t'; do
        reads in.csv "\"unit\nprice\"${separator}b\n1${separator}2\n" -- '{"unit\nprice":1,"b":2}'
    done
    fails_on in.csv '"unit\nprice"x,b\n1,2\n' 'a quote in the header is not closed'
}

@test "what starts each of the files that were joined with cat is not data" {
    reads in.csv 'sep=;\na;b\n1;2\n\xef\xbb\xbfsep=;\na;b\n3;4\n' -- '{"a":1,"b":2}' '{"a":3,"b":4}'
    reads in.csv '1\n\xef\xbb\xbf"2"\n' --columns a -- '{"a":1}' '{"a":2}'
    reads in.logfmt 'a=1\n\xef\xbb\xbfa=2\n' -- '{"a":1}' '{"a":2}'
}

@test "no column hides another" {
    reads in.csv 'a,a,,a_2\n1,2,3,4\n' -- '{"a":1,"a_2":2,"column_3":3,"a_2_2":4}'
}

@test "--separator, --columns and --skip say what a file does not" {
    reads in.csv 'a,b:c\n1,2:3\n' --separator : -- '{"a,b":"1,2","c":3}'
    reads in.csv '1\t2\n' --columns 'a, b' --separator tab -- '{"a":1,"b":2}'
    reads in.ndjson 'a title\n{}\n' --skip 1 -- '{}'
    fails_on in.csv 'Sales\n\na;b\n1;2\n' 'give --skip 2'
    gives mantis-source file in.csv in.csv --skip 2 -- '{"a":1,"b":2}' '{"a":1,"b":2}'
}

@test "a title with a comma in it is not taken for the header in silence" {
    for text in 'Sales, May\nitem,sold\ntea,3\n' 'Sales, May\nitem;sold\ntea;3\n' \
        'Sales, May, 2024\nitem,sold\ntea,3\n' 'Sales, May\nitem,sold,left\ntea,3,4\n'; do
        fails_on in.csv "$text" 'give --skip 1'
    done
    lines Sales,May,2024 item,sold tea,3 >in.csv
    exits 3 mantis-source file in.csv
    has err 'if that is a title, give --skip'
    reads in.csv 'a, b\n1,x\nx,y\n' -- '{"a":1,"b":"x"}' '{"a":"x","b":"y"}'
    reads in.csv 'a, b\nx,y\n' --skip 0 -- '{"a":"x","b":"y"}'
}

@test "what cannot be read is refused with its cure" {
    fails_on in.csv '\xff\xfea\x00\n\x00' 'iconv -f UTF-16 '
    fails_on in.json '\xfe\xff\x00{' 'iconv -f UTF-16 '
    fails_on in.csv 'a\x00,\x00b\x00\n\x00' 'iconv -f UTF-16LE'
    fails_on in.csv 'caf\xe9\n1\n' 'iconv -f WINDOWS-1252'
    fails_on in.csv 'a,b\r1,2\r' 'CR alone'
    fails_on in.csv '"a,b\n1,2\n' 'a quote in the header'
    for name in in.csv in.ndjson in.log; do
        fails_on "$name" '\x1f\x8b\x08\x00' 'give --compression gzip'
        fails_on "$name" '\xff\xfe{\x00}\x00' 'iconv -f UTF-16 '
        fails_on "$name" '\xfd7zXZ\x00\x00' 'xz -d'
        fails_on "$name" 'PK\x03\x04\x14\x00' 'save it as CSV'
    done
}

@test "a bad CSV record costs itself alone, and --rejects keeps it whole" {
    printf 'a,b\n1,"x\ny"\n2\n3,"open\n4,"z"\n5,caf\xe9\n6,7,"x\ny,z"\n8,9\n' >in.csv
    exits 3 mantis-source file in.csv
    is out '{"a":1,"b":"x\ny"}' '{"a":4,"b":"z"}' '{"a":8,"b":9}'
    has err 'in.csv: line 4: 1 field, where the header has 2' 'line 5: a quote is not closed' \
        'line 7: not UTF-8' 'line 8: 3 fields'
    exits 0 mantis-source file in.csv --rejects kept --stats
    is kept 2 '3,"open' $'5,caf\xe9' '6,7,"x' 'y,z"'
    stats_say '.in == 7 and .out == 3 and .rejected == 4'
}

@test "--strict stops at the first bad record, having written those before it" {
    lines a,b 1,2 3 4,5 6 >in.csv
    exits 1 mantis-source file in.csv --strict
    is out '{"a":1,"b":2}'
    has err 'line 3'
    lacks err 'line 5'
}

@test "JSON may be arrays or objects, indented or not" {
    numbered 3 >expected
    for filter in '.' '.[]' '.[:1], [], .[1:]'; do
        for style in --compact-output --tab --join-output; do
            jq -s "$style" "$filter" expected >in.json
            exits 0 mantis-source file in.json
            cmp expected out
        done
    done
    reads in.json '{\r "a": 1\r}\r' -- '{"a":1}'
    reads in.json '[{"a":\r\n 1.10, "b": "x \\u00e9"}]' -- '{"a":1.10,"b":"x \u00e9"}'
}

@test "a broken JSON record does not take its neighbours" {
    lines '[{' '  "n": 1' '}, {' '  "n": "open,' '  "inner": [' '    {"n": 0}' '  ]' '}, {' \
        '  "n": 2' '}, 7, {"n": 03}, {"n":3}]' >in.json
    exits 0 mantis-source file in.json --rejects kept
    is out '{"n":1}' '{"n":2}' '{"n":3}'
    is kept '{' '  "n": "open,' '  "inner": [' '    {"n": 0}' '  ]' '}' 7 '{"n": 03}'
    has err 'line 3: ' 'line 10: '
}

@test "an array that is cut short is noticed" {
    for text in '[{"n":1},' '[{"n":1},{"n'; do
        echo "$text" >in.json
        exits 3 mantis-source file in.json
        is out '{"n":1}'
    done
}

@test "newline JSON is the same in a file named .json" {
    for bad in '[INFO] up' '[2024-01-31 cut' '{"a":' '{"a":[1,' '{"a":"cut' 'words' '"text"' '{'; do
        { lines "$bad" && numbered 20 && lines "$bad" '{"a": 1.10 }' "$bad"; } >in.json
        exits 0 mantis-source file in.json --rejects kept
        { numbered 20 && echo '{"a": 1.10 }'; } | cmp - out
        is kept "$bad" "$bad" "$bad"
        has err 'line 1: ' 'line 22: ' 'line 24: '
        rm kept
    done
    lines '{}' '{"cut' ' {"n":1}' >in.json
    exits 3 mantis-source file in.json
    is out '{}' '{"n":1}'
}

@test "logfmt gives pairs, and text gives lines" {
    reads in.logfmt 'a=1 b="x \\"y\\"" c= d e=false id=007 p="C:\\dir"\r\n\n' -- \
        '{"a":1,"b":"x \"y\"","c":"","d":true,"e":false,"id":"007","p":"C:\\dir"}'
    lines 'just words' 'a="open' 'a=1' $'a=2\ra=3' $'a="2"\ra="3"' >in.logfmt
    exits 3 mantis-source file in.logfmt
    is out '{"a":1}'
    has err 'line 1: not logfmt' 'line 2: not logfmt' 'line 4: lines end in CR alone' \
        'line 5: lines end in CR alone'
    reads in.log '1\r\n\n "a"\x00\t' --format text -- '{"line":"1"}' '{"line":" \"a\"\u0000\t"}'
}

@test "a record past --max-event or --max-depth is refused by name, and kept whole" {
    long=$(repeated x 600000)
    for sample in "csv a|$long|1" "logfmt |a=$long|a=1" "json [|{\"a\":\"$long\"}|,{\"a\":1}]"; do
        tr '|' '\n' <<<"${sample#* }" >in
        exits 0 mantis-source file in --format "${sample%% *}" --max-event 1K --rejects kept
        is out '{"a":1}'
        has err 'line 2: ' --max-event
        sed -n 2p in | cmp - kept
        rm kept
    done
    echo '[{"a":[[]]},{"a":[]}]' >in.json
    exits 3 mantis-source file in.json --max-depth 2
    is out '{"a":[]}'
    has err --max-depth
}

@test "a header past --max-event stops the file, and no row takes its place" {
    for header in "$(repeated x 30)" a,,,,,b; do
        lines "$header" 1 2 >in.csv
        exits 1 mantis-source file in.csv --max-event 20
        has err 'the header is longer' --max-event
        is out
    done
}

@test "lines that each open something are not read again and again" { # That would take hours.
    for sample in 'json {"a":' 'json ,{"a":' 'json [{' 'csv "' 'csv 1,"'; do
        { lines a,b && yes "${sample#* }" | head -n 200000; } >in
        exits 0 mantis-source file in --format "${sample%% *}" --rejects /dev/null
    done
}

@test "gzip and zstd may have several members, which may part anywhere" {
    for kind in gzip:gz zstd:ZST; do
        { printf 'a,b\n1,' | "${kind%:*}" && "${kind%:*}" </dev/null && echo 2 | "${kind%:*}"; } >in
        gives mantis-source file --format csv --compression "${kind%:*}" <in -- '{"a":1,"b":2}'
        mv in "in.csv.${kind#*:}"
        gives mantis-source file "in.csv.${kind#*:}" -- '{"a":1,"b":2}'
    done
}

@test "a packed file that is cut or damaged fails, after the whole events that it holds" {
    numbered 100000 >all
    for kind in gzip:gz zstd:zst; do
        name=in.${kind#*:}
        "${kind%:*}" <all >whole
        head -c -1000 whole >"$name"
        exits 1 mantis-source file "$name"
        has err "$name: it is cut short"
        has_lines out 50000
        head -n "$(wc -l <out)" all | cmp - out
        { head -c -4 whole && printf XXXX; } >"$name"
        exits 1 mantis-source file "$name"
        has err "$name: it is damaged"
        cp all "$name"
        exits 1 mantis-source file "$name"
        has err "is not ${kind%:*}"
    done
}
