/*
 * Editors and git give a file a new inode whenever they write it, so a rename is told by content:
 * the new file that is most like the one that has gone, if it is half the same or more.
 */
#include "fs/base/path.h"
#include "fs/draft/apply/planner.h"
#include "fs/draft/merge/text.h"
#include "fs/repo/ignore.h"

enum {
    ALIKE = 50,
    SAME = 100,
    /* Past this many pairs of files, only equal content is looked for. */
    MOST_PAIRS = 250000,
};

/* A file that one side has added. */
typedef struct {
    char *path;
    BnId id;
    GBytes *content;
    char *digest;
    bool certain; /* that it is new; else the host may only have written it anew */
    bool taken;
} Added;

static void added_clear(void *data)
{
    Added *added = data;

    g_free(added->path);
    g_bytes_unref(added->content);
    g_free(added->digest);
}

static void add(GArray *all, BnStore *store, const char *path, const BnStat *stat, bool certain)
{
    Added added = {.id = stat->id, .certain = certain};

    if (bn_store_read(store, path, BN_TEXT_MAX_BYTES, &added.content) < 0)
        return;
    added.path = g_strdup(path);
    added.digest = bn_content_digest(added.content);
    g_array_append_val(all, added);
}

static void find_in_draft(const BnPlanner *planner, BnIgnores *ignores, GArray *all)
{
    for (guint i = 0; i < planner->part->items->len; i++) {
        const BnItem *item = planner->part->items->pdata[i];

        if (item->fate == BN_FATE_APPLY && item->change && !item->old.st.st_mode && !item->base &&
            S_ISREG(item->new_mode) && !item->git_dir && !item->stays &&
            !bn_ignores_match(ignores, item->path, false))
            add(all, planner->layer->store, item->path, &item->change->new, true);
    }
}

typedef struct {
    const BnPlanner *planner;
    BnIgnores *ignores;
    GArray *all;
    GHashTable *inodes; /* of the files that are looked for */
} Search;

static bool is_concealed(const BnPlanner *planner, const char *path, const BnStat *stat)
{
    BnTarget target = {.paths = (char *[]){(char *)path, NULL}, .stat = *stat};

    for (guint i = 0; i < planner->concealed->len; i++) {
        if (bn_rules_match(planner->concealed->pdata[i], path, false))
            return true;
    }
    return bn_gate_judge(planner->host_gate, &(BnOp){BN_OP_READ, .target = &target}, NULL) < 0;
}

static int find_on_host(const char *path, const BnEntry *entry, void *data)
{
    const Search *search = data;
    const BnPlanner *planner = search->planner;
    BnStore *snapshot = planner->layer->snapshot;
    BnStat stat;

    if (bn_repo_kind_by_name(path) || bn_ignores_match(search->ignores, path, S_ISDIR(entry->type)))
        return BN_WALK_SKIP;
    if (S_ISDIR(entry->type))
        return bn_store_is_closed(planner->host, path) ? BN_WALK_SKIP : 0;
    if (!S_ISREG(entry->type) || (snapshot && bn_type_at(snapshot, path)) ||
        bn_store_probe(planner->host, path, &stat) < 0)
        return 0;
    if ((snapshot || stat.st.st_ctime >= planner->created ||
         g_hash_table_contains(search->inodes, &stat.id.ino)) &&
        bn_overlay_shows_baseline(planner->layer->store, path) &&
        !is_concealed(planner, path, &stat))
        add(search->all, planner->host, path, &stat, snapshot);
    return 0;
}

/* 0 if `added` is not what became of the file of `item`; else the higher, the likelier. */
static int score(const BnItem *item, const char *digest, GBytes *base, const Added *added)
{
    const BnId *id = item->new_mode ? &item->change->new.id : &item->old.id;
    size_t size = g_bytes_get_size(added->content);
    int likeness = size > 0 && g_strcmp0(digest, added->digest) == 0 ? SAME : 0;

    if (id->birth && bn_id_equal(id, &added->id))
        return 4 * SAME;
    if (!likeness && base && added->certain && size <= 2 * g_bytes_get_size(base) &&
        2 * size >= g_bytes_get_size(base) && size > 0 && bn_is_text(added->content))
        likeness = bn_text_likeness(base, added->content);
    if (likeness < ALIKE)
        return 0;
    return 2 * likeness + g_str_equal(bn_path_name(item->path), bn_path_name(added->path));
}

/* Where two are as likely as each other, neither is taken. */
static void match(const BnPlanner *planner, const GPtrArray *gone, GArray *all, GHashTable *moved)
{
    for (guint i = 0; i < gone->len; i++) {
        const BnItem *item = gone->pdata[i];
        g_autofree char *digest = bn_note_digest(item->base);
        GBytes *base = (uint64_t)gone->len * all->len <= MOST_PAIRS
                           ? bn_bases_find(planner->layer->bases, item->base)
                           : NULL;
        Added *best = NULL;
        int highest = 0;

        for (guint j = 0; j < all->len; j++) {
            Added *added = &g_array_index(all, Added, j);
            int points = added->taken ? 0 : score(item, digest, base, added);

            if (points >= highest)
                best = points > highest ? added : NULL;
            highest = MAX(highest, points);
        }
        if (best) {
            best->taken = true;
            g_hash_table_insert(moved, (void *)item, g_strdup(best->path));
        }
    }
}

GHashTable *bn_planner_find_moved(const BnPlanner *planner, const GPtrArray *conflicts)
{
    GHashTable *moved = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) inodes = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(BnIgnores) ignores = bn_ignores_new(planner->host);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Added));
    g_autoptr(GPtrArray) by_draft = g_ptr_array_new();
    g_autoptr(GPtrArray) by_host = g_ptr_array_new();

    g_array_set_clear_func(all, added_clear);
    for (guint i = 0; i < conflicts->len; i++) {
        BnItem *item = conflicts->pdata[i];

        if (item->base && !item->new_mode && S_ISREG(item->old.st.st_mode))
            g_ptr_array_add(by_draft, item);
        if (item->base && !item->old.st.st_mode && S_ISREG(item->new_mode)) {
            g_ptr_array_add(by_host, item);
            g_hash_table_add(inodes, (void *)&item->change->new.id.ino);
        }
    }
    if (by_draft->len > 0)
        find_in_draft(planner, ignores, all);
    match(planner, by_draft, all, moved);

    g_array_set_size(all, 0);
    if (by_host->len > 0)
        bn_store_walk(planner->host, "", find_on_host, &(Search){planner, ignores, all, inodes});
    match(planner, by_host, all, moved);
    return moved;
}
