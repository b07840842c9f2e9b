#include "fs/draft/draft.h"

#include <limits.h>
#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/draft/checkout-follow.h"
#include "fs/draft/checkout-update.h"
#include "fs/draft/note.h"
#include "fs/draft/pin/unpinned.h"
#include "fs/draft/protected.h"
#include "fs/draft/snapshots.h"
#include "fs/root/copy.h"

#define LAYER_HOST "host"

struct BnDraft {
    char *name;
    BnRoot *drafts;
    BnRoot *dir;
    GPtrArray *layers;
    BnOverlaySetup setup; /* what all its layers share */
    bool served;
    bool is_new;
    BnLabel label;
    bool doomed;
};

static void layer_free(void *data)
{
    BnLayer *layer = data;

    bn_store_free(layer->store);
    bn_store_free(layer->aside);
    bn_bases_free(layer->bases);
    bn_root_unref(layer->host);
    g_free(layer->name);
    g_free(layer);
}

void bn_draft_free(BnDraft *draft)
{
    if (!draft)
        return;
    g_ptr_array_unref(draft->layers);
    bn_root_unref(draft->dir);

    g_auto(BnDrafts) locked = BN_NO_DRAFTS;
    if (draft->doomed && bn_drafts_lock(draft->drafts, &locked) == 0)
        bn_drafts_remove(&locked, draft->name);
    bn_root_unref(draft->drafts);
    g_free(draft->name);
    g_free(draft);
}

static void stand_on_host(BnLayer *layer, bool on_host)
{
    if (layer->snapshot && on_host != (layer->aside == layer->snapshot))
        layer->aside = bn_overlay_swap_lower(layer->store, layer->aside);
}

void bn_draft_stand_on_host(const BnDraft *draft, bool on_host)
{
    for (guint i = 0; i < draft->layers->len; i++)
        stand_on_host(draft->layers->pdata[i], on_host);
}

bool bn_draft_has_snapshot(const BnDraft *draft)
{
    return ((BnLayer *)draft->layers->pdata[0])->snapshot;
}

bool bn_draft_load_snapshot(const BnDraft *draft, BnLayer *layer, GError **error)
{
    const char *path = bn_root_path(layer->store->written);
    g_autoptr(BnRoot) content = NULL;
    int result = bn_snapshots_content(draft->drafts, &content);

    if (result == 0)
        result = bn_snapshot_open(layer->store->written, layer->host, content, !*layer->name,
                                  &layer->snapshot);
    if (result == 0)
        layer->aside = bn_overlay_swap_lower(layer->store, layer->snapshot);
    if (result == -EPROTONOSUPPORT)
        return bn_fail(error,
                       "%s/" BN_MANIFEST " is in a format that this beneath does not know. Use the "
                       "beneath that made it.",
                       path);
    if (result == -EBADMSG)
        return bn_fail(error,
                       "%s/" BN_MANIFEST " is damaged. Restore it, or remove it to pin the draft "
                       "%s to the workspace as it is now.",
                       path, draft->name);
    return result == 0 || result == -ENOENT ||
           bn_fail_errno(error, result, "cannot read %s/" BN_MANIFEST, path);
}

/* The workspace's goes first: without it, those of the other layers do not count. */
int bn_draft_drop_snapshots(const BnDraft *draft)
{
    int result = 0;

    for (guint i = 0; result == 0 && i < draft->layers->len; i++) {
        BnLayer *layer = draft->layers->pdata[i];

        if (!layer->snapshot)
            continue;
        stand_on_host(layer, true);
        result = bn_overlay_sync_tree(layer->store->written);
        if (result == 0)
            result = bn_root_remove(layer->store->written, BN_MANIFEST, false);
        if (result == 0)
            result = bn_root_sync(layer->store->written, "");
        g_clear_pointer(&layer->aside, bn_store_free);
        layer->snapshot = NULL;
    }
    return result;
}

bool bn_draft_mask(const BnDraft *draft, GError **error)
{
    GPtrArray *lists = bn_draft_concealed(draft->dir, error);

    if (lists)
        bn_overlay_mask(bn_draft_store(draft), lists);
    return lists != NULL;
}

