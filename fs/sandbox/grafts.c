#include "fs/sandbox/grafts.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/draft.h"
#include "fs/draft/seed/prepare.h"
#include "fs/gate/setup.h"
#include "fs/host/host.h"
#include "fs/log/location.h"
#include "fs/mounts/serve.h"
#include "fs/policy/glob.h"
#include "fs/store/public.h"

typedef struct {
    BnGrafts *grafts;
    const BnWorkspace *workspace;
    const BnSettings *settings;
    GStrv follow;
} Builder;

static BnRoot *open_host(const char *path, GError **error)
{
    g_autoptr(BnRoot) root = NULL;
    int result = bn_root_new(path, &root);

    if (result < 0)
        bn_fail_errno(error, result, "cannot open %s", path);
    else if (!g_str_equal(bn_root_path(root), path))
        bn_fail(error, "%s was replaced by a link just now", path);
    else
        return g_steal_pointer(&root);
    return NULL;
}

static BnStore *open_cache(const Builder *builder, BnRoot *host, const char *label, GError **error)
{
    g_autofree char *part = bn_path_join("caches", label);
    g_autoptr(BnRoot) slots = bn_workspace_state(builder->workspace, part, error);

    for (unsigned slot = 0; slots; slot++) {
        g_autofree char *name = g_strdup_printf("%u", slot);
        g_autoptr(BnRoot) dir = bn_host_subdir(slots, name, error);
        bool busy = false;

        if (!dir)
            break;
        BnStore *store = bn_overlay_open(
            &(BnOverlaySetup){.dir = dir, .lower = bn_direct_store_new(host)}, &busy, error);
        if (store)
            return store;
        if (!busy) {
            g_prefix_error(error,
                           "%s holds only downloads, and may be removed: ", bn_root_path(dir));
            break;
        }
        g_clear_error(error);
    }
    return NULL;
}

static BnStore *own(const Builder *builder, BnStore *store)
{
    if (store)
        g_ptr_array_add(builder->grafts->stores, store);
    return store;
}

static BnStore *open_store(const Builder *builder, const BnPlace *place, GError **error)
{
    if (place->kind == BN_PLACE_WORKSPACE)
        return bn_backing_served(&builder->grafts->backing);

    BnPathLabel parts = bn_path_label(place->path);
    g_autofree char *label = g_strdup_printf("%.12s-%s", parts.hash, parts.name);
    g_autoptr(BnRoot) root = open_host(place->path, error);
    BnDraft *draft = builder->grafts->backing.draft;
    if (!root)
        return NULL;
    if (place->kind == BN_PLACE_CACHE)
        return own(builder, open_cache(builder, root, label, error));
    if (place->kind == BN_PLACE_PUBLIC)
        return own(builder, bn_public_store_new(root));
    if (place->kind == BN_PLACE_REPOSITORY && draft)
        return bn_draft_layer(draft, root, error);
    return own(builder, bn_direct_store_new(root));
}

static bool add_graft(const Builder *builder, const BnPlace *place, GError **error)
{
    BnGateSetup setup = {
        .kind = place->kind == BN_PLACE_REPOSITORY ? BN_GATE_REPOSITORY : BN_GATE_PRIVATE,
        .store = open_store(builder, place, error),
        .settings = builder->settings,
        .audit = builder->grafts->audit,
        .workspace = builder->workspace->path,
        .view_path = place->path,
        .aliases = (const char *[]){place->path, NULL},
        .follow = (const char *const *)builder->follow,
        .sandboxed = true,
    };

    if (!setup.store)
        return false;
    BnGate *gate = place->kind == BN_PLACE_WORKSPACE ? bn_workspace_gate(builder->workspace, setup)
                                                     : bn_gate_new(&setup);
    g_ptr_array_add(builder->grafts->gates, gate);
    bn_tree_add_graft(builder->grafts->tree, place->path, gate, BN_GRAFT_WHOLE);
    return true;
}

