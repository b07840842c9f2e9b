#include "fs/draft/seed/prepare.h"

#include "fs/base/error.h"
#include "fs/draft/pinning.h"
#include "fs/draft/protected.h"
#include "fs/draft/renames.h"
#include "fs/draft/seed/list.h"
#include "fs/draft/seed/seed.h"

void bn_backing_clear(BnBacking *backing)
{
    bn_recording_clear(&backing->recording);
    if (backing->draft)
        bn_draft_free(backing->draft);
    else
        bn_store_free(backing->store);
    *backing = (BnBacking){0};
}

static BnBacking backing_of(BnDraft *draft)
{
    return (BnBacking){draft ? bn_draft_store(draft) : NULL, .draft = draft};
}

/* Takes over `backing`. */
static BnBacking with_history(BnBacking backing, const BnWorkspace *workspace,
                              const BnSettings *settings, GError **error)
{
    BnRoot *draft = backing.draft ? bn_draft_dir(backing.draft) : NULL;

    if (!backing.store || settings->throwaway || settings->read_only ||
        !(draft || settings->record))
        return backing;
    if (!bn_recording_prepare(workspace, settings, draft, backing.store, &backing.recording, error))
        bn_backing_clear(&backing);
    return backing;
}

static bool check_call(const BnSettings *settings, GError **error)
{
    if (settings->draft && settings->throwaway)
        return bn_fail_usage(error,
                             "--throwaway makes a draft of its own, so it cannot go with --draft. "
                             "To start it from a copy of %s, use --seed-from.",
                             settings->draft);
    if (!settings->draft && !settings->throwaway && bn_seeds_asked(settings))
        return bn_fail_usage(error, "seeds and --empty go into a draft; name one with --draft");
    if (!settings->draft)
        return bn_pin_check(NULL, settings, NULL, error);
    return bn_draft_name_check(settings->draft, error);
}

BnBacking bn_draft_prepare(const BnWorkspace *workspace, const BnSettings *settings,
                           bool *seed_refused, GError **error)
{
    *seed_refused = false;
    if (!check_call(settings, error))
        return backing_of(NULL);

    bn_drafts_sweep(workspace);
    if (!settings->draft && !settings->throwaway)
        return with_history((BnBacking){.store = bn_direct_store_new(workspace->root)}, workspace,
                            settings, error);

    g_autofree char *name =
        settings->draft ? g_strdup(settings->draft)
                        : g_strdup_printf(".throwaway-%08x%08x", g_random_int(), g_random_int());
    BnSeedOutcome outcome;
    BnDraft *draft = bn_draft_open_seeded(workspace, name, settings, &outcome, error);

    *seed_refused = outcome.refused;
    bool conceals = !bn_rules_empty(settings->hide) || !bn_rules_empty(settings->deny);
    if (draft && (conceals || !settings->throwaway) &&
        !(bn_draft_check_renames(draft, error) &&
          bn_draft_remember_rules(bn_draft_dir(draft), name, settings, error) &&
          (!conceals || bn_draft_mask(draft, error))))
        g_clear_pointer(&draft, bn_draft_free);
    if (draft && settings->throwaway)
        bn_draft_doom(draft);
    return with_history(backing_of(draft), workspace, settings, error);
}

BnBacking bn_draft_prepare_to_read(const BnWorkspace *workspace, const char *name, GError **error)
{
    if (!name)
        return (BnBacking){.store = bn_direct_store_new(workspace->root)};
    if (!bn_draft_name_check(name, error))
        return backing_of(NULL);

    return backing_of(bn_draft_open(workspace, name, BN_DRAFT_READ, 0, error));
}