static BnStore *add_layer(BnDraft *draft, const char *name, BnRoot *dir, BnRoot *host,
                          GError **error)
{
    BnOverlaySetup setup = draft->setup;
    bool busy = false;

    setup.dir = dir;
    setup.lower = draft->label.empty && !*name ? NULL : bn_direct_store_new(host);
    setup.context = bn_bases_new(dir, host);
    BnStore *store = bn_overlay_open(&setup, &busy, error);
    if (busy) {
        g_clear_error(error);
        bn_drafts_fail_in_use(draft->name, error);
    }
    if (!store) {
        bn_bases_free(setup.context);
        return NULL;
    }

    BnLayer *layer = g_new(BnLayer, 1);
    *layer = (BnLayer){g_strdup(name), bn_root_ref(host), store, .bases = setup.context};
    g_ptr_array_add(draft->layers, layer);
    if (draft->label.pinned && (!*name || bn_draft_has_snapshot(draft)) &&
        !bn_draft_load_snapshot(draft, layer, error))
        return NULL;
    if (!*name && !bn_draft_mask(draft, error))
        return NULL;
    if (!setup.read_only && setup.remember)
        bn_checkouts_update(store);
    if (draft->served)
        bn_checkouts_follow(store);
    return store;
}

static bool load_layer(BnDraft *draft, const char *name, GError **error)
{
    g_autofree char *path = bn_path_join(BN_DRAFT_LAYERS, name);
    g_autoptr(GBytes) host_path = NULL;
    g_autoptr(BnRoot) host = NULL;
    g_autoptr(BnRoot) dir = NULL;
    int result = bn_root_new_beneath(draft->dir, path, &dir);

    if (result == 0)
        result = bn_root_read(dir, LAYER_HOST, PATH_MAX, &host_path);
    /* A crash came before the layer was used. */
    if (result == -ENOENT || (result == 0 && g_bytes_get_size(host_path) == 0))
        return true;
    if (result < 0)
        return bn_fail_errno(error, result, "cannot read %s/%s", bn_root_path(draft->dir), path);

    const char *wanted = g_bytes_get_data(host_path, NULL);
    if (bn_root_new(wanted, &host) < 0 || !g_str_equal(bn_root_path(host), wanted))
        return bn_fail(error,
                       "the draft %s also holds changes to the repository %s, which is no longer "
                       "there. Put it back, or discard the draft.",
                       draft->name, wanted);
    return add_layer(draft, name, dir, host, error) != NULL;
}

static bool load_layers(BnDraft *draft, GError **error)
{
    g_autoptr(GPtrArray) entries = NULL;
    int result = bn_root_list(draft->dir, BN_DRAFT_LAYERS, &entries);

    if (result < 0)
        return result == -ENOENT || bn_fail_errno(error, result, "cannot list %s/" BN_DRAFT_LAYERS,
                                                  bn_root_path(draft->dir));
    g_ptr_array_sort(entries, bn_entry_compare);
    for (guint i = 0; i < entries->len; i++) {
        if (!load_layer(draft, ((BnEntry *)entries->pdata[i])->name, error))
            return false;
    }
    return true;
}

static bool load_label(BnDraft *draft, BnRoot *host, BnDraftFlags flags, GError **error)
{
    const char *path = bn_root_path(draft->dir);
    BnLabel label = {.created = time(NULL),
                     .empty = flags & BN_DRAFT_EMPTY,
                     .pinned = (flags & BN_DRAFT_PIN) && !(flags & BN_DRAFT_EMPTY)};
    int result = bn_label_read(draft->dir, &label);

    draft->is_new = result == -ENOENT && (flags & BN_DRAFT_CREATE);
    if (draft->is_new)
        result = bn_label_write(draft->dir, &label, host);
    if (result == -EPROTONOSUPPORT)
        return bn_fail(error,
                       "the draft %s (%s) is in a format that this beneath does not know. Use the "
                       "beneath that made it, or discard it.",
                       draft->name, path);
    if (result == -EBADMSG)
        return bn_fail(error, "%s/draft is damaged. Restore it, or discard the draft %s.", path,
                       draft->name);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot open the draft %s (%s)", draft->name, path);
    if ((flags & BN_DRAFT_EMPTY) && !label.empty)
        return bn_fail(error,
                       "the draft %s already stands over the workspace, so it cannot be --empty. "
                       "Give another name, or discard it.",
                       draft->name);
    draft->label = label;
    return true;
}

/* Once a draft is ours to change, it may get what a release that knows only format 1 would miss. */
static bool update_label(const BnDraft *draft, BnRoot *host, GError **error)
{
    BnLabel label;
    BnStat stat;
    int result = bn_label_read(draft->dir, &label);

    if (result == 0)
        result = bn_root_stat(host, "", &stat);
    if (result == 0 && (label.version < BN_LABEL_VERSION || label.ino != stat.id.ino ||
                        label.birth != stat.id.birth))
        result = bn_label_write(draft->dir, &label, host);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(draft->dir));
}

