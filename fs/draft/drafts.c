#include "fs/draft/drafts.h"
#include "fs/host/process.h"

#include <string.h>
#include <sys/file.h>

#include "fs/base/error.h"
#include "fs/base/line.h"
#include "fs/base/path.h"
#include "fs/draft/catalog.h"
#include "fs/draft/snapshots.h"
#include "fs/store/overlay/overlay.h"

#define NAME_LIMIT 100
#define LABEL "draft"
#define LABEL_MAGIC "beneath-draft"

bool bn_draft_name_check(const char *name, GError **error)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-+@");

    if (length == 0 || name[length] || length > NAME_LIMIT || *name == '.' || *name == '-')
        return bn_fail_usage(
            error,
            "'%s' cannot name a draft. Use up to %d letters, digits and . _ - + @, "
            "and start with neither . nor -.",
            name, NAME_LIMIT);
    return true;
}

bool bn_drafts_name_check(const char *name, GError **error)
{
    return (*name == '.' && bn_draft_name_check(name + 1, NULL)) ||
           bn_draft_name_check(name, error);
}

char *bn_drafts_spare_name(void)
{
    return g_strdup_printf(".spare-%08x%08x", g_random_int(), g_random_int());
}

bool bn_drafts_fail_in_use(const char *name, GError **error)
{
    return bn_fail(
        error,
        "the draft %s is in use: it is mounted, or being applied. `beneath list` shows "
        "where; unmount it, or let its command end. A run can join another only with the "
        "same settings.",
        name);
}

int bn_drafts_lock(BnRoot *root, BnDrafts *out)
{
    out->root = bn_root_ref(root);
    int result = bn_root_open(root, "", BN_OPEN_READ, &out->lock, NULL);
    return result < 0 ? result : bn_await_lock(out->lock.fd, LOCK_EX, BN_PATIENCE);
}

bool bn_drafts_open(const BnWorkspace *workspace, BnDrafts *out, GError **error)
{
    g_autoptr(BnRoot) root = bn_workspace_state(workspace, BN_STATE_DRAFTS, error);
    int result = root ? bn_drafts_lock(root, out) : 0;

    if (result < 0)
        return bn_fail_errno(error, result, "cannot lock %s", bn_root_path(root));
    return root != NULL;
}

void bn_drafts_close(BnDrafts *locked)
{
    bn_handle_close(&locked->lock);
    g_clear_pointer(&locked->root, bn_root_unref);
}

/* Whether `known`, of the catalog, is no longer at its path, and has a draft `name`. */
static bool is_stranded(const BnWorkspace *known, const char *name, BnLabel *label)
{
    g_autoptr(BnRoot) root = NULL;
    BnStat stat;

    if (!bn_draft_read_label(known, name, label))
        return false;
    return bn_root_new(known->path, &root) < 0 || !g_str_equal(bn_root_path(root), known->path) ||
           (label->birth && bn_root_stat(root, "", &stat) == 0 && !bn_label_is_of(label, &stat.id));
}

/* The drafts' directory of `known` is not locked: two that did so crosswise would wait for ever. */
static int take_over(const BnDrafts *locked, const BnWorkspace *known, const char *name)
{
    g_autoptr(BnRoot) drafts = bn_workspace_state(known, BN_STATE_DRAFTS, NULL);
    int result = drafts ? bn_snapshots_share(drafts, locked->root) : -ENOENT;

    return result < 0 ? result : bn_root_rename(drafts, name, locked->root, name, 0);
}

char *bn_drafts_follow_move(const BnDrafts *locked, const BnWorkspace *workspace, const char *name)
{
    char *stranded = NULL;
    BnStat here;

    if (*name == '.' || !workspace->root || bn_root_stat(locked->root, name, &here) != -ENOENT ||
        bn_root_stat(workspace->root, "", &here) < 0)
        return NULL;

    g_autoptr(GPtrArray) catalog = bn_catalog_workspaces(NULL);
    for (guint i = 0; catalog && i < catalog->len; i++) {
        const BnWorkspace *known = catalog->pdata[i];
        BnLabel label;

        if (!is_stranded(known, name, &label))
            continue;
        if (bn_label_is_of(&label, &here.id) && take_over(locked, known, name) == 0) {
            bn_say("the draft %s has followed its workspace here from %s", name, known->path);
            g_free(stranded);
            return NULL;
        }
        /* Had it been renamed on its filesystem, a time of birth would have told. */
        if (!stranded &&
            (!label.birth || g_str_equal(bn_path_name(known->path), bn_path_name(workspace->path))))
            stranded = g_strdup(known->path);
    }
    return stranded;
}

