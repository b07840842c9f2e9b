#include "fs/repo/protect/claims.h"

#include "fs/base/path.h"

enum {
    /* A claim comes before the operation, which may fail. What is born much later is not ours. */
    CLAIM_MICROSECONDS = 5 * G_USEC_PER_SEC,
    FIRST_PRUNING = 1024,
};

typedef struct {
    gint64 time; /* wall clock */
    bool bound;
    BnId id; /* of the first file that was seen at the path */
} Claim;

struct BnMade {
    BnStore *store;
    GHashTable *claims; /* by path */
    guint prune_at;
};

BnMade *bn_made_new(BnStore *store)
{
    BnMade *made = g_new(BnMade, 1);

    *made = (BnMade){store, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                     FIRST_PRUNING};
    return made;
}

void bn_made_free(BnMade *made)
{
    g_hash_table_unref(made->claims);
    g_free(made);
}

BnMaker bn_made_by(BnMade *made, const char *path)
{
    BnStat stat;
    int result = made->store->ops->stat(made->store, path, &stat);

    if (bn_is_missing(result))
        return BN_MAKER_NONE;

    Claim *claim = g_hash_table_lookup(made->claims, path);
    if (result < 0 || !claim)
        return BN_MAKER_HOST;
    if (!claim->bound && (gint64)(stat.id.birth / 1000) <= claim->time + CLAIM_MICROSECONDS) {
        claim->id = stat.id;
        claim->bound = true;
    }
    return claim->bound && bn_id_equal(&claim->id, &stat.id) ? BN_MAKER_VIEW : BN_MAKER_HOST;
}

static gboolean is_spent(void *path, void *value, void *made)
{
    const Claim *claim = value;

    return g_get_real_time() > claim->time + CLAIM_MICROSECONDS &&
           bn_made_by(made, path) == BN_MAKER_NONE;
}

void bn_made_claim(BnMade *made, const char *path)
{
    if (bn_made_by(made, path) == BN_MAKER_HOST)
        return;
    if (g_hash_table_size(made->claims) >= made->prune_at) {
        g_hash_table_foreach_remove(made->claims, is_spent, made);
        made->prune_at = FIRST_PRUNING + 2 * g_hash_table_size(made->claims);
    }

    Claim *claim = g_new0(Claim, 1);
    claim->time = g_get_real_time();
    g_hash_table_replace(made->claims, g_strdup(path), claim);
}

void bn_made_list(BnMade *made, const char *from, const char *to, GPtrArray *paths)
{
    GHashTableIter iter;
    void *path;

    g_hash_table_iter_init(&iter, made->claims);
    while (g_hash_table_iter_next(&iter, &path, NULL)) {
        const char *rest = bn_path_below(from, path);

        if (rest && bn_made_by(made, path) == BN_MAKER_VIEW)
            g_ptr_array_add(paths, bn_path_join(to, rest));
    }
}
