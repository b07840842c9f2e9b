/*
 * A repository is not applied file by file: either side may have packed what the other has loose.
 * Refs are merged by value, and objects are only ever added.
 */
#include <string.h>

#include "fs/base/path.h"
#include "fs/draft/apply/planner.h"
#include "fs/draft/apply/repos.h"
#include "fs/draft/note.h"
#include "fs/repo/refs.h"

#define REFLOG_LIMIT ((size_t)1 << 30)

/* Whether the draft has taken the whole repository away. */
static bool is_removed(const BnPlanner *planner, const BnItem *item)
{
    BnStat stat;

    return !planner->empty && bn_store_probe(planner->layer->store, item->git_dir, &stat) == 0 &&
           !S_ISDIR(stat.st.st_mode);
}

static const char *name_of(const BnItem *item)
{
    return bn_path_below(item->git_dir, item->path);
}

static BnItem *sibling(const BnPlanner *planner, const BnItem *item, const char *name)
{
    g_autofree char *path = bn_path_join(item->git_dir, name);

    return g_hash_table_lookup(planner->by_path, path);
}

static void packed_free(void *data)
{
    BnPacked *packed = data;

    g_clear_pointer(&packed->host, g_hash_table_unref);
    g_clear_pointer(&packed->base, g_hash_table_unref);
    g_clear_pointer(&packed->draft, g_hash_table_unref);
    g_free(packed);
}

static int read_packed(BnStore *store, const char *dir, GHashTable **refs)
{
    g_autofree char *text = NULL;
    int result = bn_git_read_packed(store, dir, &text);

    if (result == 0)
        *refs = bn_git_parse_packed(text);
    return result;
}

static int packed_of(BnPlanner *planner, const BnItem *item, const BnPacked **out)
{
    if (!planner->packed)
        planner->packed = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, packed_free);
    *out = g_hash_table_lookup(planner->packed, item->git_dir);
    if (*out)
        return 0;

    g_autofree char *path = bn_path_join(item->git_dir, "packed-refs");
    g_autofree char *note = bn_overlay_note(planner->layer->store, path);
    const char *base = bn_note_packed_text(note);
    BnPacked *packed = g_new0(BnPacked, 1);
    int result = read_packed(planner->host, item->git_dir, &packed->host);
    if (result == 0 && (note || sibling(planner, item, "packed-refs"))) {
        packed->base = bn_git_parse_packed(base ? base : "");
        result = read_packed(planner->layer->store, item->git_dir, &packed->draft);
    }
    g_hash_table_insert(planner->packed, item->git_dir, packed);
    *out = packed;
    return result;
}

static const char *value_in(GHashTable *refs, const char *name)
{
    const char *value = refs ? g_hash_table_lookup(refs, name) : NULL;

    return value ? value : "";
}

/* The draft wrote these names, so each has to prove that it is a ref's and no other file's. */
static bool is_ref_name(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);

    for (char **part = parts; *part; part++) {
        if (bn_name_check(*part) < 0 || **part == '.' || g_str_has_suffix(*part, ".lock"))
            return false;
    }
    return g_str_has_prefix(name, "refs/");
}

static int add_repacked(BnPlanner *planner, const BnItem *file, GHashTable *from, GHashTable *other)
{
    GHashTableIter each;
    void *name;
    void *value;

    g_hash_table_iter_init(&each, from);
    while (g_hash_table_iter_next(&each, &name, &value)) {
        if (g_str_equal(value, value_in(other, name)) || !is_ref_name(name) ||
            sibling(planner, file, name))
            continue;
        g_autofree char *path = bn_path_join(file->git_dir, name);
        BnItem *item;
        int result = bn_planner_add(planner, path, &item);
        if (result < 0)
            return result;
        item->base = bn_overlay_note(planner->layer->store, path);
        item->stays = file->stays;
        item->role = BN_GIT_REF;
        g_free(item->git_dir);
        item->git_dir = g_strdup(file->git_dir);
    }
    return 0;
}

/*
 * Where git needs an object that is there already, it only touches it, and the draft gets a copy.
 * The host's gc may have pruned the original since.
 */
static bool needs_rescue(const BnChange *same, BnGitRole role, const char *name)
{
    return role == BN_GIT_OBJECT && !same->old.st.st_mode &&
           !g_str_has_prefix(name, "objects/pack/") && !g_str_has_prefix(name, "reftable/");
}

