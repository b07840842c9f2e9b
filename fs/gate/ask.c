#include "fs/gate/ask.h"

#include "fs/base/path.h"

enum {
    /* A request that is overtaken this often keeps the lock, so that it gets done. */
    MOST_PAUSES = 4,
};

typedef struct {
    BnVerdict verdict;
    bool allowed;
} Finding;

void bn_names_lock_init(BnNamesLock *names)
{
    pthread_rwlockattr_t fair;

    pthread_rwlockattr_init(&fair);
    pthread_rwlockattr_setkind_np(&fair, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&names->lock, &fair);
    pthread_rwlockattr_destroy(&fair);
}

void bn_verdict_clear(BnVerdict *verdict)
{
    g_free((char *)verdict->path);
    g_free((char *)verdict->target);
    g_free((char *)verdict->detail);
    g_free((char *)verdict->origin);
    *verdict = (BnVerdict){0};
}

void bn_verdict_set(BnVerdict *verdict, const BnVerdict *from)
{
    bn_verdict_clear(verdict);
    *verdict = (BnVerdict){from->reason,           g_strdup(from->path),   g_strdup(from->target),
                           g_strdup(from->detail), g_strdup(from->origin), from->list};
}

static void take_lock(BnAsk *ask)
{
    if (ask->alone) {
        pthread_rwlock_wrlock(&ask->names->lock);
        ask->names->turns++;
    } else {
        pthread_rwlock_rdlock(&ask->names->lock);
    }
    ask->locked = true;
}

void bn_ask_lock(BnAsk *ask)
{
    g_clear_pointer(&ask->findings, g_array_unref);
    take_lock(ask);
    ask->turn = ask->names->turns;
}

void bn_ask_unlock(BnAsk *ask)
{
    if (ask->locked)
        pthread_rwlock_unlock(&ask->names->lock);
    ask->locked = false;
}

void bn_ask_pause(BnAsk *ask)
{
    if (ask->pauses++ < MOST_PAUSES)
        bn_ask_unlock(ask);
}

int bn_ask_resume(BnAsk *ask)
{
    if (!ask->names || ask->locked)
        return 0;
    take_lock(ask);
    return ask->turn == ask->names->turns ? 0 : BN_AGAIN;
}

static void inspect(BnAsk *ask, bool with_intent)
{
    ask->caller = bn_inspector_ask(ask->inspector, ask->pid, with_intent);
    ask->knows_name = true;
    ask->knows_intent = with_intent;
}

int bn_ask_inspect(BnAsk *ask, bool with_intent)
{
    if (!ask->inspector || (with_intent ? ask->knows_intent : ask->knows_name))
        return 0;
    /* Never under the lock: reading the caller's memory may take a request of this very mount. */
    bn_ask_unlock(ask);
    inspect(ask, with_intent);
    return bn_ask_resume(ask);
}

void bn_ask_report(BnAsk *ask, const BnVerdict *found, bool allowed, const char *base)
{
    Finding finding = {.allowed = allowed};

    if (ask->verdict) {
        BnReason earlier = ask->verdict->reason;
        if (!allowed || earlier == BN_REASON_NONE || earlier == BN_REASON_UNKNOWN_NAME)
            bn_verdict_set(ask->verdict, found);
        return;
    }
    if (!ask->findings) {
        ask->findings = g_array_new(FALSE, FALSE, sizeof finding);
        g_array_set_clear_func(ask->findings, (GDestroyNotify)bn_verdict_clear);
    }

    g_autofree char *path = bn_path_join(base, found->path);
    BnVerdict whole = *found;
    whole.path = *path ? path : ".";
    bn_verdict_set(&finding.verdict, &whole);
    g_array_append_val(ask->findings, finding);
}

void bn_ask_finish(BnAsk *ask)
{
    g_autoptr(GArray) findings = g_steal_pointer(&ask->findings);

    if (!findings || !ask->audit)
        return;
    if (ask->inspector && !ask->knows_name)
        inspect(ask, false);
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        const BnAuditRecord record = {
            .allowed = finding->allowed,
            .operation = ask->operation,
            .path = finding->verdict.path,
            .target = finding->verdict.target,
            .reason = bn_reason_word(finding->verdict.reason),
            .detail = finding->verdict.detail,
            .pid = ask->pid,
            .command = ask->caller.command[0] ? ask->caller.command : NULL,
        };
        bn_audit_write(ask->audit, &record);
    }
}
