#include "fs/draft/seed/seed.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/history/fork.h"
#include "fs/draft/history/timeline.h"
#include "fs/draft/pinning.h"
#include "fs/draft/seed/list.h"
#include "fs/draft/seed/staging.h"
#include "fs/draft/spelling.h"
#include "fs/export/places.h"
#include "fs/host/meter.h"

/* What lies in the workspace keeps its place; anything else goes to the root, under its name. */
static char *default_destination(const BnWorkspace *workspace, const BnRoot *dir, const char *name)
{
    g_autofree char *real = bn_path_join(bn_root_path(dir), name);
    const char *inside = bn_path_below(workspace->path, real);

    return g_strdup(inside ? inside : bn_path_name(real));
}

static bool add_from_host(BnStaging *staging, const BnWorkspace *workspace, const BnSeed *seed,
                          GError **error)
{
    /* Links are followed as far as the parent. ".", ".." and "/" are never links themselves. */
    const char *last = bn_path_name(seed->from);
    bool whole = !*last || g_str_equal(last, ".") || g_str_equal(last, "..");
    g_autofree char *parent = whole ? g_strdup(seed->from) : bn_path_parent(seed->from);
    g_autoptr(BnRoot) dir = NULL;

    int result = bn_root_new(*parent ? parent : ".", &dir);
    if (result < 0)
        return bn_fail(error, "seed %s cannot be read (%s); nothing was copied", seed->from,
                       g_strerror(-result));

    g_autoptr(BnStore) store = bn_direct_store_new(dir);
    const BnSeedSource source = {.store = store, .path = whole ? "" : last, .label = seed->from};
    g_autofree char *usual = default_destination(workspace, dir, source.path);
    return bn_staging_add(staging, &source, seed->to ? seed->to : usual, seed->into, error);
}

/* Links among the ancestors are followed as a program in that view would see them. */
static char *resolve_in_view(const BnWorkspace *workspace, const BnSettings *settings,
                             BnStore *store, const char *path, GError **error)
{
    const char *dirs[] = {workspace->path, NULL};
    const BnExportSetup setup = {
        .settings = settings, .dirs = dirs, .workspace = workspace, .store = store};
    g_autoptr(BnPlaces) places = bn_places_new(&setup);
    const BnAllowedDir *view = bn_places_dirs(places)->pdata[0];
    BnStat stat;

    if (!view->real) {
        bn_fail(error, "%s", view->problem);
        return NULL;
    }
    g_autofree char *real = bn_places_resolve(places, view, path, &stat, error);
    return real ? g_strdup(bn_path_below(workspace->path, real)) : NULL;
}

static bool add_from_draft(BnStaging *staging, const BnWorkspace *workspace,
                           const BnSettings *settings, const BnSeed *seed, GError **error)
{
    g_autofree char *label = g_strconcat(seed->draft, ":", seed->from, NULL);
    g_autofree char *asked = bn_path_in_view(workspace, seed->from);
    if (!asked)
        return bn_fail(error,
                       "seed %s lies outside the view; nothing was copied. Give a path beneath the "
                       "workspace's root, without \"..\".",
                       label);

    g_autoptr(BnDraft) other = bn_draft_open(workspace, seed->draft, BN_DRAFT_READ, 0, error);
    if (!other)
        return false;

    BnStore *store = bn_draft_store(other);
    g_autoptr(GError) cause = NULL;
    g_autofree char *path = resolve_in_view(workspace, settings, store, asked, &cause);
    if (!path)
        return bn_fail(error, "seed %s cannot be read (%s); nothing was copied", label,
                       g_error_matches(cause, BN_EXPORT_ERROR, BN_EXPORT_ESCAPES)
                           ? "a symbolic link on the way leads out of the view"
                           : cause->message);

    g_autoptr(BnGate) gate =
        bn_workspace_gate(workspace, (BnGateSetup){.store = store, .settings = settings});
    const BnSeedSource source = {.store = store, .gate = gate, .path = path, .label = label};
    return bn_staging_add(staging, &source, seed->to ? seed->to : asked, seed->into, error);
}

static void tell_of_covered(BnDraft *draft, const GPtrArray *files)
{
    const char *first = NULL;
    unsigned count = 0;

    for (guint i = 0; i < files->len; i++) {
        if (bn_overlay_shows_baseline(bn_draft_store(draft), files->pdata[i]))
            continue;
        if (count++ == 0)
            first = files->pdata[i];
    }
    if (count > 0)
        bn_say("draft %s has changed %u of the seeded files (%s%s), and keeps its own version",
               bn_draft_name(draft), count, first, count > 1 ? ", ..." : "");
}