BnRoot *bn_drafts_find(const BnDrafts *locked, const BnWorkspace *workspace, const char *name,
                       GError **error)
{
    g_autofree char *stranded = bn_drafts_follow_move(locked, workspace, name);
    BnRoot *dir = NULL;
    int result = bn_root_new_beneath(locked->root, name, &dir);

    if (result == -ENOENT && stranded)
        bn_fail(error,
                "there is no draft %s of %s, but there is one of %s, which has moved or gone. Put "
                "the workspace back there to use it.",
                name, workspace->path, stranded);
    else if (result == -ENOENT)
        bn_fail(error,
                "there is no draft %s of %s. `beneath list` shows the drafts; -C names another "
                "workspace.",
                name, workspace->path);
    else if (result < 0)
        bn_fail_errno(error, result, "cannot open %s/%s", bn_root_path(locked->root), name);
    return dir;
}

int bn_label_read(BnRoot *dir, BnLabel *out)
{
    g_autoptr(GBytes) bytes = NULL;
    BnLabel label = {0};
    uint64_t created;
    int result = bn_root_read(dir, LABEL, 4096, &bytes);

    /* One that was never synced may be empty after a power cut. */
    if (result < 0 || g_bytes_get_size(bytes) == 0)
        return result < 0 ? result : -ENOENT;

    g_autofree char *text = g_strchomp(g_strdup(g_bytes_get_data(bytes, NULL)));
    char *fields = text;
    if (g_strcmp0(bn_line_take_word(&fields), LABEL_MAGIC) != 0 ||
        !bn_line_take_number(&fields, &label.version))
        return -EBADMSG;
    if (label.version == 0 || label.version > BN_LABEL_VERSION)
        return -EPROTONOSUPPORT;
    if (!bn_line_take_number(&fields, &created) ||
        (label.version > 1 && !(bn_line_take_number(&fields, &label.ino) &&
                                bn_line_take_number(&fields, &label.birth))) ||
        !g_strv_contains((const char *[]){"empty", "pinned", "workspace", NULL}, fields))
        return -EBADMSG;
    label.created = (int64_t)created;
    label.empty = g_str_equal(fields, "empty");
    label.pinned = g_str_equal(fields, "pinned");
    *out = label;
    return 0;
}

bool bn_draft_read_label(const BnWorkspace *workspace, const char *name, BnLabel *out)
{
    g_autofree char *drafts = bn_workspace_state_path(workspace, BN_STATE_DRAFTS);
    g_autofree char *path = bn_path_join(drafts, name);
    g_autoptr(BnRoot) dir = NULL;

    return bn_drafts_name_check(name, NULL) && bn_root_new(path, &dir) == 0 &&
           bn_label_read(dir, out) == 0;
}

int bn_label_write(BnRoot *dir, const BnLabel *label, BnRoot *workspace)
{
    BnStat stat;
    int result = bn_root_stat(workspace, "", &stat);

    if (result < 0)
        return result;
    g_autofree char *text =
        g_strdup_printf(LABEL_MAGIC " %d %jd %ju %ju %s\n", BN_LABEL_VERSION,
                        (intmax_t)(label->version ? label->created : time(NULL)),
                        (uintmax_t)stat.id.ino, (uintmax_t)stat.id.birth,
                        label->empty    ? "empty"
                        : label->pinned ? "pinned"
                                        : "workspace");
    /* Making a draft should not wait for the disk; a label that replaces another has to. */
    return bn_root_replace(dir, LABEL, text, strlen(text), S_IRUSR | S_IWUSR, label->version > 0);
}

int bn_label_sync(BnRoot *dir)
{
    int result = bn_root_sync(dir, LABEL);

    return result < 0 ? result : bn_root_sync(dir, "");
}

bool bn_drafts_has_layers(BnRoot *drafts, const char *name)
{
    g_autofree char *path = bn_path_join(name, BN_DRAFT_LAYERS);
    BnStat stat;

    return bn_root_stat(drafts, path, &stat) == 0;
}

bool bn_draft_exists(const BnWorkspace *workspace, const char *name)
{
    g_auto(BnDrafts) locked = BN_NO_DRAFTS;
    g_autofree char *label = bn_path_join(name, LABEL);
    BnStat stat;

    return bn_drafts_name_check(name, NULL) && bn_drafts_open(workspace, &locked, NULL) &&
           bn_root_stat(locked.root, label, &stat) == 0;
}

static int lock_draft(BnRoot *drafts, const char *name, BnHandle *lock)
{
    g_autoptr(BnRoot) dir = NULL;
    int result = bn_root_new_beneath(drafts, name, &dir);

    return result < 0 ? result : bn_overlay_lock(dir, lock);
}

int bn_drafts_remove(BnDrafts *locked, const char *name)
{
    g_autoptr(BnRoot) drafts = bn_root_ref(locked->root);
    g_autofree char *spare = bn_drafts_spare_name();
    g_auto(BnHandle) lock = BN_NO_HANDLE;
    int result = lock_draft(drafts, name, &lock);

    if (result < 0)
        return result;
    g_autoptr(BnRoot) dir = NULL;
    BnLabel label;
    bool held_content = bn_root_new_beneath(drafts, name, &dir) == 0 &&
                        (bn_label_read(dir, &label) < 0 || label.pinned);

    /* It goes at one stroke. On a full disk even that may fail, and then removing matters more. */
    if (bn_root_rename(drafts, name, drafts, spare, 0) < 0)
        return bn_root_remove_tree(drafts, name);
    bn_drafts_close(locked);
    result = bn_root_remove_tree(drafts, spare);
    if (held_content)
        bn_snapshots_sweep(drafts);
    return result;
}

