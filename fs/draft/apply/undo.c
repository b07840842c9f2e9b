#include <string.h>

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/draft/apply/apply.h"
#include "fs/draft/apply/others.h"
#include "fs/draft/apply/repos.h"
#include "fs/draft/apply/settle.h"
#include "fs/draft/apply/turn.h"
#include "fs/draft/checkout-update.h"
#include "fs/draft/note.h"
#include "fs/draft/pinning.h"
#include "fs/draft/renames.h"
#include "fs/repo/refs.h"
#include "fs/root/copy.h"

typedef struct {
    BnReceipt *receipt;
    GPtrArray *steps;    /* BnStep, one a path: its first old side and its last new one */
    GHashTable *by_path; /* the same, by bn_layer_key() */
    BnOthers *others;
    BnPlan *plan; /* an item for each step, in the same order */
} Undo;

static const BnStep *step_at(const Undo *undo, const BnLayer *layer, const char *path)
{
    g_autofree char *key = bn_layer_key(layer, path);

    return g_hash_table_lookup(undo->by_path, key);
}

static int compare_steps(const void *a, const void *b)
{
    const BnStep *one = *(BnStep *const *)a;
    const BnStep *other = *(BnStep *const *)b;
    int order = strcmp(one->layer->name, other->layer->name);

    return order ? order : strcmp(one->path, other->path);
}

/* An apply that took several runs may have changed a path twice. The notes stay the receipt's. */
static void fold_steps(Undo *undo)
{
    for (guint i = 0; i < undo->receipt->steps->len; i++) {
        const BnStep *step = undo->receipt->steps->pdata[i];
        BnStep *folded = (BnStep *)step_at(undo, step->layer, step->path);
        if (!folded) {
            folded = g_memdup2(step, sizeof *step);
            g_ptr_array_add(undo->steps, folded);
            g_hash_table_insert(undo->by_path, bn_layer_key(step->layer, step->path), folded);
        }
        folded->new_mode = step->new_mode;
        folded->new_note = step->new_note;
    }
    g_ptr_array_sort(undo->steps, compare_steps);
}

typedef struct {
    const Undo *undo;
    const BnStep *object;
} Survey;

static int find_use(const char *path, const BnEntry *entry, void *data)
{
    const Survey *survey = data;
    const BnLayer *layer = survey->object->layer;
    const char *name = bn_path_below(survey->object->git_dir, path);
    BnStat stat;

    if (S_ISDIR(entry->type))
        return g_str_equal(name, "objects") || g_str_equal(name, "lfs") ? BN_WALK_SKIP : 0;
    if (step_at(survey->undo, layer, path) || bn_root_stat(layer->host, path, &stat) < 0)
        return 0;
    return bn_time_at_latest(stat.st.st_ctim) >= survey->undo->receipt->begun ? -EBUSY : 0;
}

/* Whether the host may have come to need an object that the apply brought. */
static bool repositories_were_used(const Undo *undo)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < undo->steps->len; i++) {
        const BnStep *step = undo->steps->pdata[i];
        if (step->role != BN_GIT_OBJECT ||
            !g_hash_table_add(seen, bn_layer_key(step->layer, step->git_dir)))
            continue;
        g_autoptr(BnStore) host = bn_direct_store_new(step->layer->host);
        if (bn_store_walk(host, step->git_dir, find_use, &(Survey){undo, step}) < 0)
            return true;
    }
    return false;
}

static void refuse(BnItem *item, const char *reason, char *detail)
{
    bn_item_set_fate(item, BN_FATE_CONFLICT, reason, detail);
}

/* A directory goes only if all in it does, and something comes back only into a directory. */
static int check_surroundings(const Undo *undo, const BnStep *step, BnItem *item)
{
    g_autofree char *parent = bn_path_parent(step->path);
    g_autoptr(GPtrArray) entries = NULL;
    BnStat stat;

    const char *renamer = item->new_mode ? NULL : bn_others_renamer(undo->others, item);
    if (renamer)
        refuse(item, "needed",
               g_strdup_printf("the draft %s shows it under another name", renamer));
    if (item->new_mode && !step_at(undo, step->layer, parent) &&
        (bn_root_stat(step->layer->host, parent, &stat) < 0 || !S_ISDIR(stat.st.st_mode)))
        refuse(item, "blocked", g_strdup_printf("the host has removed the directory %s", parent));
    if (!S_ISDIR(item->old.st.st_mode) || S_ISDIR(item->new_mode) ||
        (step->git_dir && !item->new_mode))
        return 0;

    int result = bn_root_list(step->layer->host, step->path, &entries);
    for (guint i = 0; result == 0 && i < entries->len; i++) {
        g_autofree char *path = bn_path_join(step->path, ((BnEntry *)entries->pdata[i])->name);
        if (!step_at(undo, step->layer, path))
            refuse(item, "created", g_strdup_printf("the host has created %s", path));
    }
    return result;
}

