#include "fs/draft/apply/apply.h"

#include "fs/base/error.h"
#include "fs/draft/apply/catch-up.h"
#include "fs/draft/apply/settle.h"
#include "fs/draft/note.h"
#include "fs/root/copy.h"

static void add_move(BnTransfer *transfer, BnItem *item)
{
    BnMove *move = bn_transfer_add(transfer, item->layer, item->path);

    move->data = item;
    move->role = item->role;
    move->git_dir = item->git_dir;
    move->old = item->old;
    move->old_ref = g_strdup(item->host_ref);
    move->new_mode = item->new_mode;
    move->content = item->content ? g_bytes_ref(item->content) : NULL;
    move->link_to = item->twin ? g_strdup(item->twin->path) : NULL;
    move->unpack = item->role == BN_GIT_REF && !S_ISREG(item->new_mode);
    /* With the draft's older time, make would take what was built since for up to date. */
    move->fresh = S_ISREG(item->old.st.st_mode);
    if (item->change && item->change->new.st.st_mode) {
        move->source = item->layer->store;
        move->from = g_strdup(item->path);
    }
}

typedef struct {
    BnReceipt *receipt;
    uint64_t last;
    GHashTable *linked; /* from the inode of a file with several names to its first BnStep */
} Backups;

/*
 * The file itself is kept, by a hard link, so that undo gives back the very inode. One that has
 * other names is copied: through those it could still change.
 */
static int back_up(Backups *backups, const BnMove *move, BnStep *step)
{
    const struct stat *old = &move->old.st;
    BnRoot *host = move->layer->host;
    g_auto(BnHandle) file = BN_NO_HANDLE;
    BnStat now;
    int result = bn_root_open(host, move->path, BN_OPEN_PATH, &file, &now);

    if (result < 0 || !bn_id_equal(&now.id, &move->old.id))
        return result < 0 && result != -ENOENT ? result : -ESTALE;
    if (!S_ISDIR(old->st_mode) && old->st_nlink > 1) {
        char *key = g_strdup_printf("%ju/%ju", (uintmax_t)now.id.dev, (uintmax_t)now.id.ino);
        const BnStep *first = g_hash_table_lookup(backups->linked, key);
        g_hash_table_insert(backups->linked, key, (void *)(first ? first : step));
        step->backup = first ? first->backup : 0;
        if (first)
            return 0;
    }
    step->backup = ++backups->last;
    g_autofree char *name = g_strdup_printf("%" G_GUINT64_FORMAT, step->backup);
    if (!S_ISDIR(old->st_mode) && now.st.st_nlink == 1 &&
        bn_root_link(host, move->path, backups->receipt->dir, name) == 0)
        return 0;
    return bn_root_copy(file, old, true, backups->receipt->dir, name, NULL);
}

static int note_of(BnStore *host, const char *path, BnGitRole role, char **note)
{
    BnStat stat;
    int result = host->ops->stat(host, path, &stat);

    if (result < 0 || S_ISDIR(stat.st.st_mode))
        return result;
    return bn_note_in_role(host, path, &stat, role, note);
}

static int add_step(Backups *backups, const BnMove *move)
{
    const BnItem *item = move->data;
    g_autoptr(BnStore) host = bn_direct_store_new(move->layer->host);
    BnStep *step = bn_receipt_add_step(backups->receipt, move->layer, move->path);

    step->role = move->role;
    step->git_dir = g_strdup(move->git_dir);
    step->old_mode = move->old.st.st_mode;
    step->new_mode = move->new_mode;
    step->base = g_strdup(item->base);
    step->pending = true;
    step->detached = item->stays;

    int result = step->old_mode ? back_up(backups, move, step) : 0;
    if (move->old_ref)
        step->old_note = bn_note_of_ref(move->old_ref);
    else if (result == 0 && step->old_mode)
        result = note_of(host, move->path, move->role, &step->old_note);
    if (result == 0 && move->new_mode && move->staged)
        result = note_of(host, move->staged, move->role, &step->new_note);
    /* What undo gives the draft is then the merged log, which holds the host's. */
    if (move->role == BN_GIT_REFLOG) {
        g_free(step->base);
        step->base = g_strdup(step->old_note);
    }
    return result;
}

static bool record(BnTransfer *transfer, GError **error)
{
    g_autoptr(GHashTable) linked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Backups backups = {.receipt = transfer->receipt, .linked = linked};
    const GPtrArray *steps = transfer->receipt->steps;

    for (guint i = 0; i < steps->len; i++)
        backups.last = MAX(backups.last, ((const BnStep *)steps->pdata[i])->backup);
    for (guint i = 0; i < transfer->moves->len; i++) {
        const BnMove *move = transfer->moves->pdata[i];
        /* The rewriting of packed-refs has no item: undo goes by the value of each ref. */
        int result = move->data ? add_step(&backups, move) : 0;
        if (result < 0)
            return bn_layer_fail(error, result, "keep a copy of", move->layer, move->path);
        bn_progress_report(transfer->progress, "Keeping what is replaced", i + 1,
                           transfer->moves->len);
    }
    return true;
}

