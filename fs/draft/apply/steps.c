#include "fs/draft/apply/steps.h"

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