/* Refs and the index count even if unchanged, since they are read together. */
static int add_touched(BnPlanner *planner, const BnChange *same)
{
    const char *name = NULL;
    BnGitRole role = bn_git_role_among(planner->roles, planner->host, same->path, &name);
    BnItem *item;

    bool taken = role == BN_GIT_PACKED_REFS || role == BN_GIT_REF || role == BN_GIT_INDEX ||
                 (name && g_str_has_prefix(name, "reftable/"));
    if (!taken && !needs_rescue(same, role, name))
        return 0;
    int result = bn_planner_add(planner, same->path, &item);
    item->unchanged = taken;
    item->base = g_strdup(same->base);
    item->change = same;
    item->new_mode = same->new.st.st_mode;
    return result;
}

int bn_planner_add_git_items(BnPlanner *planner, const GPtrArray *touched)
{
    const GPtrArray *items = planner->part->items;
    int result = 0;

    for (guint i = 0; result == 0 && i < touched->len; i++)
        result = add_touched(planner, touched->pdata[i]);
    for (guint i = 0; result == 0 && i < items->len; i++) {
        const BnItem *item = items->pdata[i];
        const BnPacked *packed;
        if (item->role != BN_GIT_PACKED_REFS || is_removed(planner, item))
            continue;
        result = packed_of(planner, item, &packed);
        if (result == 0)
            result = add_repacked(planner, item, packed->draft, packed->base);
        if (result == 0)
            result = add_repacked(planner, item, packed->base, packed->draft);
        /* The host may have packed a ref whose loose file the draft has removed. */
        if (result == 0)
            result = add_repacked(planner, item, packed->host, packed->draft);
    }
    return result;
}

/* A file that the host has put there since is not the draft's doing, though it shows. */
static int draft_ref(const BnPlanner *planner, const BnItem *item, const BnPacked *packed,
                     char **value, bool *loose)
{
    BnStore *draft = planner->layer->store;
    g_auto(BnOrigin) origin = {0};

    *loose = bn_overlay_origin(draft, item->path, &origin) == 0 && !origin.names &&
             (origin.own || g_strcmp0(origin.source, item->path) != 0);
    if (*loose)
        return bn_git_loose_ref(draft, item->path, value);
    *value = g_strdup(value_in(packed->draft ? packed->draft : packed->host, name_of(item)));
    return 0;
}

static void ref_conflict(BnItem *item, const char *base, const char *ours)
{
    const char *theirs = item->host_ref;
    const char *verb = !*theirs ? "deleted" : *base ? "moved" : "created";

    item->forceable = false;
    bn_item_set_fate(item, BN_FATE_CONFLICT, "ref",
                     g_strdup_printf("the host has %s this ref (host: %s, draft: %s)", verb,
                                     *theirs ? theirs : "none", *ours ? ours : "none"));
}

/* Both have moved the branch, but the draft's commits come after the host's, as after a rebase. */
static bool fast_forwards(const BnPlanner *planner, const BnItem *item)
{
    if (!g_str_has_prefix(name_of(item), "refs/heads/"))
        return false;

    g_autoptr(BnHistory) history =
        bn_layer_history(planner->layer, planner->host, item->git_dir, NULL);
    return bn_history_reaches(history, item->new_ref, item->host_ref);
}

static int judge_ref(BnPlanner *planner, BnItem *item)
{
    g_autofree char *ours = NULL;
    const BnPacked *packed;
    bool loose = false;
    int result = packed_of(planner, item, &packed);

    if (result == 0)
        result = draft_ref(planner, item, packed, &ours, &loose);
    if (result == 0 && S_ISREG(item->old.st.st_mode))
        result = bn_git_loose_ref(planner->host, item->path, &item->host_ref);
    if (result < 0)
        return result;
    if (!item->host_ref)
        item->host_ref = g_strdup(value_in(packed->host, name_of(item)));

    const char *base = bn_note_ref_value(item->base);
    if (!base)
        base = value_in(packed->base, name_of(item));
    item->base_ref = g_strdup(base);
    item->new_ref = g_strdup(ours);
    if (g_str_equal(ours, base) || g_str_equal(ours, item->host_ref))
        item->fate = BN_FATE_NEEDLESS;
    else if (!g_str_equal(item->host_ref, base) && !fast_forwards(planner, item))
        ref_conflict(item, base, ours);
    /* With the ref gone on both sides, all that is left to do is a directory of its name. */
    if (item->fate == BN_FATE_NEEDLESS && S_ISDIR(item->new_mode) && !item->old.st.st_mode &&
        !*item->host_ref) {
        item->fate = BN_FATE_APPLY;
        item->role = BN_GIT_OTHER;
        g_clear_pointer(&item->host_ref, g_free);
    }
    if (*ours && !loose && !S_ISDIR(item->new_mode)) {
        char *line = g_strconcat(ours, "\n", NULL);
        item->content = g_bytes_new_take(line, strlen(line));
        item->new_mode = S_IFREG | 0644;
    }
    return 0;
}

