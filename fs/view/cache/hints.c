#include "fs/view/cache/hints.h"

#include <string.h>

static guint hint_hash(const void *data)
{
    const BnHint *hint = data;

    return g_str_hash(hint->name) + (guint)hint->dir * 2654435761U;
}

static gboolean hint_equal(const void *a, const void *b)
{
    const BnHint *one = a;
    const BnHint *other = b;

    return one->dir == other->dir && g_str_equal(one->name, other->name);
}

BnHints *bn_hints_new(void)
{
    BnHints *hints = g_new(BnHints, 1);

    *hints =
        (BnHints){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(hint_hash, hint_equal)};
    return hints;
}

void bn_hints_free(BnHints *hints)
{
    if (!hints)
        return;
    g_hash_table_unref(hints->by_name);
    g_ptr_array_unref(hints->all);
    g_free(hints);
}

static BnHint *hint_new(uint64_t dir, const char *name)
{
    size_t size = strlen(name) + 1;
    BnHint *hint = g_malloc0(sizeof *hint + size);

    hint->dir = dir;
    memcpy(hint->name, name, size);
    return hint;
}

BnHint *bn_hints_find(const BnHints *hints, uint64_t dir, const char *name)
{
    g_autofree BnHint *key = hint_new(dir, name);

    return g_hash_table_lookup(hints->by_name, key);
}

BnHint *bn_hints_add(BnHints *hints, uint64_t dir, const char *name, uint32_t mask)
{
    BnHint *hint = bn_hints_find(hints, dir, name);

    if (!hint) {
        hint = hint_new(dir, name);
        g_hash_table_add(hints->by_name, hint);
        g_ptr_array_add(hints->all, hint);
    }
    hint->mask |= mask;
    if (mask & (BN_APPEARED | BN_VANISHED))
        hint->gone = mask & BN_VANISHED;
    return hint;
}
