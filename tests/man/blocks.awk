# Prints the transcripts in an mdoc page or a Markdown file as NUMBER:LINE, and saves its C files.

function unescape(text,    parts, count, i, plain) {
    count = split(text, parts, /\\e/)
    for (i = 1; i <= count; i++) {
        if (parts[i] ~ /\\/) {
            print FILENAME ":" FNR ": write a backslash as \\e" >"/dev/stderr"
            exit 1
        }
        plain = plain (i > 1 ? "\\" : "") parts[i]
    }
    return plain
}

inside && /^(\.Ed|```)$/ { inside = 0; next }
/^(\.Bd -literal|```)/ { inside = 1; first = FNR + 1; roff = /^\./; next }
!inside { next }

FNR == first {
    session = /^\$ /
    file = /^\/\* [a-z-]+\.c/ ? substr($2, 1, index($2, ".") + 1) : ""
}

{ line = roff ? unescape($0) : $0 }
file { print line >file }
session { print FNR ":" line }
!session && /^\$ / {
    print FILENAME ":" FNR ": a command must start its block" >"/dev/stderr"
    exit 1
}