static int merge_reflog(const BnPlanner *planner, BnItem *item)
{
    g_autoptr(GBytes) theirs = NULL;
    g_autoptr(GBytes) ours = NULL;

    if (!S_ISREG(item->old.st.st_mode) || !S_ISREG(item->new_mode)) {
        item->fate = item->old.st.st_mode || !item->new_mode ? BN_FATE_NEEDLESS : BN_FATE_APPLY;
        return 0;
    }
    int result = bn_store_read(planner->host, item->path, REFLOG_LIMIT, &theirs);
    if (result == 0)
        result = bn_store_read(planner->layer->store, item->path, REFLOG_LIMIT, &ours);
    if (result == 0)
        item->content = bn_git_merge_reflogs(theirs, ours);
    return result;
}

/* A link in place of a ref is no ref. */
static bool is_plain_ref(const BnItem *item)
{
    mode_t old = item->old.st.st_mode;
    mode_t new = item->new_mode;

    return (!old || S_ISREG(old) || S_ISDIR(old)) && (!new || S_ISREG(new) || S_ISDIR(new));
}

static bool holds_refs(BnGitRole role)
{
    return role == BN_GIT_REF || role == BN_GIT_PACKED_REFS || role == BN_GIT_REFTABLE ||
           role == BN_JJ_HEAD;
}

static int judge_file(BnPlanner *planner, BnItem *item, bool host_changed)
{
    bool needless = false;

    /* The draft has only kept out what the host made after it took the checkout. */
    bool kept_out = !item->new_mode && !item->base &&
                    (item->role == BN_GIT_INDEX || g_str_has_suffix(item->path, "_HEAD"));
    if (item->unchanged || kept_out) {
        item->fate = BN_FATE_NEEDLESS;
        return 0;
    }
    switch (item->role) {
    case BN_GIT_PRIVATE:
    case BN_GIT_PACKED_REFS:
        needless = true;
        break;
    case BN_GIT_OBJECT:
        needless = item->old.st.st_mode || !item->new_mode;
        break;
    case BN_GIT_SCRATCH:
        needless = host_changed;
        break;
    case BN_JJ_TREE_STATE:
        /* Any jj command rewrites it. It follows "checkout", where a true conflict shows. */
        needless = host_changed && !sibling(planner, item, "checkout");
        break;
    case BN_GIT_REFLOG:
        return host_changed ? merge_reflog(planner, item) : 0;
    default:
        if (host_changed)
            bn_planner_conflict(planner, item, !holds_refs(item->role));
        break;
    }
    if (needless)
        item->fate = BN_FATE_NEEDLESS;
    return 0;
}

int bn_planner_judge_git(BnPlanner *planner, BnItem *item, bool host_changed)
{
    mode_t old = item->old.st.st_mode;
    mode_t new = item->new_mode;

    if (is_removed(planner, item)) {
        if (host_changed)
            bn_planner_conflict(planner, item, !holds_refs(item->role));
        item->role = BN_GIT_OUTSIDE;
        return 0;
    }
    const BnPacked *packed = NULL;
    int result = item->role == BN_GIT_REF ? packed_of(planner, item, &packed) : 0;
    if (result < 0)
        return result;
    bool was_ref = packed && (!bn_notes_equal(item->base, NULL) || !item->change ||
                              !g_str_equal(value_in(packed->draft, name_of(item)),
                                           value_in(packed->base, name_of(item))));
    /* git makes and prunes directories as it goes; what counts is what is in them. */
    if (!was_ref && (!old || S_ISDIR(old)) && (!new || S_ISDIR(new))) {
        if (item->role == BN_GIT_PRIVATE)
            item->fate = BN_FATE_NEEDLESS;
        item->role = item->role == BN_GIT_OBJECT ? BN_GIT_OBJECT : BN_GIT_OTHER;
        return 0;
    }
    if (item->role != BN_GIT_REF)
        return judge_file(planner, item, host_changed);
    if (is_plain_ref(item))
        return judge_ref(planner, item);
    item->role = BN_GIT_OTHER;
    if (host_changed)
        bn_planner_conflict(planner, item, false);
    return 0;
}

