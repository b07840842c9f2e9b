#include "fs/draft/history/span.h"

#include "fs/base/path.h"
#include "fs/draft/history/past-store.h"
#include "fs/gate/setup.h"

static gboolean was_moved(void *path, G_GNUC_UNUSED void *value, void *data)
{
    const BnEvent *move = data;

    return bn_path_below(move->path, path) || bn_path_below(move->to, path);
}

/* What the host did to a file afterwards is no part of the span. */
static void show_results(BnPast *past, uint64_t from, uint64_t to)
{
    g_autoptr(GHashTable) last = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *events = past->timeline->events;
    GHashTableIter each;
    void *found;

    for (guint i = 0; i < events->len; i++) {
        BnEvent *event = events->pdata[i];

        if (event->checkpoint <= from || event->checkpoint > to)
            continue;
        if (event->kind == BN_LOG_MOVE)
            g_hash_table_foreach_remove(last, was_moved, event);
        else if (event->kind == BN_LOG_BEFORE)
            g_hash_table_insert(last, (char *)event->path, event);
    }
    for (g_hash_table_iter_init(&each, last); g_hash_table_iter_next(&each, NULL, &found);) {
        const BnEvent *event = found;
        BnVersion *is = &bn_past_get(past, event->path)->then.is;

        if (event->until)
            continue;
        if (bn_state_same_content(&is->state, &event->after))
            is->state.mode = event->after.mode;
        else if (event->after.links <= 1 || !bn_state_same_file(&is->state, &event->after))
            *is = (BnVersion){.state = event->after};
    }
}

static bool is_concealed(BnGate *gate, const char *path, mode_t mode)
{
    BnTarget target = {.paths = (char *[]){(char *)path, NULL},
                       .stat.st = {.st_mode = mode, .st_nlink = 1}};

    return bn_gate_judge(gate, &(BnOp){BN_OP_SEE, path, .make.mode = mode}, NULL) < 0 ||
           bn_gate_judge(gate, &(BnOp){BN_OP_READ, .target = &target}, NULL) < 0;
}

static void compare(BnSpan *span, BnGate *gate, const char *path, GPtrArray *changes)
{
    const BnVersion *old = &bn_past_get(span->pasts[0], path)->then.is;
    const BnVersion *new =
        bn_contents_locate(span->pasts[1]->contents, &bn_past_get(span->pasts[1], path)->then.is);
    BnChange change = {0};

    bn_store_probe(span->sides.before, path, &change.old);
    bn_store_probe(span->sides.after, path, &change.new);
    mode_t mode = change.new.st.st_mode;
    if ((change.old.st.st_mode == mode && bn_contents_equal(span->pasts[0]->contents, old, new)) ||
        is_concealed(gate, path, mode ? mode : change.old.st.st_mode))
        return;

    BnItem *item = bn_plan_add(span->sides.plan, &span->layer, path);
    change.path = g_strdup(path);
    item->old = change.old;
    item->new_mode = mode;
    item->change = g_memdup2(&change, sizeof change);
    g_ptr_array_add(changes, (void *)item->change);
}

BnSpan *bn_span_new(const BnReviewSetup *setup, const BnTimeline *timeline, BnStore *present,
                    uint64_t from, uint64_t to, GError **error)
{
    g_autoptr(BnSpan) span = g_new0(BnSpan, 1);
    bool from_baseline = timeline->of_draft && from == 0;

    if (!(span->pasts[0] = bn_past_new(timeline, present, from, false, error)) ||
        !(span->pasts[1] = bn_past_new(timeline, present, to, false, error)))
        return NULL;
    if (!timeline->of_draft)
        show_results(span->pasts[1], from, to);
    span->layer = (BnLayer){"", setup->workspace->root, .store = present};
    span->sides = (BnReviewSides){bn_past_store_new(span->pasts[0]),
                                  bn_past_store_new(span->pasts[1]), bn_plan_new_empty()};

    g_autoptr(BnGate) gate = bn_workspace_gate(
        setup->workspace, (BnGateSetup){.store = present, .settings = setup->settings});
    GPtrArray *changes = g_ptr_array_new_with_free_func(bn_change_free);
    g_ptr_array_add(span->sides.plan->changes, changes);
    for (GTreeNode *at = g_tree_node_first(span->pasts[1]->paths); from_baseline && at;
         at = g_tree_node_next(at))
        bn_past_get(span->pasts[0], g_tree_node_key(at));
    for (GTreeNode *at = g_tree_node_first(span->pasts[0]->paths); at; at = g_tree_node_next(at)) {
        const BnPastPath *entry = g_tree_node_value(at);

        if (*entry->path && (from_baseline || (entry->set && entry->set <= to)))
            compare(span, gate, entry->path, changes);
    }
    return g_steal_pointer(&span);
}

void bn_span_free(BnSpan *span)
{
    g_clear_pointer(&span->sides.plan, bn_plan_free);
    bn_store_free(span->sides.before);
    bn_store_free(span->sides.after);
    g_clear_pointer(&span->pasts[0], bn_past_free);
    g_clear_pointer(&span->pasts[1], bn_past_free);
    g_free(span);
}
