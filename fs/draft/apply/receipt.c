#include "fs/draft/apply/receipt.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/base/times.h"
#include "fs/draft/apply/receipt-text.h"

#define STEPS "steps"
/* Holds the receipts beneath the done one, numbered from the oldest. */
#define EARLIER "earlier"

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

/* The number of the latest receipt in EARLIER, or 0. */
static int count_earlier(BnRoot *parent, uint64_t *last)
{
    g_autoptr(GPtrArray) entries = NULL;
    int result = bn_root_list(parent, EARLIER, &entries);

    *last = 0;
    for (guint i = 0; result == 0 && i < entries->len; i++)
        *last = MAX(*last, g_ascii_strtoull(((BnEntry *)entries->pdata[i])->name, NULL, 10));
    return result == -ENOENT ? 0 : result;
}

/* Returns 1 if there is a done receipt. What a crash has left of one is removed. */
static int has_done(BnRoot *parent)
{
    BnStat stat;
    int result = bn_root_stat(parent, BN_RECEIPT_DONE "/" STEPS, &stat);

    if (result == -ENOENT)
        return bn_root_remove_tree(parent, BN_RECEIPT_DONE);
    return result < 0 ? result : 1;
}

static int push_done(BnRoot *parent)
{
    uint64_t last;
    int result = has_done(parent);

    if (result <= 0)
        return result;
    result = count_earlier(parent, &last);
    if (result == 0)
        result = bn_root_make_dirs(parent, EARLIER, S_IRWXU);
    g_autofree char *name = g_strdup_printf(EARLIER "/%" G_GUINT64_FORMAT, last + 1);
    if (result == 0)
        result = bn_root_rename(parent, BN_RECEIPT_DONE, parent, name, 0);
    return result < 0 ? result : bn_root_sync(parent, EARLIER);
}

int bn_receipt_close(const BnReceipt *receipt)
{
    int result = push_done(receipt->parent);

    if (result == 0)
        result =
            bn_root_rename(receipt->parent, receipt->name, receipt->parent, BN_RECEIPT_DONE, 0);
    return result < 0 ? result : bn_root_sync(receipt->parent, "");
}

static int pop_done(BnRoot *parent)
{
    uint64_t last;
    int result = has_done(parent);

    if (result != 0)
        return MIN(result, 0);
    result = count_earlier(parent, &last);
    g_autofree char *name = g_strdup_printf(EARLIER "/%" G_GUINT64_FORMAT, last);
    return result < 0 || last == 0 ? result
                                   : bn_root_rename(parent, name, parent, BN_RECEIPT_DONE, 0);
}

bool bn_receipt_open_last(const BnDraft *draft, BnReceipt **out, GError **error)
{
    if (!bn_receipt_open(draft, BN_RECEIPT_OPEN, false, out, error))
        return false;
    if (*out)
        return true;

    int result = pop_done(bn_draft_dir(draft));
    if (result < 0)
        return bn_fail_errno(error, result, "cannot write to %s",
                             bn_root_path(bn_draft_dir(draft)));
    return bn_receipt_open(draft, BN_RECEIPT_DONE, false, out, error);
}

bool bn_draft_is_being_applied(const BnDraft *draft)
{
    BnStat stat;

    return bn_root_stat(bn_draft_dir(draft), BN_RECEIPT_OPEN, &stat) == 0;
}
