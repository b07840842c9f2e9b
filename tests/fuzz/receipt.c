/*
 * An undo record, less its header and checksums. Whatever is accepted must be fit for undo, and
 * come back the same after it is saved.
 */
#include "fs/base/path.h"
#include "fs/draft/apply/receipt-text.h"
#include "tests/fuzz/fuzz.h"

static BnReceipt *parse(const GPtrArray *layers, const char *text, size_t size)
{
    g_autoptr(BnReceipt) receipt = bn_receipt_new();

    return bn_receipt_parse(receipt, layers, text, size) == 0 ? g_steal_pointer(&receipt) : NULL;
}

/* What undo.c and transfer.c take for granted. */
static void check_step(const BnStep *step)
{
    g_assert_nonnull(step->layer);
    g_assert_nonnull(step->path);
    if (step->role != BN_GIT_OUTSIDE)
        g_assert_true(step->git_dir && bn_path_below(step->git_dir, step->path));
    if (step->old_mode)
        g_assert_cmpuint(step->backup, !=, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    BnLayer workspace = {.name = ""};
    BnLayer repository = {.name = "repo"};
    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    g_autoptr(GString) text = g_string_new("beneath-undo 1\n");

    g_ptr_array_add(layers, &workspace);
    g_ptr_array_add(layers, &repository);

    /* First as it is: the reader must survive a spoilt file too. */
    bn_receipt_free(parse(layers, (const char *)data, size));

    fuzz_append_summed(text, data, size);
    g_autoptr(BnReceipt) receipt = parse(layers, text->str, text->len);
    if (!receipt)
        return 0;
    for (guint i = 0; i < receipt->steps->len; i++)
        check_step(receipt->steps->pdata[i]);

    g_autoptr(GString) saved = bn_receipt_format(receipt);
    g_autoptr(BnReceipt) again = parse(layers, saved->str, saved->len);
    g_assert_nonnull(again);
    g_assert_cmpuint(again->steps->len, ==, receipt->steps->len);
    g_assert_cmpuint(again->temporaries->len, ==, receipt->temporaries->len);

    g_autoptr(GString) saved_again = bn_receipt_format(again);
    g_assert_cmpstr(saved_again->str, ==, saved->str);
    return 0;
}
