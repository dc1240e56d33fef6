#!/usr/bin/env -S jq --unbuffered --compact-output --from-file
# An operator for "mantis-stage exec": hides secrets, however deep in the event they are.
#
#     mantis-stage exec examples/redact.jq
#
# Without --unbuffered, jq would hold a live stream back. jq 1.6 rounds integers above 2^53.

def is_secret: test("password|secret|token"; "i");

walk(if type == "object" then with_entries(if .key | is_secret then .value = "***" else . end)
     else . end)