bool bn_draft_check_idle(const BnWorkspace *workspace, const char *name, GError **error)
{
    g_auto(BnDrafts) locked = BN_NO_DRAFTS;
    g_auto(BnHandle) lock = BN_NO_HANDLE;

    if (!bn_drafts_name_check(name, error) || !bn_drafts_open(workspace, &locked, error))
        return false;

    g_autoptr(BnRoot) dir = bn_drafts_find(&locked, workspace, name, error);
    return dir &&
           (bn_overlay_lock(dir, &lock) != -EWOULDBLOCK || bn_drafts_fail_in_use(name, error));
}

bool bn_draft_discard(const BnWorkspace *workspace, const char *name, GError **error)
{
    g_auto(BnDrafts) locked = BN_NO_DRAFTS;

    if (!bn_drafts_name_check(name, error) || !bn_drafts_open(workspace, &locked, error))
        return false;

    g_autoptr(BnRoot) dir = bn_drafts_find(&locked, workspace, name, error);
    int result = dir ? bn_drafts_remove(&locked, name) : 0;
    if (result == -EWOULDBLOCK)
        return bn_drafts_fail_in_use(name, error);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot remove %s", bn_root_path(dir));
    return dir != NULL;
}

void bn_drafts_sweep(const BnWorkspace *workspace)
{
    g_autoptr(BnRoot) drafts = bn_workspace_state(workspace, BN_STATE_DRAFTS, NULL);
    g_autoptr(GPtrArray) entries = NULL;

    if (!drafts || bn_root_list(drafts, "", &entries) < 0)
        return;
    for (guint i = 0; i < entries->len; i++) {
        const BnEntry *entry = entries->pdata[i];
        g_auto(BnDrafts) locked = BN_NO_DRAFTS;
        if (*entry->name == '.' && bn_drafts_lock(drafts, &locked) == 0)
            bn_drafts_remove(&locked, entry->name);
    }
}

typedef struct {
    BnRoot *dir;
    BnDraftInfo *info;
} Measure;

static int measure(const char *path, const BnEntry *entry, void *data)
{
    Measure *work = data;
    BnStat stat;

    if (bn_root_stat(work->dir, path, &stat) < 0)
        return BN_WALK_SKIP;
    work->info->size += (uint64_t)stat.st.st_blocks * S_BLKSIZE;
    if (S_ISREG(entry->type))
        work->info->changed = MAX(work->info->changed, stat.st.st_ctim.tv_sec);
    return (stat.st.st_mode & S_IRWXU) == S_IRWXU ? 0 : BN_WALK_SKIP;
}

bool bn_drafts_is_locked(BnRoot *drafts, const char *name)
{
    g_auto(BnDrafts) locked = BN_NO_DRAFTS;
    g_auto(BnHandle) lock = BN_NO_HANDLE;

    return bn_drafts_lock(drafts, &locked) == 0 && lock_draft(drafts, name, &lock) == -EWOULDBLOCK;
}

/* A draft that cannot be opened is listed all the same, so that it can be found and discarded. */
static BnDraftInfo *describe(BnRoot *drafts, const char *name)
{
    g_autoptr(BnRoot) dir = NULL;
    BnLabel label = {0};

    if (*name == '.' || bn_root_new_beneath(drafts, name, &dir) < 0)
        return NULL;

    g_autoptr(BnStore) files = bn_direct_store_new(dir);
    BnDraftInfo *info = g_new0(BnDraftInfo, 1);
    info->name = g_strdup(name);
    info->in_use = bn_drafts_is_locked(drafts, name);
    bn_store_walk(files, "", measure, &(Measure){.dir = dir, .info = info});
    info->created = bn_label_read(dir, &label) == 0 ? label.created : info->changed;
    info->empty = label.empty;
    info->pinned = label.pinned;
    info->snapshot_size = bn_snapshots_size(dir);
    return info;
}

static void info_free(void *data)
{
    BnDraftInfo *info = data;

    g_free(info->name);
    g_free(info);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(BnDraftInfo *const *)a)->name, (*(BnDraftInfo *const *)b)->name);
}

GPtrArray *bn_drafts_list(BnRoot *drafts, GError **error)
{
    g_autoptr(GPtrArray) entries = NULL;
    int result = bn_root_list(drafts, "", &entries);

    if (result < 0) {
        bn_fail_errno(error, result, "cannot list %s", bn_root_path(drafts));
        return NULL;
    }
    bn_snapshots_sweep(drafts);

    GPtrArray *infos = g_ptr_array_new_with_free_func(info_free);
    for (guint i = 0; i < entries->len; i++) {
        BnDraftInfo *info = describe(drafts, ((BnEntry *)entries->pdata[i])->name);
        if (info)
            g_ptr_array_add(infos, info);
    }
    g_ptr_array_sort(infos, compare_names);
    return infos;
}
