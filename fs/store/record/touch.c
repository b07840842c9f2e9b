/* What a recorder does before and after each change. */
#include <stdio.h>

#include "fs/store/record/private.h"

void bn_pending_close(BnRecorder *recorder, BnPending *pending)
{
    BnState after = pending->inode ? pending->inode->state : (BnState){0};

    bn_log_add(recorder->log, (BnLogEntry){BN_LOG_AFTER, .text = pending->path, .state = after});
    recorder->changed |= bn_state_changed(&pending->before, &after);
    g_tree_remove(recorder->pending, pending->path);
}

static int look(const BnRecorder *recorder, const BnTouched *touched, BnStat *out)
{
    BnStore *store = recorder->setup.store;

    return touched->file ? store->ops->stat_file(touched->file, out)
                         : bn_store_probe(store, touched->path, out);
}

/* The record of what stands at `path`, with a reference; NULL for nothing. */
static BnInode *inode_at(BnRecorder *recorder, const char *path, const BnStat *stat)
{
    BnStore *store = recorder->setup.store;
    BnInode seen = {.state = bn_state_of(stat)};
    BnInode *known = g_hash_table_lookup(recorder->inodes, &seen);
    char *target = NULL;

    if (!seen.state.mode)
        return NULL;
    if (S_ISLNK(seen.state.mode))
        store->ops->readlink(store, path, &target);
    seen.state.target = target;
    if (known && (known->users || (bn_state_same_content(&known->state, &seen.state) &&
                                   known->state.mode == seen.state.mode))) {
        g_free(target);
        known->state.links = seen.state.links;
        return g_rc_box_acquire(known);
    }
    seen.state.version = S_ISREG(seen.state.mode) ? ++recorder->last_version : 0;
    known = g_rc_box_dup(sizeof seen, &seen);
    g_hash_table_add(recorder->inodes, g_rc_box_acquire(known));
    return known;
}

static BnPending *open_pending(BnRecorder *recorder, const char *path, BnInode *inode)
{
    const BnRecorderHints *hints = &recorder->setup.hints;
    BnPending *pending = g_malloc0(sizeof *pending + strlen(path) + 1);
    g_autofree char *source = inode ? hints->source_of(hints->data, path) : NULL;
    BnLogEntry line = {BN_LOG_BEFORE, .text = path, .state = inode ? inode->state : (BnState){0}};

    memcpy(pending->path, path, strlen(path) + 1);
    pending->before = line.state;
    pending->before.target = g_strdup(line.state.target);
    pending->inode = inode ? g_rc_box_acquire(inode) : NULL;
    pending->borrowed = source != NULL;
    g_tree_insert(recorder->pending, pending->path, pending);
    line.state.source = source;
    bn_log_add(recorder->log, line);
    /* The rules are read when they are first needed, which must be before they change. */
    if (g_str_has_suffix(path, ".gitignore") || g_str_has_suffix(path, "info/exclude"))
        bn_recorder_is_ignored(recorder, path);
    return pending;
}

static BnPending *use_pending(BnRecorder *recorder, const char *path, BnInode *inode)
{
    BnPending *pending = g_tree_lookup(recorder->pending, path);

    /* Somebody else has been at the path, so our changes before and after that are two. */
    if (pending && pending->inode != inode && !pending->users)
        bn_pending_close(recorder, g_steal_pointer(&pending));
    pending = pending ? pending : open_pending(recorder, path, inode);
    pending->users++;
    return pending;
}

static void begin_one(BnRecorder *recorder, BnTouched *touched)
{
    const BnRecorderHints *hints = &recorder->setup.hints;
    BnStat stat = {0};

    /* What cannot be looked at cannot be changed. */
    if (!touched->vacant && look(recorder, touched, &stat) < 0)
        return;
    BnInode *inode = touched->inode = inode_at(recorder, touched->path, &stat);
    bool shared =
        inode && !S_ISDIR(stat.st.st_mode) && (stat.st.st_nlink > 1 || touched->elsewhere);

    touched->last_name = !shared;
    if (shared && touched->touches & BN_TOUCHES_INODE && inode->altered != recorder->spell) {
        g_autofree char *source = hints->source_of(hints->data, touched->path);
        BnLogEntry line = {BN_LOG_EDIT, .state = inode->state};

        line.state.source = source;
        /* That makes a rewind search for its names. */
        line.state.links = MAX(line.state.links, 2);
        bn_log_add(recorder->log, line);
    }
    if (!touched->elsewhere)
        touched->pending = use_pending(recorder, touched->path, inode);
    if (!inode)
        return;

    inode->users++;
    while (inode->keeping)
        g_cond_wait(&recorder->kept, &recorder->lock);
    if (touched->touches & BN_TOUCHES_INODE)
        inode->altered = recorder->spell;
    if (!(touched->touches & BN_TOUCHES_CONTENT) || !S_ISREG(stat.st.st_mode) ||
        inode->written == recorder->step)
        return;
    if (inode->state.size > 0 && (shared || !touched->pending->borrowed))
        bn_keep_old(recorder, touched);
    if (touched->touches & BN_TOUCHES_INODE) {
        inode->state.version = ++recorder->last_version;
        inode->written = recorder->step;
        *inode->segment.name = '\0';
    }
}

