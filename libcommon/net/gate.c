#include "libcommon/net/gate.h"

#include <strings.h>

static bool allows_origin(const struct gate *gate, struct text origin) {
    for (size_t i = 0; origin.length > 0 && i < gate->origins.count; i++)
        if (strcmp(gate->origins.items[i], "*") == 0 ||
            text_equals_ignoring_case(origin, gate->origins.items[i]))
            return true;
    return false;
}

/* A page can point a name of its own at this machine, and is then its own origin. The name gives it
 * away. */
static bool allows_host(const struct gate *gate, struct text host) {
    if (!gate->own_host || host.length == 0 || host.data[0] == '[')
        return true;
    const char *colon = memchr(host.data, ':', host.length);
    const struct text name = colon ? text_between(host.data, colon) : host;
    bool numeric = true;
    for (size_t i = 0; i < name.length; i++)
        numeric &= is_digit(name.data[i]) || name.data[i] == '.';
    return numeric || text_equals_ignoring_case(name, "localhost") ||
           text_equals_ignoring_case(name, gate->own_host);
}

static bool bears_token(struct text authorization, const char *token) {
    const size_t scheme = strlen("Bearer ");
    return authorization.length == scheme + strlen(token) &&
           strncasecmp(authorization.data, "Bearer ", scheme) == 0 &&
           text_equals_secretly(text_from(authorization, scheme), text_of(token));
}

struct verdict gate_judge(const struct gate *gate, const struct credentials *credentials) {
    const bool allowed = allows_origin(gate, credentials->origin);
    const bool from_page = credentials->origin.length > 0 ||
                           text_equals_ignoring_case(credentials->fetch_site, "cross-site") ||
                           text_equals_ignoring_case(credentials->fetch_site, "same-site");
    if (from_page && !allowed)
        return (struct verdict){
            403, "web pages of this origin may not call; the server's --allow-origin lets one in",
            false};
    if (!allows_host(gate, credentials->host))
        return (struct verdict){403,
                                "without MANTIS_TOKEN or --insecure, this server answers only to "
                                "localhost or an IP address",
                                allowed};
    if (gate->token && !credentials->preflight &&
        !bears_token(credentials->authorization, gate->token))
        return (struct verdict){
            401, "send the server's MANTIS_TOKEN as \"Authorization: Bearer TOKEN\"", allowed};
    return (struct verdict){.origin_allowed = allowed};
}
