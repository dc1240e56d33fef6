# shellcheck disable=SC2154 # race sets cpu.

# against LABEL COMMAND GOAL: a command that writes the file named after it.
against() {
    local ours="mantis-source file" starts=200 # One is too short for the shell's clock.
    ((EVENTS >= 100000)) || starts=10
    agree same_bytes {"$ours","$2"}" events | cksum"
    agree same_bytes {"$ours","$2"}" one-event"
    race {"$ours","$2"}" events | cat"
    time_row "through a pipe, against $1" "${cpu[@]}" "$3"
    race "repeat $starts "{"$ours","$2"}" one-event"
    time_row "$starts starts, against $1" "${cpu[@]}" "$3"
}

section_files() {
    heading "Files: CPU time of the file source on newline JSON"
    need_events
    cached one-event head -n 1 events
    against cat cat ""
    [[ -z $BEFORE ]] || against BEFORE "${BEFORE@Q}/mantis-source file" "at most 1.1"
}