static bool change_host(const BnApplySetup *setup, const BnPlan *plan, BnReceipt *receipt,
                        GError **error)
{
    g_autoptr(BnTransfer) transfer = bn_transfer_new(receipt, setup->progress);
    int earlier = (int)receipt->steps->len;

    for (guint i = 0; i < plan->items->len; i++) {
        BnItem *item = plan->items->pdata[i];
        if (item->fate == BN_FATE_APPLY)
            add_move(transfer, item);
    }
    if (!bn_transfer_stage(transfer, error) || !record(transfer, error) ||
        !bn_transfer_commit(transfer, error)) {
        g_ptr_array_set_size(receipt->steps, earlier);
        bn_receipt_recover(receipt, NULL);
        bn_add_advice(error,
                      "Nothing was applied, and the draft is kept; see to that and run apply "
                      "again.");
        return false;
    }
    if (!bn_transfer_run(transfer, error)) {
        bn_receipt_recover(receipt, NULL);
        bn_add_advice(error, "The draft is kept, and may be applied in part; run apply again to "
                             "finish, or undo to go back.");
        return false;
    }
    for (guint i = 0; i < receipt->steps->len; i++)
        ((BnStep *)receipt->steps->pdata[i])->pending = false;
    return true;
}

/* The draft lets go of a change only once the host has it for good. */
static bool finish(const BnApplySetup *setup, const BnPlan *plan, const BnReceipt *receipt,
                   GError **error)
{
    int result = receipt ? bn_receipt_save(receipt) : 0;

    if (result == 0 && !bn_draft_settle(setup->draft, plan, true, NULL, error))
        return false;
    if (result == 0 && receipt)
        result = bn_receipt_close(receipt);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(receipt->dir));
}

static bool carry_out(const BnApplySetup *setup, const BnPlan *plan, GError **error)
{
    bool has_work = bn_plan_count(plan, BN_FATE_APPLY) > 0;
    g_autoptr(BnReceipt) receipt = NULL;

    if (!bn_draft_settle(setup->draft, plan, false, setup->progress, error) ||
        (has_work && !bn_draft_abandon_undo(setup->draft, error)) ||
        !bn_receipt_open(setup->draft, BN_RECEIPT_OPEN, has_work, &receipt, error)) {
        bn_add_advice(error, "Nothing was applied, and the draft is kept.");
        return false;
    }
    /* A crash may have left backups with no steps. */
    int result = receipt ? bn_receipt_prune(receipt) : 0;
    if (result < 0)
        return bn_fail_errno(error, result, "cannot write to %s", bn_root_path(receipt->dir));
    if (has_work && !change_host(setup, plan, receipt, error))
        return false;
    if (finish(setup, plan, receipt, error))
        return true;
    bn_add_advice(error, "The changes are applied; run apply again to finish.");
    return false;
}

BnPlan *bn_draft_apply(const BnApplySetup *setup, GError **error)
{
    g_auto(BnHandle) turn = BN_NO_HANDLE;
    g_autoptr(BnPlan) plan = bn_plan_in_turn(setup, &turn, error);

    if (!plan || setup->dry_run || bn_plan_count(plan, BN_FATE_CONFLICT) > 0 ||
        (bn_draft_has_snapshot(setup->draft) && bn_plan_count(plan, BN_FATE_APPLY) == 0 &&
         !bn_draft_is_being_applied(setup->draft)))
        return g_steal_pointer(&plan);

    /* Again, if the host changes a merged file meanwhile. */
    while (plan->merges->len > 0 || bn_draft_has_snapshot(setup->draft)) {
        g_autoptr(BnPlan) earlier = g_steal_pointer(&plan);

        plan = bn_draft_catch_up(setup, earlier, error);
        if (!plan) {
            bn_add_advice(error, "Nothing was applied, and the draft is kept.");
            return NULL;
        }
        if (bn_plan_count(plan, BN_FATE_CONFLICT) > 0)
            return bn_draft_pin_again(setup, "Nothing was applied.", error) ? g_steal_pointer(&plan)
                                                                            : NULL;
    }
    return carry_out(setup, plan, error) &&
                   bn_draft_pin_again(setup, "The changes are applied; run apply again to finish.",
                                      error)
               ? g_steal_pointer(&plan)
               : NULL;
}
