#include "fs/draft/history/past.h"

#include "fs/base/error.h"
#include "fs/base/text.h"
#include "fs/base/times.h"
#include "fs/draft/changes.h"
#include "fs/draft/merge/text.h"
#include "fs/repo/files.h"
#include "fs/repo/index.h"
#include "fs/repo/refs.h"

#define SHARED_CONFLICT "the host has changed it too, and it has several names"
#define LARGEST_INDEX ((size_t)1 << 30)

static int version_at(BnPast *past, BnStore *store, const char *path, struct BnThen *out)
{
    g_autofree char *target = NULL;
    BnStat stat;
    int result = bn_store_probe(store, path, &stat);

    if (S_ISLNK(stat.st.st_mode))
        result = store->ops->readlink(store, path, &target);
    out->is = (BnVersion){bn_state_of(&stat), store, .at = path};
    out->is.state.target = target ? g_string_chunk_insert(past->texts, target) : NULL;
    out->changed = bn_time_to_ns(stat.st.st_ctim);
    return result;
}

BnPastPath *bn_past_get(BnPast *past, const char *path)
{
    BnPastPath *entry = g_tree_lookup(past->paths, path);

    if (entry)
        return entry;
    entry = g_new0(BnPastPath, 1);
    entry->path = entry->then.origin = g_string_chunk_insert(past->texts, path);
    entry->unseen = version_at(past, past->present, entry->path, &entry->then) < 0;
    entry->now = entry->then.is.state;
    g_tree_insert(past->paths, (char *)entry->path, entry);
    return entry;
}

GPtrArray *bn_past_beneath(const BnPast *past, const char *dir)
{
    g_autofree char *prefix = g_strconcat(dir, *dir ? "/" : "", NULL);
    GPtrArray *found = g_ptr_array_new();

    for (GTreeNode *at = g_tree_upper_bound(past->paths, prefix);
         at && g_str_has_prefix(g_tree_node_key(at), prefix); at = g_tree_node_next(at))
        g_ptr_array_add(found, g_tree_node_value(at));
    return found;
}

/* What a draft had not changed is the host's, as the host has it now. */
static void set_state(BnPast *past, BnPastPath *entry, const BnState *state)
{
    if (state->source && past->timeline->of_draft)
        version_at(past, bn_overlay_baseline(past->present), state->source, &entry->then);
    else
        entry->then.is = (BnVersion){.state = *state};
    entry->then.changed = state->mtime;
    entry->then.edited = false;
}

/* An index that `git status` has only refreshed is the same. */
static bool are_alike(const BnPast *past, BnGitRole role, const BnVersion *one,
                      const BnVersion *other)
{
    if (role != BN_GIT_INDEX || !one->state.mode || !other->state.mode)
        return bn_contents_equal(past->contents, one, other);

    g_autoptr(GBytes) first = bn_contents_read(past->contents, one, LARGEST_INDEX);
    g_autoptr(GBytes) second = bn_contents_read(past->contents, other, LARGEST_INDEX);
    g_autoptr(GBytes) says = first ? bn_git_index_content(first) : NULL;
    g_autoptr(GBytes) also = second ? bn_git_index_content(second) : NULL;
    return says && also && g_bytes_equal(says, also);
}

/* Returns why it cannot be done, or NULL. */
static const char *merge(BnPast *past, BnVersion *is, const BnVersion *before,
                         const BnVersion *after)
{
    if (!is->state.mode)
        return "the host has removed it since";
    if (!before->state.mode)
        return "the host has changed it since it was made";
    if (!after->state.mode)
        return "the host has made another since it was removed";
    if (after->state.links > 1 && bn_state_same_file(&is->state, &after->state))
        return SHARED_CONFLICT;
    if (!bn_contents_has(past->contents, after) || !bn_contents_has(past->contents, before))
        return "the host has changed it too, and the history lacks a version to merge from";

    g_autoptr(GBytes) base = bn_contents_read(past->contents, after, BN_TEXT_MAX_BYTES);
    g_autoptr(GBytes) ours = bn_contents_read(past->contents, before, BN_TEXT_MAX_BYTES);
    g_autoptr(GBytes) theirs = bn_contents_read(past->contents, is, BN_TEXT_MAX_BYTES);
    bool clean = false;
    GBytes *merged = base && ours && theirs ? bn_text_merge(base, ours, theirs, &clean) : NULL;
    if (!merged)
        return "the host has changed it too, and it is no text to merge";
    g_ptr_array_add(past->merges, merged);
    if (!clean)
        return "the host has changed the same lines";
    *is = (BnVersion){{is->state.mode, .size = g_bytes_get_size(merged), .uid = is->state.uid,
                       .gid = is->state.gid},
                      .merged = merged};
    return NULL;
}

