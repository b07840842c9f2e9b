#include "fs/draft/history/fork.h"

#include "fs/base/error.h"
#include "fs/draft/history/release.h"
#include "fs/draft/history/restore.h"
#include "fs/draft/recording.h"

static bool check_whole(const BnRewindPlan *plan, GError **error)
{
    const char *path = "part of it";
    const char *detail = plan->gap ? "changes are missing from the history" : NULL;

    for (guint i = 0; !detail && i < plan->steps->len; i++) {
        path = ((const BnRewindStep *)plan->steps->pdata[i])->path;
        detail = ((const BnRewindStep *)plan->steps->pdata[i])->detail;
    }
    return !detail ||
           bn_fail(error, "checkpoint %" G_GUINT64_FORMAT " of %s cannot be had whole (%s: %s)",
                   plan->checkpoint, plan->timeline->title, path, detail);
}

bool bn_draft_fork_at(const BnWorkspace *workspace, const BnSettings *settings, BnDraft *from,
                      uint64_t checkpoint, const char *name, GError **error)
{
    if (bn_draft_layers(from)->len > 1)
        return bn_fail(error,
                       "the draft %s has changed a repository outside the workspace, which its "
                       "history does not cover",
                       bn_draft_name(from));

    g_autoptr(BnRoot) dir = bn_history_dir(workspace, bn_draft_dir(from), error);
    BnRewindSetup setup = {workspace, settings, bn_draft_store(from),
                           dir ? bn_timeline_read(dir, bn_draft_name(from), error) : NULL,
                           .checkpoint = checkpoint};
    g_autoptr(BnRewindPlan) plan = setup.timeline ? bn_rewind_plan(&setup, error) : NULL;
    if (!plan || !check_whole(plan, error) || !bn_draft_fork(workspace, from, name, error))
        return false;

    g_autoptr(BnDraft) fork =
        bn_draft_open(workspace, name, BN_DRAFT_WRITE | BN_DRAFT_SERVE, 0, error);
    if (!fork)
        return false;
    g_autoptr(BnTimeline) now = bn_timeline_read(dir, bn_draft_name(from), error);
    bool stood_still = now && now->events->len == plan->timeline->events->len;
    if (now && !stood_still)
        bn_fail(error, "the draft %s changed while it was being copied. Try again.",
                bn_draft_name(from));
    if (!stood_still || !bn_rewind_restore(plan, bn_draft_store(fork), NULL, error) ||
        !bn_rewind_restore_notes(plan, bn_draft_store(fork), error)) {
        bn_draft_doom(fork);
        return false;
    }
    bn_rewind_release(plan, bn_draft_store(fork), NULL);
    return true;
}
