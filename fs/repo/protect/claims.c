#include "fs/repo/protect/claims.h"

#include "fs/base/path.h"
#include "fs/base/times.h"

enum {
    /* A claim comes before the operation, which may fail. What is born much later is not ours. */
    CLAIM_MICROSECONDS = 5 * G_USEC_PER_SEC,
    FIRST_PRUNING = 1024,
};

typedef struct {
    gint64 time; /* wall clock */
    bool bound;
    BnId id; /* of the first file that was seen at the path */
    uint64_t copy_birth;
} Claim;

struct BnClaims {
    BnStore *store;
    GHashTable *by_path;
    guint prune_at;
};

BnClaims *bn_claims_new(BnStore *store)
{
    BnClaims *claims = g_new(BnClaims, 1);

    *claims = (BnClaims){store, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                         FIRST_PRUNING};
    return claims;
}

void bn_claims_free(BnClaims *claims)
{
    g_hash_table_unref(claims->by_path);
    g_free(claims);
}

BnMaker bn_claims_maker(BnClaims *claims, const char *path)
{
    BnStat stat;
    int result = claims->store->ops->stat(claims->store, path, &stat);

    if (bn_is_missing(result))
        return BN_MAKER_NONE;

    Claim *claim = g_hash_table_lookup(claims->by_path, path);
    if (result < 0 || !claim)
        return BN_MAKER_HOST;
    /* Nothing was born after its last change. */
    uint64_t born =
        bn_birth_is_time(stat.id.birth) ? stat.id.birth : bn_time_to_ns(stat.st.st_ctim);
    if (!claim->bound && (gint64)(born / 1000) <= claim->time + CLAIM_MICROSECONDS) {
        claim->id = stat.id;
        claim->copy_birth = stat.copy_birth;
        claim->bound = true;
    }
    /* What the view has made is never copied up. */
    bool same = claim->bound && bn_id_equal(&claim->id, &stat.id) &&
                claim->id.birth == stat.id.birth &&
                (stat.id.birth || claim->copy_birth == stat.copy_birth);
    return same ? BN_MAKER_VIEW : BN_MAKER_HOST;
}

static gboolean is_spent(void *path, void *value, void *claims)
{
    const Claim *claim = value;

    return g_get_real_time() > claim->time + CLAIM_MICROSECONDS &&
           bn_claims_maker(claims, path) == BN_MAKER_NONE;
}

void bn_claims_add(BnClaims *claims, const char *path)
{
    if (bn_claims_maker(claims, path) == BN_MAKER_HOST)
        return;
    if (g_hash_table_size(claims->by_path) >= claims->prune_at) {
        g_hash_table_foreach_remove(claims->by_path, is_spent, claims);
        claims->prune_at = FIRST_PRUNING + 2 * g_hash_table_size(claims->by_path);
    }

    Claim *claim = g_new0(Claim, 1);
    claim->time = g_get_real_time();
    g_hash_table_replace(claims->by_path, g_strdup(path), claim);
}

void bn_claims_list(BnClaims *claims, const char *from, const char *to, GPtrArray *paths)
{
    GHashTableIter iter;
    void *path;

    g_hash_table_iter_init(&iter, claims->by_path);
    while (g_hash_table_iter_next(&iter, &path, NULL)) {
        const char *rest = bn_path_below(from, path);

        if (rest && bn_claims_maker(claims, path) == BN_MAKER_VIEW)
            g_ptr_array_add(paths, bn_path_join(to, rest));
    }
}
