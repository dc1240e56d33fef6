#!/usr/bin/env bats
# mantis-sink table, in a pipe and on a pseudo-terminal.
# shellcheck disable=SC2154 # "started" is the helpers'.

load helpers

# on_terminal COLUMNS ROWS [OPTION...]: as "job". All that the terminal is sent goes to "out".
on_terminal() {
    mkfifo live
    exec 7<>live
    start job env TERM="${KIND:-xterm}" TZ=UTC SHELL=/bin/sh script -qefc \
        "stty cols $1 rows $2; exec mantis-sink table ${*:3} <live" /dev/null </dev/null >out
    wait_until has_reader
}

# Until the sink has opened its input, what is sent could vanish with our end of the pipe.
has_reader() {
    local pid
    for pid in $(processes "parent == ${started[job]}"); do
        [[ /proc/$pid/fd/0 -ef live ]] && return
    done
    return 1
}

# What is left of "out" on a terminal, and above it, less the blank lines.
screen() {
    { cat out && echo; } | sed 's/\x1b\[\([01]m\|K\)//g; s/\r//g' | awk '{
        while (match($0, /^\033\[[0-9]*[AJ]/)) {
            if (substr($0, RLENGTH, 1) == "A") at -= substr($0, 3, RLENGTH - 3)
            else for (i in text) if (i + 0 >= at) text[i] = ""
            $0 = substr($0, RLENGTH + 1)
        }
        if ($0 != "") text[at + 0] = $0
        if (++at > last) last = at
    }
    END { for (i = 0; i < last; i++) if (text[i] != "") print text[i] }'
}

shows() {
    screen >shown
    is shown "$@"
}

# burst LINE...: in one write, after a pause. The pause is part of the input, and waits for nothing.
burst() {
    sleep 0.4
    lines "$@" >burst
    cat burst >&7
}

finish() {
    end_input
    ends job 0
}

@test "text is set to the left and numbers to the right, as they were written" {
    lines '{"k":"a","n":1.50,"o":{"x":[1]}}' '{"n":9007199254740993,"k":"bcd","o":null,"late":true}' >in
    gives mantis-sink table -- \
        'k                   n  o          late' \
        'a                1.50  {"x":[1]}' \
        'bcd  9007199254740993             true' <in
}

@test "wide and combining characters take their true width in any locale" {
    lines '{"k":"日本語","n":1}' '{"k":"e\u0301e\u0301","n":2}' '{"k":"\ud83d\ude00","n":3}' >in
    LC_ALL=C gives mantis-sink table -- \
        'k       n' '日本語  1' $'e\xcc\x81e\xcc\x81      2' '😀      3' <in
    LC_ALL=C gives mantis-sink table --max-width 4 -- \
        'k    n' '日…  1' $'e\xcc\x81e\xcc\x81   2' '😀   3' <in
}

@test "control characters are shown, in cells, in headings and inside values" {
    printf '%s\n' '{"\u001b[2J":"\r\n\t\u0000\u007f\u009b\u202e","o":["'$'\xc2\x9b''"]}' >in
    gives mantis-sink table -- \
        '\u001b[2J                       o' '\r\n\t\u0000\u007f\u009b\u202e  ["\u009b"]' <in
}

@test "bad lines are counted, and empty input or events do no harm" {
    gives mantis-sink table -- </dev/null
    lines '{}' bad '{"":""}' | exits 3 mantis-sink table --stats
    stats_say '.out == 2 and .rejected == 1'
    refuses 'not both' mantis-sink table --redraw --scroll
}

@test "a pipe gets every window, with no escapes, and its reader may leave" {
    lines "{$(bounds 0 1)}" "{$(bounds 1 2)}" >in
    gives mantis-sink table --redraw -- ' window_start     window_end' \
        '1700000000000  1700000001000' '1700000001000  1700000002000' <in
    pipeline '0 0 0' 'mantis-source synthetic | mantis-sink table | head -n 1'
    is err
}

@test "a narrow terminal cuts text, keeps numbers whole, and says how many columns are left off" {
    on_terminal 34 24
    send "{\"text\":\"$(repeated x 40)\",\"n\":12345678901234,\"a\":12345,\"b\":12345}"
    finish
    shows 'text                       n  +2' 'xxxxxxxxxxx…  12345678901234'
}

@test "no line is wider than even the narrowest terminal" {
    for width in 1 2 3 7 13 20; do
        rm -f live
        on_terminal "$width" 2
        send "{\"k\":\"日本語日本語日本語\",$(bounds 0 1),\"n\":1234567890}"
        finish
        (($(screen | LC_ALL=C.UTF-8 wc -L) <= width))
        (($(screen | wc -l) == 3))
    done
}