/* Mount points are the tree's own, so bubblewrap never meets what an earlier sandbox left. */
static bool add_place(const Builder *builder, const BnPlace *place, GError **error)
{
    BnTree *tree = builder->grafts->tree;

    if (place->kind == BN_PLACE_GUARD)
        bn_tree_add_guard(tree, place->path);
    else if (bn_place_is_served(place))
        return add_graft(builder, place, error);
    else if (!bn_place_is_served(place->cover) || place->lies_over)
        return true;
    else if (place->kind == BN_PLACE_LINK)
        bn_tree_add_link(tree, place->path, place->text);
    else
        bn_tree_add_stub(tree, place->path, !place->is_file);
    return true;
}

static GStrv paths_to_follow(const BnMap *map)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    for (guint i = 0; i < map->places->len; i++) {
        const BnPlace *place = map->places->pdata[i];

        if (bn_place_shapes_view(place) &&
            (bn_place_is_bound(place) || place->kind == BN_PLACE_PUBLIC ||
             place->kind == BN_PLACE_TEXT))
            g_strv_builder_add(paths, place->path);
    }
    return g_strv_builder_end(paths);
}

BnGrafts *bn_grafts_new(const BnWorkspace *workspace, const BnSettings *settings, const BnMap *map,
                        bool *seed_refused, GError **error)
{
    g_autoptr(BnGrafts) grafts = g_new0(BnGrafts, 1);
    g_auto(GStrv) follow = paths_to_follow(map);
    Builder builder = {grafts, workspace, settings, .follow = follow};

    grafts->tree = bn_tree_new();
    grafts->gates = g_ptr_array_new_with_free_func((GDestroyNotify)bn_gate_free);
    grafts->stores = g_ptr_array_new_with_free_func((GDestroyNotify)bn_store_free);
    if (!(grafts->audit = bn_workspace_audit(workspace, settings, error)))
        return NULL;
    grafts->backing = bn_draft_prepare(workspace, settings, seed_refused, error);
    if (!grafts->backing.store)
        return NULL;
    for (guint i = 0; i < map->places->len; i++)
        if (!add_place(&builder, map->places->pdata[i], error))
            return NULL;
    return g_steal_pointer(&grafts);
}

void bn_grafts_free(BnGrafts *grafts)
{
    bn_tree_free(grafts->tree);
    g_ptr_array_unref(grafts->gates);
    g_ptr_array_unref(grafts->stores);
    bn_backing_clear(&grafts->backing);
    g_clear_pointer(&grafts->audit, bn_audit_free);
    g_free(grafts);
}

/* A run joins with its `routine` globs. */
static bool admit(void *data, char *const *words, void **run, G_GNUC_UNUSED GError **error)
{
    BnGrafts *grafts = data;

    *run = g_strdupv((GStrv)words);
    if (grafts->used)
        bn_view_catch_up(grafts->view);
    grafts->used = true;
    if (grafts->backing.recording.recorder)
        bn_recorder_begin_run(grafts->backing.recording.recorder);
    return true;
}

static void hear(void *routine, const BnAuditRecord *record, BnClosing *closing)
{
    if (bn_record_is(record, BN_REASON_NOT_SHOWN) || bn_record_is(record, BN_REASON_GUARD) ||
        !bn_globs_match(routine, record->path))
        bn_closing_add(closing, record);
}

/* A gate protects less in a repository that was made through it than a later run may expect. */
static bool conclude(void *data, void *run)
{
    const BnGrafts *grafts = data;
    bool made_repository = false;

    for (guint i = 0; i < grafts->gates->len; i++)
        made_repository |= bn_gate_conclude(grafts->gates->pdata[i]);
    if (grafts->backing.recording.recorder)
        bn_serve_end_run(grafts->backing.recording.recorder);
    bn_audit_flush(grafts->audit);
    bn_view_catch_up(grafts->view);
    g_strfreev(run);
    return !made_repository;
}

const BnControlOps bn_grafts_ops = {admit, hear, conclude};