static bool is_packed(const BnPast *past, const char *path, const char *name)
{
    g_autofree char *git_dir = bn_git_dir(path, name);
    g_autofree char *packed = NULL;
    g_autofree char *value = bn_git_read_packed(past->present, git_dir, &packed) == 0
                                 ? bn_git_packed_ref(packed, name)
                                 : NULL;

    return value && *value;
}

/* For a path that somebody else has written since. Returns whether it is as the view left it. */
static bool reconcile(BnPast *past, BnPastPath *entry, const BnEvent *event)
{
    const BnVersion before = {.state = event->before};
    const BnVersion after = {.state = event->after};
    const char *name = NULL;
    BnGitRole role = bn_git_role_among(past->roles, past->present, entry->path, &name);
    BnVersion *is = &entry->then.is;

    if (!event->until && are_alike(past, role, &before, &after))
        return false;
    if (!event->until && are_alike(past, role, is, &after))
        return true;
    /* `git gc` removes a ref's file, and yet keeps the ref. */
    if (role == BN_GIT_REF && !is->state.mode && is_packed(past, entry->path, name)) {
        entry->then.conflict = "the host has packed it since, and could lose commits";
        return false;
    }
    /* The stash's log is the list of stashes. */
    if (are_alike(past, role, is, &before) || role == BN_GIT_OBJECT || role == BN_GIT_SCRATCH ||
        role == BN_GIT_PRIVATE || (role == BN_GIT_REFLOG && !g_str_equal(name, "logs/refs/stash")))
        return false;
    if (role == BN_GIT_REF || role == BN_GIT_PACKED_REFS || role == BN_GIT_REFTABLE)
        entry->then.conflict = "the host has moved it since, and could lose commits";
    else if (event->until)
        entry->then.conflict = "it has changed since the run that was writing it was interrupted";
    else
        entry->then.conflict = merge(past, is, &before, &after);
    return false;
}

static bool is_as_left(const BnPastPath *entry, const BnEvent *event)
{
    const BnState *is = &entry->then.is.state;

    if (event->until)
        return entry->then.changed <= event->until || S_ISDIR(is->mode) ||
               bn_is_temporary(entry->path);
    return bn_state_same_content(is, &event->after) ||
           (entry->then.edited && bn_state_same_file(is, &event->after));
}

static void take_back(BnPast *past, BnPastPath *entry, const BnEvent *event)
{
    BnState *is = &entry->then.is.state;
    const BnState *before = &event->before;
    const BnState *after = &event->after;

    if (!event->until && !entry->then.edited && bn_state_same_content(is, after))
        bn_contents_learn(past->contents, after->version, &entry->then.is);

    /* The mode is merged by itself, where the type has stayed. */
    uint64_t mode = is->mode;
    bool host_chmodded = past->spares_host && !event->until && !entry->then.edited && mode &&
                         mode != after->mode && !((mode ^ after->mode) & S_IFMT);
    if (!past->spares_host || is_as_left(entry, event) || reconcile(past, entry, event))
        set_state(past, entry, before);
    else if (!event->until && mode == after->mode && !((mode ^ before->mode) & S_IFMT))
        is->mode = before->mode;
    if (host_chmodded && before->mode != after->mode && before->mode != mode &&
        !entry->then.conflict)
        entry->then.conflict = "the host has changed its mode since";
    else if (host_chmodded && is->mode)
        is->mode = mode;
}

static bool can_chain(const BnEvent *event)
{
    return !event->until && event->before.links <= 1 && event->after.links <= 1;
}

/* Takes `event` and the changes that follow it back as one: they may cancel out, as after a rewind.
 */
static void take_back_chain(BnPast *past, BnPastPath *entry, const BnEvent *event)
{
    const BnState *next = &entry->then.chain.first->before;
    BnEvent whole = *event;

    entry->then.chain.conflict = NULL;
    if (!can_chain(event) || event->after.mode != next->mode ||
        !bn_state_same_content(&event->after, next))
        return;
    whole.after = entry->then.chain.last->after;
    /* A file that was removed comes back with its time, but need not have been kept again. */
    if (S_ISREG(whole.before.mode) && whole.before.size == whole.after.size &&
        whole.before.mtime == whole.after.mtime &&
        !bn_contents_has(past->contents, &(BnVersion){.state = whole.after}))
        bn_contents_learn(past->contents, whole.after.version, &(BnVersion){.state = whole.before});
    entry->then.conflict = NULL;
    entry->then.is = entry->then.chain.is;
    take_back(past, entry, &whole);
    entry->then.chain.conflict = entry->then.conflict;
}