/* A ref that was packed or missing gets no file, unless packed-refs no longer says the same. */
static int plan_ref(const BnStep *step, const BnSighting *now, BnItem *item)
{
    g_autoptr(BnStore) host = bn_direct_store_new(step->layer->host);
    const char *value = bn_note_ref_value(step->old_note);
    g_autofree char *packed = NULL;

    item->host_ref = g_strdup(bn_note_ref_value(now->note));
    item->new_ref = g_strdup(value);
    if (S_ISREG(step->old_mode) || !value || !*value)
        return 0;
    int result = bn_note_take(host, host, step->path, NULL, &packed);
    if (result == 0 && !bn_notes_equal(packed, step->old_note)) {
        char *line = g_strconcat(value, "\n", NULL);
        item->content = g_bytes_new_take(line, strlen(line));
        item->new_mode = S_IFREG | 0644;
    }
    return result;
}

static int plan_step(const Undo *undo, const BnStep *step, bool keep_objects)
{
    BnItem *item = bn_plan_add(undo->plan, step->layer, step->path);
    g_auto(BnSighting) now = {0};
    int result = bn_step_sight(step, &now);

    item->old = now.stat;
    item->new_mode = step->old_mode;
    item->role = step->role;
    item->git_dir = g_strdup(step->git_dir);
    if (result < 0)
        return result;

    /* Any jj command rewrites its tree state; a true change shows in the file beside it. */
    bool is_new = now.is_new || (step->role == BN_JJ_TREE_STATE && !now.is_old);
    bool expected = is_new || (now.between && undo->receipt->undoing);
    /* What the host has of the apply goes back into the draft, be it removed or not. */
    item->stays = is_new && !step->detached;
    /* git repacks its objects, and goes on with its logs. */
    bool optional =
        step->role == BN_GIT_OBJECT || step->role == BN_GIT_SCRATCH || step->role == BN_GIT_REFLOG;
    if (expected && !(step->role == BN_GIT_OBJECT && keep_objects))
        result = step->role == BN_GIT_REF ? plan_ref(step, &now, item) : 0;
    else if (now.is_old || optional)
        item->fate = BN_FATE_NEEDLESS;
    else if (step->role == BN_GIT_REF)
        refuse(item, "ref", g_strdup("the host has moved this ref since"));
    else if (!now.stat.st.st_mode)
        refuse(item, "deleted", g_strdup("the host has deleted it since"));
    else
        refuse(item, step->new_mode ? "changed" : "created",
               g_strdup_printf("the host has %s it since", step->new_mode ? "changed" : "created"));
    return result == 0 && item->fate == BN_FATE_APPLY ? check_surroundings(undo, step, item)
                                                      : result;
}

static void add_move(BnTransfer *transfer, const BnStep *step, const BnItem *item, BnStore *backups)
{
    BnMove *move = bn_transfer_add(transfer, item->layer, item->path);
    const char *value = bn_note_ref_value(step->old_note);

    move->role = item->role;
    move->git_dir = item->git_dir;
    move->old = item->old;
    move->old_ref = g_strdup(item->host_ref);
    move->new_mode = item->new_mode;
    move->content = item->content ? g_bytes_ref(item->content) : NULL;
    move->unpack = item->role == BN_GIT_REF && value && !*value;
    if (step->backup) {
        move->source = backups;
        move->from = g_strdup_printf("%" G_GUINT64_FORMAT, step->backup);
        move->share = true;
    }
}

static int return_step(const BnStep *step, const BnItem *item)
{
    BnStore *draft = step->layer->store;
    g_autofree char *note = bn_overlay_note(draft, step->path);
    int result = 0;

    /* The host has packed the ref since, so there is no file to copy. */
    if (!note && !item->old.st.st_mode && item->host_ref && *item->host_ref) {
        g_autofree char *line = g_strconcat(item->host_ref, "\n", NULL);
        result = bn_git_write(draft, step->path, line);
    }
    if (result < 0)
        return result;
    return bn_overlay_pin(draft, step->path,
                          step->role == BN_GIT_REF ? step->old_note : step->base);
}