void bn_recorder_begin(BnRecorder *recorder, BnTouched *paths, size_t count)
{
    bn_recorder_enter(recorder);
    for (size_t i = 0; i < count; i++)
        begin_one(recorder, &paths[i]);
    bn_recorder_let_change(recorder);
}

/* Takes what the change has left for ours. */
static void end_one(BnRecorder *recorder, const BnTouched *touched, const BnStat *stat)
{
    BnPending *pending = touched->pending;
    BnState now = bn_state_of(stat);
    BnInode *inode = touched->inode;

    if (inode && bn_state_same_file(&inode->state, &now)) {
        now.version = inode->state.version;
        now.target = inode->state.target;
        inode->state = now;
        return;
    }
    if (inode && touched->last_name && touched->touches & BN_TOUCHES_CONTENT)
        g_hash_table_remove(recorder->inodes, inode);
    /* It lives on under another name, and no `after` line may say how we left it. */
    if (inode && !touched->last_name && inode->altered == recorder->spell)
        bn_log_add(recorder->log, (BnLogEntry){BN_LOG_EDIT, .state = inode->state});
    uint64_t last_version = recorder->last_version;
    bn_inode_unref(pending->inode);
    pending->inode = inode_at(recorder, touched->path, stat);
    pending->borrowed = false;
    if (recorder->last_version != last_version && (now.size == 0 || touched->brings_own)) {
        pending->inode->written = recorder->step;
        pending->inode->altered = recorder->spell;
    }
}

/* No `after` line will say how we left it. */
static void end_elsewhere(BnRecorder *recorder, BnInode *inode, const BnStat *stat)
{
    uint64_t version = inode->state.version;

    inode->state = bn_state_of(stat);
    inode->state.version = version;
    bn_log_add(recorder->log, (BnLogEntry){BN_LOG_EDIT, .state = inode->state});
    recorder->changed = true;
}

void bn_recorder_end(BnRecorder *recorder, BnTouched *paths, size_t count, const BnStat *now)
{
    g_mutex_lock(&recorder->lock);
    for (size_t i = 0; i < count; i++) {
        BnStat stat;

        if (paths[i].pending && i == 0 && now)
            end_one(recorder, &paths[i], now);
        else if (paths[i].pending && look(recorder, &paths[i], &stat) == 0)
            end_one(recorder, &paths[i], &stat);
        else if (paths[i].elsewhere && paths[i].inode && look(recorder, &paths[i], &stat) == 0)
            end_elsewhere(recorder, paths[i].inode, &stat);
    }
    for (size_t i = 0; i < count; i++) {
        if (paths[i].pending)
            paths[i].pending->users--;
        if (paths[i].inode)
            paths[i].inode->users--;
        bn_inode_unref(paths[i].inode);
    }
    recorder->last_change = g_get_real_time();
    bn_log_note_busy(recorder->log, recorder->last_change);
    g_mutex_unlock(&recorder->lock);
    pthread_rwlock_unlock(&recorder->stepping);
}

void bn_recorder_keep(BnRecorder *recorder, const char *path)
{
    BnTouched touched = {path, .touches = BN_TOUCHES_CONTENT};

    bn_recorder_begin(recorder, &touched, 1);
    bn_recorder_end(recorder, &touched, 1, NULL);
}

void bn_recorder_add_note(BnRecorder *recorder, const char *path, const char *note)
{
    bn_recorder_enter(recorder);
    bn_log_add(recorder->log, (BnLogEntry){BN_LOG_NOTE, .text = path, .to = note});
    g_mutex_unlock(&recorder->lock);
    pthread_rwlock_unlock(&recorder->stepping);
}

/* Closes `dir` and all beneath it, but for what a copy-up is being prepared of. */
static void close_beneath(BnRecorder *recorder, const char *dir)
{
    g_autofree char *prefix = g_strconcat(dir, "/", NULL);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    BnPending *itself = g_tree_lookup(recorder->pending, dir);

    if (itself)
        g_ptr_array_add(found, itself);
    for (GTreeNode *at = g_tree_lower_bound(recorder->pending, prefix);
         at && g_str_has_prefix(g_tree_node_key(at), prefix); at = g_tree_node_next(at))
        g_ptr_array_add(found, g_tree_node_value(at));
    for (guint i = 0; i < found->len; i++)
        if (!((BnPending *)found->pdata[i])->users)
            bn_pending_close(recorder, found->pdata[i]);
}

void bn_recorder_begin_move(BnRecorder *recorder, const char *from, const char *to, unsigned flags)
{
    BnStore *store = recorder->setup.store;
    BnStat moved;
    BnStat replaced;

    bn_recorder_enter(recorder);
    bn_store_probe(store, from, &moved);
    bn_store_probe(store, to, &replaced);
    close_beneath(recorder, from);
    close_beneath(recorder, to);
    if (S_ISDIR(replaced.st.st_mode) && !flags) {
        bn_log_add(recorder->log,
                   (BnLogEntry){BN_LOG_BEFORE, .text = to, .state = bn_state_of(&replaced)});
        bn_log_add(recorder->log, (BnLogEntry){BN_LOG_AFTER, .text = to});
    }
    bn_log_add(recorder->log, (BnLogEntry){BN_LOG_MOVE, .text = from, .to = to,
                                           .number = flags & RENAME_EXCHANGE ? 1 : 0,
                                           .state = bn_state_of(&moved)});
    recorder->changed = true;
    recorder->spell++;
    bn_recorder_let_change(recorder);
}