static void undo_change(BnPast *past, const BnEvent *event)
{
    BnPastPath *entry = bn_past_get(past, event->path);
    struct BnThen *then = &entry->then;

    if (entry->unseen && !entry->set && !event->until)
        entry->now = then->is.state = event->after;
    entry->set = entry->set ? MIN(entry->set, event->checkpoint) : event->checkpoint;
    if (!then->conflict) {
        then->chain.last = event;
        then->chain.is = then->is;
        take_back(past, entry, event);
        then->chain.conflict = can_chain(event) ? then->conflict : NULL;
    } else if (then->conflict == then->chain.conflict) {
        take_back_chain(past, entry, event);
    }
    then->chain.first = event;
}

/* A file with several names. `linked` below has one for each inode number. */
typedef struct {
    GPtrArray *names;  /* BnPastPath, of all that may be one */
    GPtrArray *states; /* BnState, of each that the history has of it */
} Linked;

static void linked_free(void *data)
{
    g_ptr_array_unref(((Linked *)data)->names);
    g_ptr_array_unref(((Linked *)data)->states);
    g_free(data);
}

static gboolean has_content(const void *one, const void *other)
{
    return bn_state_same_content(one, other);
}

static void undo_edit(BnPast *past, const BnEvent *event, GHashTable *linked)
{
    const Linked *file = g_hash_table_lookup(linked, &event->before.ino);

    for (guint i = 0; file && i < file->names->len; i++) {
        BnPastPath *entry = file->names->pdata[i];
        const BnState *is = &entry->then.is.state;

        if (entry->then.conflict || !bn_state_same_file(is, &event->before))
            continue;
        entry->set = event->checkpoint;
        if (bn_state_same_content(is, &event->before))
            bn_contents_learn(past->contents, event->before.version, &entry->then.is);
        if (past->spares_host &&
            !g_ptr_array_find_with_equal_func(file->states, is, has_content, NULL)) {
            entry->then.conflict = SHARED_CONFLICT;
            continue;
        }
        set_state(past, entry, &event->before);
        entry->then.edited = true;
    }
}

static void note_name(GHashTable *linked, BnPastPath *entry)
{
    const Linked *file = g_hash_table_lookup(linked, &entry->then.is.state.ino);

    if (file && !g_ptr_array_find(file->names, entry, NULL))
        g_ptr_array_add(file->names, entry);
}

static int load_each(const char *path, G_GNUC_UNUSED const BnEntry *entry, void *past)
{
    bn_past_get(past, path);
    return 0;
}

/* The ends of the paths at and beneath `dir`. */
static int add_ends(BnPast *past, const char *dir, GHashTable *ends)
{
    int result = bn_store_walk(past->present, dir, load_each, past);
    g_autoptr(GPtrArray) beneath = bn_past_beneath(past, dir);

    g_hash_table_add(ends, "");
    for (guint i = 0; i < beneath->len; i++)
        g_hash_table_add(ends, (char *)((BnPastPath *)beneath->pdata[i])->path + strlen(dir));
    return result;
}

static void undo_move(BnPast *past, const BnEvent *event, GHashTable *linked)
{
    BnPastPath *from = bn_past_get(past, event->path);
    BnPastPath *to = bn_past_get(past, event->to);
    g_autoptr(GHashTable) ends = g_hash_table_new(g_str_hash, g_str_equal);

    /* The line is written before the rename, which may then have failed. */
    if (bn_state_same_file(&from->then.is.state, &event->before))
        return;
    const char *conflict = NULL;
    if (!to->then.is.state.mode)
        conflict = "it was renamed, and the host has since removed it under its new name";
    else if (from->then.is.state.mode && past->spares_host && !event->exchange)
        conflict = "it was renamed, and the host has since made another in its place";
    else if (add_ends(past, event->path, ends) < 0 || add_ends(past, event->to, ends) < 0)
        conflict = "it was renamed, and part of it cannot be read";
    if (conflict) {
        from->then.conflict = conflict;
        from->set = event->checkpoint;
        return;
    }

    GHashTableIter each;
    void *end;
    for (g_hash_table_iter_init(&each, ends); g_hash_table_iter_next(&each, &end, NULL);) {
        g_autofree char *old_path = g_strconcat(event->path, end, NULL);
        g_autofree char *new_path = g_strconcat(event->to, end, NULL);
        BnPastPath *one = bn_past_get(past, old_path);
        BnPastPath *other = bn_past_get(past, new_path);
        struct BnThen moved = other->then;

        other->then = one->then;
        one->then = moved;
        one->set = other->set = event->checkpoint;
        note_name(linked, one);
        note_name(linked, other);
    }
}

typedef struct {
    BnPast *past;
    BnStore *store; /* the present, or a draft's baseline */
    GHashTable *linked;
} Search;