static int make_dir(const BnDrafts *locked, const BnWorkspace *workspace, const char *name)
{
    g_autofree char *stranded = bn_drafts_follow_move(locked, workspace, name);

    if (stranded)
        bn_say("this is a new draft %s; the one of %s, which has moved or gone, is kept", name,
               stranded);
    return bn_root_make_dirs(locked->root, name, S_IRWXU);
}

BnDraft *bn_draft_open(const BnWorkspace *workspace, const char *name, BnDraftFlags flags,
                       uint64_t quota, GError **error)
{
    g_auto(BnDrafts) locked = BN_NO_DRAFTS;

    if (!bn_drafts_name_check(name, error) || !bn_drafts_open(workspace, &locked, error))
        return NULL;
    int result = flags & BN_DRAFT_CREATE ? make_dir(&locked, workspace, name) : 0;
    if (result < 0) {
        bn_fail_errno(error, result, "cannot make %s/%s", bn_root_path(locked.root), name);
        return NULL;
    }
    BnRoot *dir = bn_drafts_find(&locked, workspace, name, error);
    if (!dir)
        return NULL;

    g_autoptr(BnDraft) draft = g_new0(BnDraft, 1);
    draft->name = g_strdup(name);
    draft->drafts = bn_root_ref(locked.root);
    draft->dir = dir;
    draft->served = flags & BN_DRAFT_SERVE;
    draft->layers = g_ptr_array_new_with_free_func(layer_free);
    draft->setup = (BnOverlaySetup){
        .quota = quota,
        .remember = *name == '.' ? NULL : bn_note_remember,
        .read_only = !(flags & BN_DRAFT_WRITE),
    };
    if (!load_label(draft, workspace->root, flags, error) ||
        !add_layer(draft, "", dir, workspace->root, error) || !load_layers(draft, error) ||
        ((flags & BN_DRAFT_WRITE) && !update_label(draft, workspace->root, error)))
        return NULL;
    return g_steal_pointer(&draft);
}

const char *bn_draft_name(const BnDraft *draft)
{
    return draft->name;
}

BnRoot *bn_draft_dir(const BnDraft *draft)
{
    return draft->dir;
}

int bn_draft_sync_label(const BnDraft *draft)
{
    int result = bn_label_sync(draft->dir);

    return result < 0 ? result : bn_root_sync(draft->drafts, "");
}

bool bn_draft_is_new(const BnDraft *draft)
{
    return draft->is_new;
}

bool bn_draft_is_empty(const BnDraft *draft)
{
    return draft->label.empty;
}

bool bn_draft_is_pinned(const BnDraft *draft)
{
    return draft->label.pinned;
}

int64_t bn_draft_created(const BnDraft *draft)
{
    return draft->label.created;
}

BnRoot *bn_draft_siblings(const BnDraft *draft)
{
    return draft->drafts;
}

char *bn_layer_key(const BnLayer *layer, const char *path)
{
    return g_strconcat(layer->name, "/", path, NULL);
}

const GPtrArray *bn_draft_layers(const BnDraft *draft)
{
    return draft->layers;
}

BnStore *bn_draft_store(const BnDraft *draft)
{
    return ((BnLayer *)draft->layers->pdata[0])->store;
}

static int make_layer_dir(BnRoot *draft_dir, const char *name, BnRoot *host, BnRoot **out)
{
    g_autofree char *path = bn_path_join(BN_DRAFT_LAYERS, name);
    const char *host_path = bn_root_path(host);
    int result = bn_root_make_dirs(draft_dir, path, S_IRWXU);

    if (result == 0)
        result = bn_root_new_beneath(draft_dir, path, out);
    if (result < 0)
        return result;
    return bn_root_replace(*out, LAYER_HOST, host_path, strlen(host_path), S_IRUSR | S_IWUSR, true);
}

BnStore *bn_draft_layer(BnDraft *draft, BnRoot *host, GError **error)
{
    const BnPathLabel label = bn_path_label(bn_root_path(host));
    g_autofree char *name = g_strdup_printf("%.12s-%s", label.hash, label.name);
    g_autoptr(BnRoot) dir = NULL;

    for (guint i = 1; i < draft->layers->len; i++) {
        const BnLayer *layer = draft->layers->pdata[i];
        if (g_str_equal(bn_root_path(layer->host), bn_root_path(host)))
            return layer->store;
        if (g_str_equal(layer->name, name)) {
            bn_fail(error,
                    "the draft %s holds changes to the repository %s, not to %s. Start another.",
                    draft->name, bn_root_path(layer->host), bn_root_path(host));
            return NULL;
        }
    }
    int result = bn_name_check(name);
    if (result == 0)
        result = draft->setup.read_only ? -EROFS : make_layer_dir(draft->dir, name, host, &dir);
    if (result < 0) {
        bn_fail_errno(error, result, "cannot add %s to the draft %s", bn_root_path(host),
                      draft->name);
        return NULL;
    }
    return add_layer(draft, name, dir, host, error);
}

