/* What an overlay shows of the baseline under another name, without a copy of its own. */
#include <string.h>

#include "fs/base/path.h"
#include "fs/store/overlay/private.h"

static void rename_free(void *data)
{
    BnRename *rename = data;

    g_free(rename->from);
    g_free(rename->to);
    g_free(rename);
}

static int compare_renames(const void *a, const void *b)
{
    return strcmp((*(BnRename *const *)a)->to, (*(BnRename *const *)b)->to);
}

GPtrArray *bn_overlay_renames(BnStore *store)
{
    BnOverlay *overlay = bn_overlay_of(store);
    g_autoptr(BnReading) reading = bn_overlay_read(overlay);
    GPtrArray *renames = g_ptr_array_new_with_free_func(rename_free);
    g_autoptr(GPtrArray) dirs = g_ptr_array_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(dirs, overlay->layout->root);
    g_ptr_array_add(paths, g_strdup(""));
    while (dirs->len > 0) {
        const BnSlot *dir = g_ptr_array_steal_index(dirs, dirs->len - 1);
        g_autofree char *path = g_ptr_array_steal_index(paths, paths->len - 1);
        GHashTableIter names;
        void *name;

        g_hash_table_iter_init(&names, dir->dir->names);
        while (g_hash_table_iter_next(&names, &name, NULL)) {
            BnSlot *slot = bn_slot_name_of(name)->slot;

            if (slot && slot->dir) {
                g_ptr_array_add(dirs, slot);
                g_ptr_array_add(paths, bn_path_join(path, name));
            }
            if (!slot || !slot->source)
                continue;
            BnRename *rename = g_new(BnRename, 1);
            *rename = (BnRename){g_strdup(slot->source), bn_path_join(path, name), slot->mode};
            g_ptr_array_add(renames, rename);
        }
    }
    g_ptr_array_sort(renames, compare_renames);
    return renames;
}
