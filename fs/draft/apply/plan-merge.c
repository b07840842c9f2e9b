/* Three-way merges of the files that both sides have changed. */
#include "fs/draft/apply/planner.h"
#include "fs/draft/merge/text.h"
#include "fs/draft/note.h"
#include "fs/repo/ignore.h"

/* A side that only one has changed need not be text, but a note has no digest of a larger one. */
#define READ_LIMIT ((size_t)256 << 20)

void bn_planner_refuse_markers(BnPlanner *planner)
{
    g_autoptr(BnIgnores) ignores = bn_ignores_new(planner->host);

    for (guint i = 0; i < planner->part->items->len; i++) {
        BnItem *item = planner->part->items->pdata[i];
        g_autoptr(GBytes) content = NULL;

        if ((item->fate != BN_FATE_APPLY && item->fate != BN_FATE_CONFLICT) || item->git_dir ||
            !S_ISREG(item->new_mode) || item->allowed ||
            (!item->old.st.st_mode && !item->base &&
             bn_ignores_match(ignores, item->path, false)) ||
            bn_store_read(planner->layer->store, item->path, 3 * BN_TEXT_MAX_BYTES, &content) < 0 ||
            !(item->clashes = bn_text_clashes(content)))
            continue;
        item->forceable = item->forced = false;
        bn_item_set_fate(item, BN_FATE_CONFLICT, "markers", g_strdup("it has conflict markers"));
    }
}

typedef struct {
    BnStat stat;
    char *note;
    GBytes *content;
} Side;

static void side_clear(Side *side)
{
    g_free(side->note);
    g_clear_pointer(&side->content, g_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)

/* False for all but a file of one name whose note is of the very content that was read. */
static bool read_side(BnStore *store, const char *path, Side *side)
{
    if (store->ops->stat(store, path, &side->stat) < 0 || !S_ISREG(side->stat.st.st_mode) ||
        side->stat.st.st_nlink > 1 || (uint64_t)side->stat.st.st_size > READ_LIMIT ||
        bn_note_in_role(store, path, &side->stat, BN_GIT_OUTSIDE, &side->note) < 0 ||
        bn_store_read(store, path, READ_LIMIT, &side->content) < 0)
        return false;

    g_autofree char *read = bn_content_digest(side->content);
    g_autofree char *noted = bn_note_digest(side->note);
    return g_strcmp0(read, noted) == 0;
}

/* What a file's note says after its mode and content. */
static const char *xattrs_in(const char *note)
{
    const char *content = note ? strchr(note, ' ') : NULL;

    return content ? strchrnul(content + 1, ' ') : "";
}

static GBytes *merge_content(BnBases *bases, const char *base, const Side *ours, const Side *theirs,
                             bool *clean)
{
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    g_autofree char *was = bn_note_digest(base);
    g_autofree char *drafts = bn_note_digest(ours->note);
    g_autofree char *hosts = bn_note_digest(theirs->note);

    *clean = true;
    if (g_strcmp0(hosts, was) == 0 || g_str_equal(hosts, drafts))
        return g_bytes_ref(ours->content);
    if (g_strcmp0(drafts, was) == 0)
        return g_bytes_ref(theirs->content);
    return bn_text_merge(base ? bn_bases_find(bases, base) : nothing, ours->content,
                         theirs->content, clean);
}

/* Each bit is as the side has it that changed it. A file that both made has all that either gave.
 */
static mode_t merge_modes(const char *base, mode_t ours, mode_t theirs)
{
    mode_t was = base ? (mode_t)g_ascii_strtoull(base, NULL, 8) : ours & theirs;

    return was ^ ((ours ^ was) | (theirs ^ was));
}

static void settle(BnItem *item, bool merged)
{
    bn_item_set_fate(item, BN_FATE_APPLY, NULL, NULL);
    item->merged = merged;
}

/* The item of the path that the merged file is to have. */
static int item_at(BnPlanner *planner, const char *path, mode_t mode, BnItem **out)
{
    *out = g_hash_table_lookup(planner->by_path, path);
    int result = *out ? 0 : bn_planner_add(planner, path, out);

    (*out)->new_mode = mode;
    return result;
}

/* `moved_to` is where the side that lacks the item's path has the file, or NULL. */
static int merge_item(BnPlanner *planner, BnItem *item, const char *moved_to)
{
    const char *ours_at = moved_to && !item->new_mode ? moved_to : item->path;
    const char *theirs_at = moved_to && item->new_mode ? moved_to : item->path;
    g_autofree char *base_digest = bn_note_digest(item->base);
    g_auto(Side) ours = {0};
    g_auto(Side) theirs = {0};
    bool clean;

    if ((item->base && !base_digest) || !read_side(planner->layer->store, ours_at, &ours) ||
        !read_side(planner->host, theirs_at, &theirs) ||
        !(g_str_equal(xattrs_in(theirs.note), xattrs_in(item->base)) ||
          g_str_equal(xattrs_in(theirs.note), xattrs_in(ours.note))))
        return 0;
    g_autoptr(GBytes) content =
        merge_content(planner->layer->bases, item->base, &ours, &theirs, &clean);
    if (!content || (!clean && item->forced))
        return 0;

    bool draft_moved = ours_at != item->path;
    BnMerge *merge = bn_plan_add_merge(planner->part, planner->layer);
    BnMerged *file = &merge->file;
    merge->hosts = g_bytes_ref(theirs.content);
    *file = (BnMerged){
        .path = g_strdup(moved_to ? moved_to : item->path),
        .note = g_strdup(draft_moved ? NULL : theirs.note),
        .content = g_bytes_ref(content),
        .mode = merge_modes(item->base, ours.stat.st.st_mode, theirs.stat.st.st_mode),
        .ours = g_strdup(ours_at),
        .old_path = g_strdup(moved_to ? item->path : NULL),
        .old_note = g_strdup(draft_moved ? theirs.note : NULL),
    };

    BnItem *target;
    int result = item_at(planner, file->path, file->mode, &target);
    settle(item, false);
    settle(target, clean);
    if (moved_to && !draft_moved) {
        item->fate = BN_FATE_NEEDLESS;
        bn_planner_judge_hold(planner, target);
    }
    if (!clean) {
        target->forceable = true;
        target->clashes = bn_text_clashes(content);
        bn_item_set_fate(target, BN_FATE_CONFLICT, item->base ? "changed" : "created",
                         g_strdup("the host has changed the same lines"));
    }
    return result;
}

int bn_planner_merge(BnPlanner *planner)
{
    g_autoptr(GPtrArray) conflicts = g_ptr_array_new();
    int result = 0;

    for (guint i = 0; i < planner->part->items->len; i++) {
        BnItem *item = planner->part->items->pdata[i];
        bool clashes = item->fate == BN_FATE_CONFLICT ? item->forceable
                                                      : item->fate == BN_FATE_APPLY && item->forced;

        if (clashes && item->change && !item->git_dir && !item->stays)
            g_ptr_array_add(conflicts, item);
    }
    g_autoptr(GHashTable) moved = bn_planner_find_moved(planner, conflicts);
    for (guint i = 0; result == 0 && i < conflicts->len; i++)
        result = merge_item(planner, conflicts->pdata[i],
                            g_hash_table_lookup(moved, conflicts->pdata[i]));
    return result;
}