@test "each window takes the place of the last, under its time" {
    on_terminal 80 24
    burst "{\"k\":\"a\",$(bounds 0 1),\"n\":1}" "{\"k\":\"b\",$(bounds 0 1),\"n\":2}"
    wait_until shows '2023-11-14 22:13:20 to 22:13:21' 'k  n' 'a  1' 'b  2'
    burst "{\"k\":\"c\",$(bounds 1 2),\"window_partial\":true,\"n\":3}"
    finish
    shows '2023-11-14 22:13:21 to 22:13:22 (partial)' 'k  n' 'c  3'
}

@test "rows keep an order of their own, and are otherwise put in that of their keys" {
    window() {
        printf "{\"k\":\"%s\",$(bounds "$1" $(($1 + 1))),\"n\":%s}\n" "${@:2}"
    }
    on_terminal 80 24
    burst "$(window 0 b 9 c 5 a 1)"
    wait_until shows '2023-11-14 22:13:20 to 22:13:21' 'k  n' 'b  9' 'c  5' 'a  1'
    burst "$(window 1 b 5 c 9 a 7)"
    wait_until shows '2023-11-14 22:13:21 to 22:13:22' 'k  n' 'a  7' 'b  5' 'c  9'
}

@test "a window is cut to the height of the screen, but the last is left whole" {
    on_terminal 80 7
    burst "$(seq -f "{$(bounds 0 1),\"n\":%.0f}" 5)"
    wait_until shows '2023-11-14 22:13:20 to 22:13:21' n 1 2 'and 3 more'
    finish
    shows '2023-11-14 22:13:20 to 22:13:21' n 1 2 3 4 5
}

@test "a warning is not erased by the next window" {
    on_terminal 200 24
    burst "{$(bounds 0 1),\"n\":1}"
    wait_until has out 22:13:21
    burst bad
    burst "{$(bounds 1 2),\"n\":2}"
    wait_until has out 22:13:22
    screen >shown
    has shown 'line 2' 22:13:22
    lacks shown 'to 22:13:21'
}

@test "the windows of a replay all stay" {
    on_terminal 80 24
    burst "{$(bounds 0 1),\"n\":1}" "{$(bounds 1 2),\"n\":2}"
    finish
    shows '       window_start           window_end  n' \
        '2023-11-14 22:13:20  2023-11-14 22:13:21  1' '2023-11-14 22:13:21  2023-11-14 22:13:22  2'
}

@test "sessions all stay" {
    on_terminal 80 24
    burst "{$(bounds 0 1),\"n\":1}"
    wait_until has out 22:13:21
    burst "{$(bounds 2 5),\"n\":2}"
    finish
    shows '       window_start           window_end  n' \
        '2023-11-14 22:13:20  2023-11-14 22:13:21  1' '2023-11-14 22:13:22  2023-11-14 22:13:25  2'
}

@test "a query's rows are redrawn when they come again with new figures, and others are added" {
    on_terminal 80 24
    burst '{"k":"a","n":1}' '{"k":"b","n":2}'
    wait_until shows 'k  n' 'a  1' 'b  2'
    burst '{"k":"b","n":3}' '{"k":"a","n":4}' '{"k":"c","n":5}'
    wait_until shows 'k  n' 'b  3' 'a  4' 'c  5'
    burst '{"k":"a","n":6}' '{"k":"a","n":7}' '{"k":"b","n":8}'
    wait_until shows 'k  n' 'b  3' 'a  4' 'c  5' 'a  6' 'a  7' 'b  8'
    burst '{"k":"a","n":9}'
    finish
    shows 'k  n' 'b  3' 'a  4' 'c  5' 'a  6' 'a  7' 'b  8' 'a  9'
}

@test "--redraw takes any burst for a window" {
    on_terminal 80 24 --redraw
    burst '{"n":1}'
    wait_until shows n 1
    burst '{"n":2}'
    finish
    shows n 2
}

@test "--scroll never moves the cursor, and a dumb terminal gets no escapes at all" {
    for way in xterm:--scroll dumb:; do
        rm -f live
        KIND=${way%:*} on_terminal 80 24 "${way#*:}"
        burst "{$(bounds 0 1)}"
        wait_until has out 22:13:21
        burst "{$(bounds 1 2)}"
        finish
        has out 22:13:20 22:13:22
        lacks out $'\e[J'
    done
    lacks out $'\e'
}
