# Derives W5's queries from the events, and counts their matches without mql. Reads path, status,
# country, user_id, latency_ms and user_agent with tabs between, in order of user_id. Writes each
# count, a tab, and its query.

function query(count, condition) {
    printf "%d\tselect * from stream where %s\n", count, condition
}

BEGIN { FS = "\t" }

{
    if (!by_path[$1]++) paths[path_count++] = $1
    if ($3 != "" && !by_country[$3]++) countries[country_count++] = $3
    if ($4 != "" && user_count < 300 && !($4 in by_user)) by_user[users[user_count++] = $4] = 0
    if ($4 in by_user) by_user[$4]++
    if ($5 != "") by_five_ms[int($5 / 5)]++
    errors[$1] += $2 == 500
    by_country_and_status[$3, $2]++
    by_agent[$6]++
}

END {
    for (i = 0; i < path_count; i++)
        query(by_path[paths[i]], "path == '" paths[i] "'")
    for (i = 0; i < path_count; i++)
        query(errors[paths[i]], "path == '" paths[i] "' and status == 500")
    split("404 500 503", statuses, " ")
    for (i = 0; i < country_count; i++)
        for (j = 1; j <= 3; j++)
            query(by_country_and_status[countries[i], statuses[j]],
                  "country == '" countries[i] "' and status == " statuses[j])
    for (i = 0; i < user_count; i++)
        query(by_user[users[i]], "user_id == " users[i])
    for (i = 20; i < 120; i++)
        query(by_five_ms[i] + by_five_ms[i + 1],
              "latency_ms >= " 5 * i " and latency_ms < " (5 * i + 10))
    split("Chrome CriOS Firefox PlayerApp Android.*Chrome", names, " ")
    for (i = 1; i <= 5; i++)
        for (version = 110; version < 120; version++) {
            count = 0
            for (agent in by_agent)
                if (agent ~ (names[i] "/" version "[.]")) count += by_agent[agent]
            query(count, "user_agent ==~ /.*" names[i] "\\/" version "[.].*/")
        }
}
