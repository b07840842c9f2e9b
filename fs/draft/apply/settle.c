#include "fs/draft/apply/settle.h"

#include "fs/base/error.h"
#include "fs/draft/note.h"
#include "fs/draft/recording.h"

static bool stays(const BnItem *item)
{
    return item->stays || item->fate == BN_FATE_HELD || item->fate == BN_FATE_LEFT;
}

/* An item with no change has at most a note to keep: a copy of the host's file would be wrong. */
static bool has_own_state(const BnItem *item)
{
    g_auto(BnOrigin) origin = {0};

    return item->change ||
           (item->role == BN_GIT_REF &&
            (bn_overlay_origin(item->layer->store, item->path, &origin) < 0 || origin.own));
}

static bool settle_layer(const BnLayer *layer, const BnPlan *plan, bool applied,
                         const BnProgress *progress, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GPtrArray) twins = g_ptr_array_new();

    for (guint i = 0; i < plan->items->len; i++) {
        BnItem *item = plan->items->pdata[i];
        if (item->layer != layer || (applied && !stays(item)) || !has_own_state(item))
            continue;
        int result = applied ? 0 : bn_overlay_pin(layer->store, item->path, item->base);
        if (result == 0 && item->twin) {
            result = bn_overlay_pin(layer->store, item->twin->path, item->twin->base);
            g_ptr_array_add(twins, item->twin->path);
        }
        if (result < 0)
            return bn_layer_fail(error, result, "copy into the draft", layer, item->path);
        g_ptr_array_add(paths, item->path);
        bn_progress_report(applied ? NULL : progress, "Reading", i + 1, plan->items->len);
    }
    g_ptr_array_extend(paths, twins, NULL, NULL);
    int result = bn_overlay_retain(layer->store, paths);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(layer->store->written));
}

bool bn_draft_settle(const BnDraft *draft, const BnPlan *plan, bool applied,
                     const BnProgress *progress, GError **error)
{
    const GPtrArray *layers = bn_draft_layers(draft);

    if (!applied && plan->items->len > 0 && !bn_history_break(bn_draft_dir(draft), "apply", error))
        return false;
    for (guint i = 0; i < layers->len; i++) {
        if (!settle_layer(layers->pdata[i], plan, applied, progress, error))
            return false;
    }
    return true;
}

void bn_sighting_clear(BnSighting *sighting)
{
    g_clear_pointer(&sighting->note, g_free);
}

static bool is_side(const BnStep *step, const BnSighting *now, mode_t mode, const char *note)
{
    if (step->role != BN_GIT_REF && ((now->stat.st.st_mode ^ mode) & S_IFMT))
        return false;
    return bn_notes_equal(now->note, note);
}

int bn_step_sight(const BnStep *step, BnSighting *out)
{
    g_autoptr(BnStore) host = bn_direct_store_new(step->layer->host);
    int result = bn_store_probe(host, step->path, &out->stat);
    mode_t mode = out->stat.st.st_mode;

    if (result == 0 && mode && !S_ISDIR(mode))
        result = bn_note_in_role(host, step->path, &out->stat, step->role, &out->note);
    else if (result == 0 && step->role == BN_GIT_REF)
        result = bn_note_take(host, host, step->path, NULL, &out->note);
    out->is_old = is_side(step, out, step->old_mode, step->old_note);
    out->is_new = is_side(step, out, step->new_mode, step->new_note);
    out->between = !mode && step->old_mode && step->new_mode && step->role != BN_GIT_REF &&
                   S_ISDIR(step->old_mode) != S_ISDIR(step->new_mode);
    return result;
}

/* What the run itself has done is no change of the host's, for the run that goes on from there. */
static int rebase(const BnStep *step)
{
    g_autoptr(BnStore) host = bn_direct_store_new(step->layer->host);
    g_autofree char *note = NULL;
    BnStat stat;

    if (step->detached || step->role == BN_GIT_REF || step->role == BN_GIT_REFLOG)
        return 0;
    int result = bn_note_now(host, step->path, &stat, &note);
    return result < 0 ? result : bn_overlay_pin(step->layer->store, step->path, note);
}

/* Returns 1 if the step was taken, at least by half. */
static int resolve(BnStep *step)
{
    g_auto(BnSighting) now = {0};
    int result = bn_step_sight(step, &now);

    if (result == 0 && (now.is_new || now.between || (now.is_old && step->git_dir)))
        result = rebase(step);
    if (now.between) {
        step->new_mode = 0;
        g_clear_pointer(&step->new_note, g_free);
    }
    step->pending = false;
    return result < 0 ? result : now.is_new || now.between;
}

bool bn_receipt_recover(BnReceipt *receipt, GError **error)
{
    GPtrArray *steps = receipt->steps;
    bool dirty = receipt->temporaries->len > 0;
    guint kept = 0;

    if (!bn_transfer_tidy(receipt, error))
        return false;
    for (guint i = 0; i < steps->len; i++) {
        BnStep *step = steps->pdata[i];
        dirty |= step->pending;
        int result = step->pending ? resolve(step) : 1;
        if (result < 0)
            return bn_layer_fail(error, result, "look at", step->layer, step->path);
        if (result > 0) {
            steps->pdata[i] = steps->pdata[kept];
            steps->pdata[kept++] = step;
        }
    }
    g_ptr_array_set_size(steps, (int)kept);

    int result = kept == 0 ? bn_receipt_remove(receipt) : dirty ? bn_receipt_save(receipt) : 0;
    if (result == 0 && kept > 0)
        result = bn_receipt_prune(receipt);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(receipt->dir));
}

bool bn_draft_abandon_undo(const BnDraft *draft, GError **error)
{
    g_autoptr(BnReceipt) receipt = NULL;

    if (!bn_receipt_open(draft, BN_RECEIPT_DONE, false, &receipt, error))
        return false;
    if (!receipt || !receipt->undoing)
        return true;
    receipt->undoing = false;
    for (guint i = 0; i < receipt->steps->len; i++)
        ((BnStep *)receipt->steps->pdata[i])->pending = true;
    return bn_receipt_recover(receipt, error);
}

bool bn_draft_recover(const BnDraft *draft, GError **error)
{
    const char *const names[] = {BN_RECEIPT_OPEN, BN_RECEIPT_DONE};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(BnReceipt) receipt = NULL;
        if (!bn_receipt_open(draft, names[i], false, &receipt, error) ||
            (receipt && !bn_receipt_recover(receipt, error)))
            return false;
    }
    return true;
}