const BnLayer *bn_draft_layer_of(const BnDraft *draft, const char *dir, const char **path)
{
    for (guint i = 0; i < draft->layers->len; i++) {
        const BnLayer *layer = draft->layers->pdata[i];

        if ((*path = bn_path_below(bn_root_path(layer->host), dir)))
            return layer;
    }
    return NULL;
}

void bn_draft_doom(BnDraft *draft)
{
    draft->doomed = true;
}

static int copy_layer(const BnLayer *layer, BnRoot *to)
{
    BnRoot *from = layer->store->written;
    g_auto(BnHandle) bases = BN_NO_HANDLE;
    BnStat stat;
    int result = bn_overlay_fork(layer->store, to);

    if (result == 0 && bn_root_open(from, BN_BASES, BN_OPEN_PATH, &bases, &stat) == 0)
        result = bn_root_copy(bases, &stat.st, true, to, BN_BASES, NULL);
    /* By a link, so that at no moment is its content unnamed. */
    if (result == 0 && layer->snapshot)
        result = bn_root_link(from, BN_MANIFEST, to, BN_MANIFEST);
    return result == -ENOENT ? -EBUSY : result;
}

static int copy_draft(const BnDraft *from, BnRoot *to)
{
    int result = copy_layer(from->layers->pdata[0], to);

    for (guint i = 1; result == 0 && i < from->layers->len; i++) {
        const BnLayer *layer = from->layers->pdata[i];
        g_autoptr(BnRoot) dir = NULL;
        result = make_layer_dir(to, layer->name, layer->host, &dir);
        if (result == 0)
            result = copy_layer(layer, dir);
    }
    if (result == 0)
        result = bn_draft_copy_rules(from->dir, to);
    return result < 0
               ? result
               : bn_label_write(
                     to, &(BnLabel){.empty = from->label.empty, .pinned = from->label.pinned},
                     ((BnLayer *)from->layers->pdata[0])->host);
}

/* A locked directory that the next sweep removes if we die. */
static int make_spare(BnRoot *drafts, const char *spare, BnRoot **dir, BnHandle *lock)
{
    g_auto(BnDrafts) locked = BN_NO_DRAFTS;
    int result = bn_drafts_lock(drafts, &locked);

    if (result == 0)
        result = bn_root_make_dirs(drafts, spare, S_IRWXU);
    if (result == 0)
        result = bn_root_new_beneath(drafts, spare, dir);
    return result < 0 ? result : bn_overlay_lock(*dir, lock);
}

int bn_draft_scratch(const BnDraft *draft, BnRoot **dir, BnHandle *lock)
{
    g_autofree char *spare = bn_drafts_spare_name();

    return make_spare(draft->drafts, spare, dir, lock);
}

bool bn_draft_fork(const BnWorkspace *workspace, const BnDraft *from, const char *name,
                   GError **error)
{
    g_autofree char *spare = bn_drafts_spare_name();
    g_auto(BnDrafts) locked = BN_NO_DRAFTS;
    g_auto(BnHandle) lock = BN_NO_HANDLE;
    g_autoptr(BnRoot) dir = NULL;

    if (!bn_drafts_name_check(name, error))
        return false;
    int result =
        bn_draft_exists(workspace, name) ? -EEXIST : make_spare(from->drafts, spare, &dir, &lock);
    if (result == 0)
        result = copy_draft(from, dir);
    if (result == 0 && *name != '.')
        result = bn_overlay_sync_tree(dir);
    if (result == 0)
        result = bn_drafts_lock(from->drafts, &locked);
    if (result == 0)
        result = bn_root_rename(from->drafts, spare, from->drafts, name, 0);
    if (result == 0)
        return true;

    bn_root_remove_tree(from->drafts, spare);
    if (result == -EEXIST || result == -ENOTEMPTY)
        return bn_fail(error, "there is a draft %s already. Give another name, or discard it.",
                       name);
    if (result == -EBUSY)
        return bn_fail(error, "the draft %s changed while it was being copied. Try again.",
                       from->name);
    return bn_fail_errno(error, result, "cannot copy the draft %s", from->name);
}
