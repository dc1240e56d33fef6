#include "mantis-master/master.h"

#include <sys/stat.h>

#include "libcommon/base/alloc.h"
#include "libcommon/cli/report.h"
#include "libcommon/io/folders.h"
#include "libcommon/net/client.h"
#include "libcommon/net/loop.h"
#include "libcommon/net/timer.h"
#include "mantis-master/api/doorbells.h"
#include "mantis-master/api/routes.h"
#include "mantis-master/api/streams.h"
#include "mantis-master/drafts.h"
#include "mantis-master/forward/forwarder.h"
#include "mantis-master/gateway/gateway.h"
#include "mantis-master/janitor.h"
#include "mantis-master/leadership.h"
#include "mantis-master/secrets.h"
#include "mantis-master/store/artifacts.h"
#include "mantis-master/store/ledger.h"

enum { KEEP_ALIVE_SECONDS = 4, SWEEP_SECONDS = 600 };

static struct moment now(void) {
    return (struct moment){clock_wall_ms(), clock_steady_ms()};
}

void master_read_clock(struct master *master) {
    platform_set_time(&master->platform, now());
}

void master_hasten(struct master *master) {
    ev_idle_start(master->loop, &master->haste);
}

void master_empty_platform(struct master *master) {
    platform_free(&master->platform);
    platform_init(&master->platform,
                  (struct settings){master->options->agent_timeout_ms, draft, &master->drafts,
                                    master->options->scaling_interval_ms,
                                    master->options->checkpoints},
                  now());
}

static void spread_news(struct master *master) {
    const struct outbox *outbox = &master->platform.outbox;
    for (size_t at = 0; at < outbox->log.length; at += strlen(outbox->log.data + at) + 1)
        report("%s", outbox->log.data + at);
    doorbells_ring(master, &outbox->agents_to_call);
    streams_update(master, &outbox->news);
    gateway_spread_news(master->gateway, outbox);
    platform_empty_outbox(&master->platform);
}

static void set_alarm(struct master *master) {
    const int64_t wait_ms = platform_next_due(&master->platform) - clock_steady_ms();
    timer_fire_every(master->loop, &master->alarm, (double)time_max(1, wait_ms) / 1000);
}

static void decide_and_store(struct master *master) {
    master_read_clock(master);
    platform_settle(&master->platform);
    fleet_decide(master->fleet);
    platform_settle(&master->platform);
    janitor_report(master->janitor, &master->platform);
    const int status = ledger_save(master->store, &master->platform, &master->trouble);
    ev_now_update(master->loop); /* Or the timers that follow would lose what the write took. */
    if (status < 0) {
        leadership_take_failed_write(master, status);
        return;
    }
    fleet_act(master->fleet);
    janitor_act(master->janitor, &master->platform);
}

static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events UNUSED) {
    struct master *master = CONTAINER_OF(watcher, struct master, turn);
    ev_idle_stop(loop, &master->haste);
    ev_timer_stop(loop, &master->alarm);
    if (master->store)
        leadership_check(master);
    if (master->standing == LEADING)
        decide_and_store(master);
    if (master->standing != STANDING_BY)
        spread_news(master);
    calls_answer(master);
    if (master->store)
        leadership_heed_store(master);
    if (master->standing == LEADING)
        set_alarm(master);
}

/* These only wake the loop, which then takes a turn. */
static void on_alarm(struct ev_loop *loop UNUSED, ev_timer *timer UNUSED, int events UNUSED) {}
static void on_haste(struct ev_loop *loop UNUSED, ev_idle *idle UNUSED, int events UNUSED) {}

static void on_keep_alive(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct master *master = CONTAINER_OF(timer, struct master, keep_alive);
    doorbells_keep_alive(master);
    streams_keep_alive(master);
}

static void on_sweep(struct ev_loop *loop UNUSED, ev_timer *timer, int events UNUSED) {
    struct master *master = CONTAINER_OF(timer, struct master, sweep);
    if (master->standing == LEADING)
        artifacts_sweep(master->artifacts, &master->platform);
}

static void start_watchers(struct master *master) {
    ev_prepare_init(&master->turn, on_turn);
    ev_idle_init(&master->haste, on_haste);
    ev_timer_init(&master->alarm, on_alarm, 0, 0);
    ev_timer_init(&master->poll, on_alarm, 0, 0);
    ev_timer_init(&master->keep_alive, on_keep_alive, 0, 0);
    ev_timer_init(&master->sweep, on_sweep, 0, 0);
    ev_prepare_start(master->loop, &master->turn);
    timer_fire_every(master->loop, &master->keep_alive, KEEP_ALIVE_SECONDS);
    timer_fire_every(master->loop, &master->sweep, SWEEP_SECONDS);
}

static int open_store(struct master *master, struct error *err) {
    const struct master_options *options = master->options;
    const char *folder = options->store.folder;
    master->janitor = janitor_new(master->loop);
    if (folder_make(folder, S_IRWXU, err) < 0 ||
        secrets_read_token(folder, &master->gate.token, &master->arena, err) < 0 ||
        !(master->artifacts = artifacts_open(options->artifacts, master->loop, err)) ||
        !(master->store = store_open(&options->store, err)))
        return -1;
    master->fleet = fleet_new(&options->fleet, master->loop, &master->platform);
    return 0;
}

/* It listens only after its first look for the leader, so as not to refuse its first callers. */
static void find_leader(struct master *master) {
    master->gate.token = master->options->leader.token;
    forwarding_start(master, &master->options->leader);
    while (!forwarding_has_looked(master))
        ev_run(master->loop, EVRUN_ONCE);
}

static void serve(struct master *master) {
    struct server_options options = master->options->server;
    master->api = (struct api_options){&master->gate, call_word_refusal};
    options.api = &master->api;
    options.longest_body = LONGEST_API_BODY;
    if (!(master->server = server_open(master->run, master->loop, &options, call_take, master)))
        return;
    if (master->store)
        leadership_seek(master);
    loop_run(master->loop, master->run, true);
    server_free(master->server);
}

void master_run(const struct master_options *options, struct run *run) {
    struct master master = {
        options,
        run,
        loop_new(),
        .started_at = clock_wall_ms(),
        .drafts = drafts_new(),
        .gate = {.origins = options->server.origins,
                 .absence = NO_LEADER,
                 .is_open = route_is_open},
        .watchers = streams_new(),
        .doorbells = table_new(sizeof(struct doorbell)),
        .questions = table_new(sizeof(struct call *)),
    };
    TAILQ_INIT(&master.answered);
    master_empty_platform(&master);
    start_watchers(&master);
    master.gateway = gateway_new(&master);
    struct error err;
    if (options->api_only)
        find_leader(&master);
    if (!options->api_only && open_store(&master, &err) < 0)
        run_fail(run, &err);
    else
        serve(&master);
    fleet_free(master.fleet);
    janitor_free(master.janitor);
    if (master.store)
        master.store->close(master.store);
    gateway_free(master.gateway);
    forwarding_stop(&master);
    artifacts_close(master.artifacts);
    client_free(master.client);
    platform_free(&master.platform);
    drafts_free(&master.drafts);
    table_free(&master.watchers);
    table_free(&master.doorbells);
    table_free(&master.questions);
    ev_loop_destroy(master.loop);
    arena_free(&master.arena);
}
