/* What `checkpoint`, `history`, `rewind` and `diff --from` work on: a draft, or the recorded runs.
 */
#pragma once

#include "fs/draft/draft.h"
#include "fs/draft/history/timeline.h"
#include "fs/draft/recording.h"
#include "tools/cli/cli.h"

typedef struct {
    BnWorkspace *workspace;
    const char *name; /* of the draft, or NULL */
    char **paths;     /* the arguments that follow it */
    BnRoot *dir;      /* the history's */

    /* After bn_story_look(). */
    BnDraft *draft;
    BnStore *present;
} BnStory;

/* With `takes_paths`, the first argument is a draft only if there is one of that name. */
bool bn_story_open(const BnCall *call, bool takes_paths, BnStory *out, GError **error);
/* Opens the tree as it is now. */
bool bn_story_look(BnStory *story, BnDraftFlags flags, GError **error);
/* After closing what dead daemons have left. The limits are left to the runs, which have their own.
 */
BnTimeline *bn_story_read(const BnStory *story, GError **error);

void bn_story_clear(BnStory *story);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnStory, bn_story_clear)