/* The draft may have gone on from the apply, so it is first cut loose from the host. */
static bool return_to_draft(const Undo *undo, const BnApplySetup *setup, GError **error)
{
    if (!undo->receipt->undoing) {
        g_autoptr(BnPlan) own =
            bn_plan_new(setup->workspace, setup->settings, setup->draft, NULL, error);
        if (!own || !bn_draft_settle(setup->draft, own, false, NULL, error))
            return false;
    }
    for (guint i = 0; i < undo->steps->len; i++) {
        const BnStep *step = undo->steps->pdata[i];
        const BnItem *item = undo->plan->items->pdata[i];
        int result = item->stays ? return_step(step, item) : 0;
        if (result < 0)
            return bn_layer_fail(error, result, "copy into the draft", step->layer, step->path);
        bn_progress_report(setup->progress, "Reading", i + 1, undo->steps->len);
    }
    int result = bn_root_sync_filesystem(undo->receipt->parent);
    return result == 0 ||
           bn_fail_errno(error, result, "cannot write to %s", bn_root_path(undo->receipt->parent));
}

static bool carry_out(const Undo *undo, const BnApplySetup *setup, GError **error)
{
    BnReceipt *receipt = undo->receipt;
    g_autoptr(BnStore) backups = bn_direct_store_new(receipt->dir);
    g_autoptr(BnTransfer) transfer = bn_transfer_new(receipt, setup->progress);

    if (!bn_draft_unpin(setup->draft, error) || !return_to_draft(undo, setup, error))
        return false;
    for (guint i = 0; i < undo->steps->len; i++) {
        const BnItem *item = undo->plan->items->pdata[i];
        if (item->fate == BN_FATE_APPLY)
            add_move(transfer, undo->steps->pdata[i], item, backups);
    }
    receipt->undoing = true;
    if (!bn_transfer_stage(transfer, error) || !bn_transfer_commit(transfer, error) ||
        !bn_transfer_run(transfer, error)) {
        bn_receipt_recover(receipt, NULL);
        bn_add_advice(error, "Nothing is lost; see to that and run undo again.");
        return false;
    }
    for (guint i = 0; i < bn_draft_layers(setup->draft)->len; i++)
        bn_checkouts_update(((BnLayer *)bn_draft_layers(setup->draft)->pdata[i])->store);
    int result = bn_receipt_remove(receipt);
    if (result < 0)
        return bn_fail_errno(error, result, "cannot remove %s", bn_root_path(receipt->dir));
    if (bn_draft_pin(setup->draft, setup->workspace, setup->settings, error))
        return true;
    bn_add_advice(error, "The apply is undone; run sync to pin the draft again.");
    return false;
}

static bool open_last_receipt(const BnDraft *draft, BnReceipt **receipt, GError **error)
{
    if (!bn_draft_recover(draft, error) || !bn_receipt_open_last(draft, receipt, error))
        return false;
    return *receipt ||
           bn_fail(error,
                   "there is nothing to undo: the draft %s has not been applied, or all its "
                   "applies have been undone.",
                   bn_draft_name(draft));
}

BnPlan *bn_draft_undo(const BnApplySetup *setup, GError **error)
{
    g_autoptr(BnReceipt) receipt = NULL;
    g_auto(BnHandle) turn = BN_NO_HANDLE;

    bn_draft_stand_on_host(setup->draft, true);
    if (!bn_turn_take(setup->draft, &turn, error) ||
        !open_last_receipt(setup->draft, &receipt, error) ||
        !(bn_draft_has_snapshot(setup->draft) || bn_draft_check_renames(setup->draft, error)))
        return NULL;

    g_autoptr(BnOthers) others = bn_others_find(setup->draft, error);
    if (!others)
        return NULL;

    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(BnPlan) plan = bn_plan_new_empty();
    Undo undo = {
        .receipt = receipt, .steps = steps, .by_path = by_path, .others = others, .plan = plan};
    fold_steps(&undo);

    bool keep_objects =
        bn_others_were_used(others, receipt->begun) || repositories_were_used(&undo);
    for (guint i = 0; i < steps->len; i++) {
        const BnStep *step = steps->pdata[i];
        int result = plan_step(&undo, step, keep_objects);
        if (result < 0) {
            bn_layer_fail(error, result, "look at", step->layer, step->path);
            return NULL;
        }
    }
    bn_plan_check_repositories(plan, false);
    if (setup->dry_run || bn_plan_count(plan, BN_FATE_CONFLICT) > 0 ||
        carry_out(&undo, setup, error))
        return g_steal_pointer(&plan);
    return NULL;
}