static int find_name(const char *path, const BnEntry *found, void *data)
{
    const Search *search = data;

    if (S_ISDIR(found->type))
        return bn_store_is_closed(search->store, path) ? BN_WALK_SKIP : 0;
    if (!g_hash_table_contains(search->linked, &found->ino))
        return 0;
    BnPastPath *entry = bn_past_get(search->past, path);
    if (search->store != search->past->present && entry->now.ino != found->ino) {
        set_state(search->past, entry, &(BnState){.source = entry->path});
        entry->set = 1;
    }
    note_name(search->linked, entry);
    return 0;
}

static void want_names(GHashTable *linked, const BnState *state)
{
    if (state->links > 1 && !S_ISDIR(state->mode) && !g_hash_table_contains(linked, &state->ino))
        g_hash_table_insert(
            linked, (void *)&state->ino,
            g_memdup2(&(Linked){g_ptr_array_new(), g_ptr_array_new()}, sizeof(Linked)));
}

static void note_state(GHashTable *linked, const BnState *state)
{
    const Linked *file = g_hash_table_lookup(linked, &state->ino);

    if (file)
        g_ptr_array_add(file->states, (void *)state);
}

/* Only a walk finds a file's other names, so it is made only if one with several has changed. */
static void find_names(BnPast *past, BnStore *store, GHashTable *linked)
{
    if (g_hash_table_size(linked) > 0)
        bn_store_walk(store, "", find_name, &(Search){past, store, linked});
}

static void undo_events(BnPast *past, uint64_t checkpoint, GHashTable *linked)
{
    const GPtrArray *events = past->timeline->events;

    for (guint i = 0; i < events->len; i++)
        if (((const BnEvent *)events->pdata[i])->checkpoint > checkpoint)
            want_names(linked, &((const BnEvent *)events->pdata[i])->before);
    for (guint i = 0; i < events->len && g_hash_table_size(linked) > 0; i++) {
        note_state(linked, &((const BnEvent *)events->pdata[i])->before);
        note_state(linked, &((const BnEvent *)events->pdata[i])->after);
    }
    find_names(past, past->present, linked);
    for (guint i = events->len; i-- > 0;) {
        const BnEvent *event = events->pdata[i];

        if (event->checkpoint <= checkpoint)
            continue;
        if (event->kind == BN_LOG_EDIT) {
            undo_edit(past, event, linked);
        } else if (event->kind == BN_LOG_MOVE) {
            undo_move(past, event, linked);
        } else if (event->before.mode || event->after.mode || event->until) {
            undo_change(past, event);
            note_name(linked, bn_past_get(past, event->path));
        }
    }
}

/* A draft's start needs no history: it is the baseline. */
static bool drop_changes(BnPast *past, GHashTable *linked, GError **error)
{
    g_autoptr(GPtrArray) touched = NULL;
    g_autoptr(GPtrArray) changes = bn_changes_list_full(past->present, &touched, error);

    if (!changes)
        return false;
    for (guint i = 0; i < changes->len + touched->len; i++) {
        const BnChange *change =
            i < changes->len ? changes->pdata[i] : touched->pdata[i - changes->len];
        BnPastPath *entry = bn_past_get(past, change->path);

        set_state(past, entry, &(BnState){.source = entry->path});
        entry->set = 1;
        want_names(linked, &entry->then.is.state);
    }
    find_names(past, bn_overlay_baseline(past->present), linked);
    return true;
}

BnPast *bn_past_new(const BnTimeline *timeline, BnStore *present, uint64_t checkpoint,
                    bool spares_host, GError **error)
{
    if (checkpoint != BN_NOW && !bn_timeline_check(timeline, checkpoint, error))
        return NULL;

    g_autoptr(GHashTable) linked =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, linked_free);
    g_autoptr(BnPast) past = g_new(BnPast, 1);
    *past = (BnPast){
        .timeline = timeline,
        .present = present,
        .contents = bn_contents_new(timeline),
        .paths = g_tree_new_full(bn_text_compare, NULL, NULL, g_free),
        .spares_host = spares_host,
        .roles = bn_git_roles_new(),
        .texts = g_string_chunk_new(1 << 16),
        .merges = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
    };
    if (checkpoint > 0 || !timeline->of_draft)
        undo_events(past, checkpoint, linked);
    else if (!drop_changes(past, linked, error))
        return NULL;
    return g_steal_pointer(&past);
}

void bn_past_free(BnPast *past)
{
    bn_contents_free(past->contents);
    g_tree_unref(past->paths);
    g_hash_table_unref(past->roles);
    g_string_chunk_free(past->texts);
    g_ptr_array_unref(past->merges);
    g_free(past);
}