static bool import(BnDraft *draft, const BnWorkspace *workspace, const BnSettings *settings,
                   const GPtrArray *seeds, BnSeedOutcome *outcome, GError **error)
{
    g_autoptr(BnStaging) staging = bn_staging_new(bn_draft_store(draft), error);
    if (!staging)
        return false;

    g_autoptr(BnMeter) meter = bn_meter_start("Copying seeds");
    for (guint i = 0; i < seeds->len; i++) {
        const BnSeed *seed = seeds->pdata[i];

        if (seed->draft ? !add_from_draft(staging, workspace, settings, seed, error)
                        : !add_from_host(staging, workspace, seed, error))
            return false;
    }
    /* A throwaway draft does not outlast a crash, so it need not wait for the disk. */
    bool durable = *bn_draft_name(draft) != '.';
    int result = durable ? bn_draft_sync_label(draft) : 0;
    if (result < 0)
        return bn_fail_errno(error, result, "cannot write to %s",
                             bn_root_path(bn_draft_dir(draft)));
    if (!bn_staging_commit(staging, durable, error))
        return false;

    g_clear_pointer(&meter, bn_meter_free);
    outcome->files = bn_staging_files(staging)->len;
    outcome->bytes = bn_staging_bytes(staging);
    tell_of_covered(draft, bn_staging_files(staging));
    return true;
}

static bool fork_draft(const BnWorkspace *workspace, const BnSettings *settings, const char *from,
                       const char *name, GError **error)
{
    uint64_t at;
    g_autoptr(BnDraft) original = bn_draft_open(workspace, from, BN_DRAFT_READ, 0, error);
    g_autoptr(BnMeter) meter = bn_meter_start("Copying the draft");

    if (original && settings->seed_at)
        return bn_checkpoint_parse("--seed-at", settings->seed_at, &at, error) &&
               bn_draft_fork_at(workspace, settings, original, at, name, error);
    return original && bn_draft_fork(workspace, original, name, error);
}

static BnDraft *refuse(BnSeedOutcome *outcome, GError *cause, GError **error)
{
    outcome->refused = !g_error_matches(cause, BN_ERROR, BN_ERROR_USAGE);
    g_propagate_error(error, cause);
    return NULL;
}

BnDraft *bn_draft_open_seeded(const BnWorkspace *workspace, const char *name,
                              const BnSettings *settings, BnSeedOutcome *outcome, GError **error)
{
    const char *original = bn_seeds_fork_of(settings);
    GError *cause = NULL;

    *outcome = (BnSeedOutcome){0};
    if (settings->seed_at && !original) {
        bn_fail_usage(error, "--seed-at goes with a fork: --seed-from DRAFT, with no path");
        return NULL;
    }
    if (original && settings->empty) {
        bn_fail_usage(error,
                      "a fork has beneath it what %s has, so it cannot be --empty. To copy the "
                      "files alone, use --seed-from %s:PATH.",
                      original, original);
        return NULL;
    }

    if (!bn_pin_check(workspace, settings, original ? original : name, error))
        return NULL;

    g_autoptr(GPtrArray) seeds = bn_seeds_parse(workspace, settings, &cause);
    if (!seeds || (original && !fork_draft(workspace, settings, original, name, &cause)))
        return refuse(outcome, cause, error);

    BnDraftFlags flags = BN_DRAFT_WRITE | BN_DRAFT_SERVE | (original ? 0 : BN_DRAFT_CREATE) |
                         (settings->empty ? BN_DRAFT_EMPTY : 0) |
                         (settings->pin ? BN_DRAFT_PIN : 0);
    BnDraft *draft = bn_draft_open(workspace, name, flags, settings->quota, error);
    if (!draft)
        return NULL;
    bool pinned = bn_draft_pin(draft, workspace, settings, error);
    if (pinned && (seeds->len == 0 || import(draft, workspace, settings, seeds, outcome, &cause)))
        return draft;

    if (original || bn_draft_is_new(draft))
        bn_draft_doom(draft);
    bn_draft_free(draft);
    return pinned ? refuse(outcome, cause, error) : NULL;
}