static bool is_of_removed_repository(const BnItem *item)
{
    return item->git_dir && item->role == BN_GIT_OUTSIDE;
}

/* A repository of which only the protected files were left would be of no use to anyone. */
void bn_planner_hold_repositories(BnPlanner *planner)
{
    g_autoptr(GHashTable) held = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *items = planner->part->items;

    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        if (is_of_removed_repository(item) && item->fate == BN_FATE_HELD)
            g_hash_table_insert(held, item->git_dir, item);
    }
    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        const BnItem *cause = item->git_dir ? g_hash_table_lookup(held, item->git_dir) : NULL;
        if (cause && item->fate != BN_FATE_HELD)
            bn_item_set_fate(item, BN_FATE_HELD, cause->reason,
                             g_strdup("it goes only with the whole of its repository"));
    }
}

static bool makes_ref(const BnItem *item)
{
    return item && item->role == BN_GIT_REF && item->fate == BN_FATE_APPLY &&
           S_ISREG(item->new_mode);
}

static bool outlasts_apply(const BnPlanner *planner, const char *path)
{
    const BnItem *item = g_hash_table_lookup(planner->by_path, path);

    return !item || item->fate != BN_FATE_APPLY || S_ISREG(item->new_mode);
}

/* git allows no ref beneath another, and a packed one has no file to be in the way. */
static void block_nested(BnPlanner *planner, const char *git_dir, GHashTable *packed)
{
    const GPtrArray *items = planner->part->items;
    GHashTableIter each;
    void *name;

    g_hash_table_iter_init(&each, packed);
    while (g_hash_table_iter_next(&each, &name, NULL)) {
        g_autofree char *path = bn_path_join(git_dir, name);
        g_autofree char *above = g_strdup(path);
        for (char *slash; outlasts_apply(planner, path) && (slash = strrchr(above, '/'));) {
            *slash = '\0';
            if (makes_ref(g_hash_table_lookup(planner->by_path, above)))
                bn_item_block(g_hash_table_lookup(planner->by_path, above), path);
        }
    }
    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        if (!makes_ref(item) || !g_str_equal(item->git_dir, git_dir))
            continue;
        g_autofree char *above = g_strdup(item->path);
        for (char *slash; (slash = strrchr(above, '/')) && slash > above + strlen(git_dir);) {
            *slash = '\0';
            if (*value_in(packed, bn_path_below(git_dir, above)) && outlasts_apply(planner, above))
                bn_item_block(item, above);
        }
    }
}

void bn_planner_block_nested_refs(BnPlanner *planner)
{
    GHashTableIter each;
    void *git_dir;
    void *packed;

    if (!planner->packed)
        return;
    g_hash_table_iter_init(&each, planner->packed);
    while (g_hash_table_iter_next(&each, &git_dir, &packed))
        block_nested(planner, git_dir, ((BnPacked *)packed)->host);
}

static bool is_of_checkout(const BnItem *item)
{
    return item->unchanged || item->role == BN_GIT_INDEX || item->role == BN_GIT_REF ||
           item->role == BN_GIT_REFTABLE;
}

/*
 * The draft's refs make sense only beside its packed-refs, and its index only beside its HEAD, so
 * they stay or go together.
 */
void bn_planner_keep_refs(BnPlanner *planner)
{
    const GPtrArray *items = planner->part->items;
    bool any_stays = false;

    for (guint i = 0; i < items->len; i++) {
        const BnItem *item = items->pdata[i];
        BnItem *packed = item->role == BN_GIT_REF ? sibling(planner, item, "packed-refs") : NULL;
        bool stays =
            is_of_checkout(item) && (item->fate == BN_FATE_HELD || item->fate == BN_FATE_LEFT);
        any_stays |= stays;
        if (packed && stays)
            packed->stays = true;
    }
    for (guint i = 0; i < items->len; i++) {
        BnItem *item = items->pdata[i];
        const BnItem *packed =
            item->role == BN_GIT_REF ? sibling(planner, item, "packed-refs") : NULL;
        item->stays |= (packed && packed->stays) || (item->unchanged && any_stays);
    }
}
