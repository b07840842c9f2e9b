#include "fs/view/cache/tree.h"

#include <string.h>
#include <unistd.h>

#include "fs/base/error.h"
#include "fs/base/path.h"

struct BnTree {
    GPtrArray *places; /* parents before their children */
    struct stat model; /* owner and times of every place */
};

static void place_free(void *data)
{
    BnFixed *place = data;

    g_ptr_array_unref(place->children);
    g_free(place->path);
    g_free(place->store_path);
    g_free(place->target);
    g_free(place);
}

static BnFixed *place_new(BnTree *tree, BnFixed *parent, const char *name)
{
    BnFixed *place = g_new0(BnFixed, 1);

    place->path = bn_path_join(parent ? parent->path : "/", name);
    place->name = bn_path_name(place->path);
    place->parent = parent;
    place->children = g_ptr_array_new();
    g_ptr_array_add(tree->places, place);
    place->number = tree->places->len;
    if (parent)
        g_ptr_array_add(parent->children, place);
    return place;
}

BnTree *bn_tree_new(void)
{
    BnTree *tree = g_new0(BnTree, 1);
    struct timespec now = {.tv_sec = g_get_real_time() / G_USEC_PER_SEC};

    tree->model = (struct stat){
        .st_uid = geteuid(), .st_gid = getegid(), .st_atim = now, .st_mtim = now, .st_ctim = now};
    tree->places = g_ptr_array_new_with_free_func(place_free);
    place_new(tree, NULL, "");
    return tree;
}

void bn_tree_free(BnTree *tree)
{
    if (!tree)
        return;
    g_ptr_array_unref(tree->places);
    g_free(tree);
}

const BnFixed *bn_fixed_child(const BnFixed *dir, const char *name)
{
    for (guint i = 0; i < dir->children->len; i++) {
        const BnFixed *child = dir->children->pdata[i];
        if (g_str_equal(child->name, name))
            return child;
    }
    return NULL;
}

static BnFixed *place_at(BnTree *tree, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    BnFixed *place = tree->places->pdata[0];

    for (GStrv name = names; *name; name++) {
        if (!**name)
            continue;
        const BnFixed *child = bn_fixed_child(place, *name);
        place = child ? tree->places->pdata[child->number - 1] : place_new(tree, place, *name);
    }
    return place;
}

void bn_tree_add_graft(BnTree *tree, const char *path, BnGate *gate, BnGraftKind kind)
{
    BnFixed *place = place_at(tree, path);

    if (place->kind == BN_FIXED_GRAFT && kind == BN_GRAFT_DOT_NAMES)
        return;
    place->kind = kind == BN_GRAFT_WHOLE ? BN_FIXED_GRAFT : BN_FIXED_DOT_GRAFT;
    place->gate = gate;
}

void bn_tree_admit_names(BnTree *tree, const char *path, BnAdmits admits, void *data)
{
    BnFixed *place = place_at(tree, path);

    place->admits = admits;
    place->admits_data = data;
}

void bn_tree_add_guard(BnTree *tree, const char *path)
{
    BnFixed *place = place_at(tree, path);

    if (!place->gate)
        place->kind = BN_FIXED_GUARD;
}

void bn_tree_add_stub(BnTree *tree, const char *path, bool is_dir)
{
    BnFixed *place = place_at(tree, path);

    if (place->kind == BN_FIXED_ABOVE)
        place->kind = is_dir ? BN_FIXED_STUB_DIR : BN_FIXED_FILE;
}

void bn_tree_add_link(BnTree *tree, const char *path, const char *target)
{
    BnFixed *place = place_at(tree, path);

    if (place->kind == BN_FIXED_ABOVE) {
        place->kind = BN_FIXED_LINK;
        place->target = g_strdup(target);
    }
}

bool bn_fixed_passes(const BnFixed *dir, const char *name)
{
    if (dir->kind == BN_FIXED_DOT_GRAFT && name[0] != '.')
        return dir->admits && dir->admits(dir->admits_data, name);
    return dir->gate && !bn_fixed_child(dir, name);
}

/* A passage needs a real directory behind it. Whatever else stands there was never shown. */
static int open_passage(BnGate *gate, const char *path)
{
    g_auto(BnVerdict) unlogged = {0};
    BnAsk ask = {.uid = geteuid(), .gid = getegid(), .verdict = &unlogged};
    BnStat stat;
    int result = bn_gate_stat(gate, path, &stat);

    if (result == 0 && S_ISDIR(stat.st.st_mode))
        return 0;
    if (result == 0)
        bn_gate_do(gate, &ask, &(BnOp){BN_OP_REMOVE, path, .make.mode = stat.st.st_mode});
    result = bn_gate_do(gate, &ask, &(BnOp){BN_OP_MAKE, path, .make.mode = S_IFDIR | S_IRWXU});
    return result == -EEXIST ? 0 : result;
}

static int settle(BnFixed *place)
{
    const BnFixed *parent = place->parent;

    if (place->gate) {
        place->store_path = g_strdup("");
        return 0;
    }
    if (place->kind == BN_FIXED_ABOVE && parent && parent->gate &&
        (parent->kind != BN_FIXED_DOT_GRAFT || place->name[0] == '.')) {
        place->kind = BN_FIXED_PASSAGE;
        place->gate = parent->gate;
        place->store_path = bn_path_join(parent->store_path, place->name);
        return open_passage(place->gate, place->store_path);
    }
    if (place->children->len > 0 || (place->kind != BN_FIXED_FILE && place->kind != BN_FIXED_LINK))
        place->kind = BN_FIXED_GUARD;
    return 0;
}

const GPtrArray *bn_tree_seal(BnTree *tree, GError **error)
{
    for (guint i = 0; i < tree->places->len; i++) {
        BnFixed *place = tree->places->pdata[i];
        int result = settle(place);
        if (result < 0) {
            bn_fail_errno(error, result, "cannot make a directory to stand at %s", place->path);
            return NULL;
        }
    }
    return tree->places;
}

void bn_fixed_stat(const BnTree *tree, const BnFixed *place, struct stat *out)
{
    *out = tree->model;
    /* From the top of the range that 32-bit programs can hold, clear of the stores' numbers. */
    out->st_ino = G_MAXUINT32 - place->number;
    out->st_nlink = 1;
    if (place->kind == BN_FIXED_LINK) {
        out->st_mode = S_IFLNK | 0777;
        out->st_size = (off_t)strlen(place->target);
    } else if (place->kind == BN_FIXED_FILE) {
        out->st_mode = S_IFREG | 0444;
    } else {
        out->st_mode = S_IFDIR | (place->gate ? 0700 : 0555);
    }
}
