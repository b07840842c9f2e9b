#include "fs/draft/renames.h"

#include "fs/base/error.h"
#include "fs/base/path.h"

GPtrArray *bn_renames_orphaned(BnStore *overlay)
{
    GPtrArray *renames = bn_overlay_renames(overlay);

    for (guint i = renames->len; i-- > 0;) {
        const BnRename *rename = renames->pdata[i];
        BnStat stat;

        if (g_str_equal(rename->from, rename->to) ||
            bn_store_probe(bn_overlay_baseline(overlay), rename->from, &stat) < 0 ||
            (stat.st.st_mode && S_ISDIR(stat.st.st_mode) == S_ISDIR(rename->mode)))
            g_ptr_array_remove_index(renames, i);
    }
    return renames;
}

bool bn_draft_check_renames(const BnDraft *draft, GError **error)
{
    const GPtrArray *layers = bn_draft_layers(draft);

    for (guint i = 0; i < layers->len; i++) {
        const BnLayer *layer = layers->pdata[i];
        g_autoptr(GPtrArray) orphans = bn_renames_orphaned(layer->store);

        if (orphans->len == 0)
            continue;
        const BnRename *rename = orphans->pdata[0];
        g_autofree char *from = bn_path_join(bn_root_path(layer->host), rename->from);
        return bn_fail(error,
                       "the draft %s has renamed %s to %s, and the host has since moved or removed "
                       "%s. Put it back, or make an empty %s there to go on without its content.",
                       bn_draft_name(draft), rename->from, rename->to, from,
                       S_ISDIR(rename->mode) ? "directory" : "file");
    }
    return true;
}
