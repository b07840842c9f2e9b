#include "fs/draft/apply/receipt.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/draft/apply/receipt-text.h"

#define STEPS "steps"

static void step_free(void *data)
{
    BnStep *step = data;

    g_free(step->path);
    g_free(step->git_dir);
    g_free(step->old_note);
    g_free(step->new_note);
    g_free(step->base);
    g_free(step);
}

static void temporary_free(void *data)
{
    BnTemporary *temporary = data;

    g_free(temporary->path);
    g_free(temporary->lock);
    g_free(temporary);
}

BnReceipt *bn_receipt_new(void)
{
    BnReceipt *receipt = g_new0(BnReceipt, 1);

    receipt->steps = g_ptr_array_new_with_free_func(step_free);
    receipt->temporaries = g_ptr_array_new_with_free_func(temporary_free);
    return receipt;
}

void bn_receipt_free(BnReceipt *receipt)
{
    if (!receipt)
        return;
    g_ptr_array_unref(receipt->steps);
    g_ptr_array_unref(receipt->temporaries);
    g_clear_pointer(&receipt->dir, bn_root_unref);
    g_free(receipt);
}

BnStep *bn_receipt_add_step(BnReceipt *receipt, const BnLayer *layer, const char *path)
{
    BnStep *step = g_new0(BnStep, 1);

    step->layer = layer;
    step->path = g_strdup(path);
    g_ptr_array_add(receipt->steps, step);
    return step;
}

BnTemporary *bn_receipt_add_temporary(BnReceipt *receipt, const BnLayer *layer, const char *path)
{
    BnTemporary *temporary = g_new0(BnTemporary, 1);

    temporary->layer = layer;
    temporary->path = g_strdup(path);
    g_ptr_array_add(receipt->temporaries, temporary);
    return temporary;
}

static bool load(BnReceipt *receipt, const BnDraft *draft, GBytes *bytes, GError **error)
{
    const char *dir = bn_root_path(receipt->dir);
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    int result = bn_receipt_parse(receipt, bn_draft_layers(draft), text, size);

    if (result == -EPROTONOSUPPORT)
        return bn_fail(error,
                       "%s is in a format that this beneath does not know. Use the beneath that "
                       "made it.",
                       dir);
    if (result < 0)
        return bn_fail(error,
                       "%s/" STEPS " is damaged, so that apply cannot be undone. The files that it "
                       "replaced are in %s; move that directory away to go on.",
                       dir, dir);
    return true;
}

bool bn_receipt_open(const BnDraft *draft, const char *name, bool create, BnReceipt **out,
                     GError **error)
{
    g_autoptr(BnReceipt) receipt = bn_receipt_new();
    g_autoptr(GBytes) bytes = NULL;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    receipt->parent = bn_draft_dir(draft);
    receipt->name = name;
    receipt->begun = bn_time_to_ns(now);

    *out = NULL;
    int result = create ? bn_root_make_dirs(receipt->parent, name, S_IRWXU) : 0;
    if (result == 0)
        result = bn_root_new_beneath(receipt->parent, name, &receipt->dir);
    if (result == 0)
        result = bn_root_read(receipt->dir, STEPS, G_MAXSSIZE, &bytes);
    if (result == -ENOENT && !create)
        return true;
    if (result < 0 && (result != -ENOENT || !receipt->dir))
        return bn_fail_errno(error, result, "cannot open %s/%s", bn_root_path(receipt->parent),
                             name);
    if (bytes && !load(receipt, draft, bytes, error))
        return false;
    *out = g_steal_pointer(&receipt);
    return true;
}

int bn_receipt_save(const BnReceipt *receipt)
{
    g_autoptr(GString) text = bn_receipt_format(receipt);

    return bn_root_replace(receipt->dir, STEPS, text->str, text->len, S_IRUSR | S_IWUSR, true);
}

/* The steps go first: without them the rest is no receipt. */
static int remove_named(BnRoot *parent, const char *name)
{
    g_autofree char *steps = bn_path_join(name, STEPS);
    int result = bn_root_remove_tree(parent, steps);

    return result < 0 ? result : bn_root_remove_tree(parent, name);
}

int bn_receipt_remove(const BnReceipt *receipt)
{
    return remove_named(receipt->parent, receipt->name);
}

int bn_receipt_prune(const BnReceipt *receipt)
{
    g_autoptr(GHashTable) named = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) entries = NULL;
    int result = bn_root_list(receipt->dir, "", &entries);

    for (guint i = 0; i < receipt->steps->len; i++) {
        BnStep *step = receipt->steps->pdata[i];
        if (step->backup)
            g_hash_table_add(named, &step->backup);
    }
    for (guint i = 0; result == 0 && i < entries->len; i++) {
        const char *name = ((BnEntry *)entries->pdata[i])->name;
        uint64_t number = g_ascii_strtoull(name, NULL, 10);
        if (!g_str_equal(name, STEPS) && !g_hash_table_contains(named, &number))
            result = bn_root_remove_tree(receipt->dir, name);
    }
    return result;
}

int bn_receipt_close(const BnReceipt *receipt)
{
    int result = remove_named(receipt->parent, BN_RECEIPT_DONE);

    if (result == 0)
        result =
            bn_root_rename(receipt->parent, receipt->name, receipt->parent, BN_RECEIPT_DONE, 0);
    return result < 0 ? result : bn_root_sync(receipt->parent, "");
}
