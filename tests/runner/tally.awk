# Reads a suite's TAP output. Prints one line about it, then its skips and, if it failed, all that
# it said apart from the passes. Appends the counts to the file `tallies`.

function fail(count, reason) {
    failed += count
    details = details "    not ok: " reason "\n"
}

function ending() {
    if (status == 124)
        return "timed out"
    return status > 128 ? "died of signal " (status - 128) : "exited with status " status
}

/^1\.\.[0-9]+$/ { planned += substr($0, 4); next }

# cmocka 1.1 writes "not ok" before a skip.
/^(not )?ok [0-9]+ .*# (skip|SKIP)/ { skipped++; skips = skips "    " $0 "\n"; next }

/^ok [0-9]+/ { passed++; next }
/^not ok [0-9]+/ { failed++ }
{ details = details "    " $0 "\n" }

END {
    unfinished = planned - passed - failed - skipped
    if (unfinished > 0)
        fail(unfinished, ending() ", with " unfinished " of " planned " tests unfinished")
    else if (status != 0 && !failed)
        fail(1, ending())
    else if (passed + failed + skipped == 0)
        fail(1, "ran no test")
    if (reports)
        fail(!failed, "sanitizer reports: " reports)

    printf "%-4s  %-32s %4d of %-4d %3d s\n", (failed ? "FAIL" : "ok"), suite, passed,
        passed + failed + skipped, seconds
    printf "%s%s", skips, (failed ? details : "")
    print passed + 0, failed + 0, skipped + 0 >>tallies
}
