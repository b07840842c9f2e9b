#include "tools/cli/story.h"

#include "fs/host/host.h"
#include "tools/cli/current.h"

/* As for a draft, the workspace may lie above the current directory, where paths then start. */
static bool find_recorded(BnStory *story, GError **error)
{
    g_autofree char *real = NULL;
    g_autofree char *here = bn_host_resolve(".", &real) == 0 ? bn_cli_unview(real) : NULL;
    g_autofree char *found = here ? bn_cli_recorded_workspace(here) : NULL;

    if (!found || g_str_equal(found, real))
        return true;
    for (char **path = story->paths; *path; path++) {
        g_autofree char *typed = *path;
        *path = g_canonicalize_filename(typed, here);
    }
    bn_workspace_free(story->workspace);
    story->workspace = bn_workspace_open(found, error);
    return story->workspace != NULL;
}

bool bn_story_open(const BnCall *call, bool takes_paths, BnStory *out, GError **error)
{
    const char *first = call->argv[0];
    g_auto(BnDrafts) locked = BN_NO_DRAFTS;
    g_autoptr(BnRoot) draft = NULL;

    if (!(out->workspace = bn_workspace_open(call->workspace, error)))
        return false;
    if (first && !takes_paths && !bn_draft_name_check(first, error))
        return false;
    if (first && bn_draft_name_check(first, NULL) && bn_drafts_open(out->workspace, &locked, error))
        draft = bn_drafts_find(&locked, out->workspace, first, takes_paths ? NULL : error);
    if (*error)
        return false;
    out->name = draft ? first : NULL;
    out->paths = g_strdupv(call->argv + (draft != NULL));
    if (!draft && !call->workspace && !find_recorded(out, error))
        return false;
    out->dir = bn_history_dir(out->workspace, draft, error);
    return out->dir != NULL;
}

static void stop_looking(BnStory *story)
{
    if (!story->draft)
        bn_store_free(story->present);
    g_clear_pointer(&story->draft, bn_draft_free);
    story->present = NULL;
}

bool bn_story_look(BnStory *story, BnDraftFlags flags, GError **error)
{
    stop_looking(story);
    if (!story->name)
        story->present = bn_direct_store_new(story->workspace->root);
    else if ((story->draft = bn_draft_open(story->workspace, story->name, flags, 0, error)))
        story->present = bn_draft_store(story->draft);
    return story->present != NULL;
}

BnTimeline *bn_story_read(const BnStory *story, GError **error)
{
    /* On a full disk it is read as it is. */
    if (bn_log_tidy(story->dir, BN_NO_LIMITS) == -ETIMEDOUT) {
        bn_history_fail(error, -ETIMEDOUT, story->dir);
        return NULL;
    }
    return bn_timeline_read(story->dir, story->name, error);
}

void bn_story_clear(BnStory *story)
{
    stop_looking(story);
    g_clear_pointer(&story->paths, g_strfreev);
    g_clear_pointer(&story->dir, bn_root_unref);
    g_clear_pointer(&story->workspace, bn_workspace_free);
}
