#include "fs/view/turns.h"

enum {
    /* How long the teller may be stuck before each of these is let go. */
    SUSPECT_MICROSECONDS = 1000,
    LIKELY_HOLDER_MICROSECONDS = 100 * 1000,
    LOOKER_MICROSECONDS = 5 * G_USEC_PER_SEC,
};

static void warn_if_unwatched(BnView *view, fuse_req_t req)
{
    const BnAuditRecord record = {true,
                                  "lock",
                                  ".",
                                  .reason = bn_reason_word(BN_REASON_UNWATCHED),
                                  .pid = fuse_req_ctx(req)->pid,
                                  .detail = "a lock's holder may miss what another wrote up to a "
                                            "second before; see inotify in `beneath doctor`"};

    if (view->setup.audit && !view->setup.private && bn_watches_fell_short(view->watches) &&
        !bn_gate_copies(view->workspace_gate))
        bn_audit_write(view->setup.audit, &record);
}

void bn_turn_by_name(fuse_req_t req, fuse_ino_t dir, const char *name)
{
    BnView *view = fuse_req_userdata(req);
    BnNode *node = bn_nodes_get(view->nodes, dir);
    bool copies = !node || !node->gate || bn_gate_copies(node->gate);
    /* A lock may have come and gone before the watch was set. */
    bool unheard = !copies && (!atomic_exchange(&node->settled, true) || !bn_node_is_watched(node));

    bn_nodes_release(view->nodes, node);
    if (g_str_has_suffix(name, "lock"))
        warn_if_unwatched(view, req);
    /* In a draft too: under a lock of its own, git reads the host's index and builds on it. */
    bn_watcher_take_turn(view->watcher, unheard);
}

void bn_turn_by_lock(fuse_req_t req)
{
    BnView *view = fuse_req_userdata(req);

    warn_if_unwatched(view, req);
    bn_watcher_take_turn(view->watcher, true);
}

/*
 * A call that changes a directory asks again once it holds that directory's lock, and would keep
 * the teller waiting for ever. Nothing tells that request from the first. But after ESTALE the
 * kernel lets go of the lock, and walks the path anew without trusting any name, which is right for
 * both. It does so only once, so a thread is not turned back twice in a row.
 */
int bn_turn_await(BnRequest *request, fuse_ino_t ino)
{
    BnTeller *teller = request->view->teller;

    if (request->replays || bn_teller_await(teller, ino, SUSPECT_MICROSECONDS))
        return 0;

    BnCaller caller = bn_inspector_ask(request->view->inspector, request->ask.pid, true);
    bool looks = caller.intent != BN_INTENT_UNKNOWN && caller.intent != BN_INTENT_WRITE;
    if (caller.path_use == BN_PATH_NONE || !bn_teller_bars(teller, ino))
        return 0;
    if (!looks && caller.path_use == BN_PATH_RETRIED &&
        bn_teller_turn_back(teller, request->ask.pid))
        return -ESTALE;
    bn_teller_await(teller, ino, looks ? LOOKER_MICROSECONDS : LIKELY_HOLDER_MICROSECONDS);
    return 0;
}

#define RETRY_OF(request)                                                                          \
    (&(request)->view->retries[(size_t)(request)->ask.pid % G_N_ELEMENTS((request)->view->retries)])

void bn_turn_start_over(const BnRequest *request)
{
    /* This is the call's one ESTALE, so no bar may turn it back. */
    bn_teller_turn_back(request->view->teller, request->ask.pid);
    RETRY_OF(request)->node = 0;
    RETRY_OF(request)->tid = request->ask.pid;
}

bool bn_turn_retries_with(const BnRequest *request, fuse_ino_t ino)
{
    bool retries = request->ask.pid != 0 && RETRY_OF(request)->tid == request->ask.pid;

    if (retries)
        RETRY_OF(request)->node = ino;
    return retries;
}

bool bn_turn_is_last_try(const BnRequest *request, fuse_ino_t ino)
{
    int tid = request->ask.pid;

    return atomic_compare_exchange_strong(&RETRY_OF(request)->tid, &tid, 0) &&
           RETRY_OF(request)->node == ino;
}
