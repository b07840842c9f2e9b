#include "fs/sandbox/copies.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/policy/value.h"
#include "fs/repo/tracked.h"
#include "fs/sandbox/homes.h"
#include "fs/sandbox/planted.h"

/* No option puts anything of the host's here. */
#define COPIES_DIR "/dev/.copies"

enum {
    MAX_FILES = 64,
    MAX_NAMED = 5,
    MAX_SIZE = 1 << 20,
};

static void add_file(const BnSandboxPlan *plan, const char *path, const char *text, mode_t mode)
{
    BnPlace *place = bn_map_add(plan->map, BN_PLACE_TEXT, path);

    place->text = g_strdup(text ? text : "");
    place->mode = (mode & ACCESSPERMS) | S_IRUSR;
    place->is_file = place->lies_over = true;
}

/* Returns whether the rules allow that, and the copy is whole. */
static bool copy_from_workspace(const BnSandboxPlan *plan, const char *path)
{
    BnRoot *root = plan->workspace->root;
    g_autofree char *whole = bn_path_join(plan->workspace->path, path);
    g_autoptr(GBytes) content = NULL;
    BnStat stat;
    gsize size;

    if (bn_plan_conceals(plan, path) || bn_rules_match(plan->settings->protect, path, false) ||
        bn_root_stat(root, path, &stat) < 0 || stat.st.st_nlink > 1 ||
        bn_root_read(root, path, MAX_SIZE, &content) < 0)
        return false;
    const char *text = g_bytes_get_data(content, &size);
    add_file(plan, whole, size ? text : "", stat.st.st_mode);
    return size == 0 || strlen(text) == size;
}

/* A checkout that changed only the copy would leave the host's files behind its index. */
static bool is_tracked(BnRoot *workspace, const char *dir)
{
    g_autoptr(BnStore) store = bn_direct_store_new(workspace);
    BnTracked *tracked = bn_tracked_new(store);
    bool has = bn_tracked_has(tracked, dir, NULL);

    bn_tracked_free(tracked);
    return has;
}

/* It is copied whole or not at all. A draft needs no copy: it takes the writes. */
static void copy_directory(const BnSandboxPlan *plan, const char *dir)
{
    const BnSettings *settings = plan->settings;
    g_autofree char *whole = bn_path_join(plan->workspace->path, dir);
    g_autoptr(GPtrArray) entries = NULL;
    guint before = plan->map->places->len;

    if (settings->draft || settings->throwaway || settings->read_only ||
        bn_root_list(plan->workspace->root, dir, &entries) < 0 ||
        is_tracked(plan->workspace->root, dir))
        return;
    bool copied = entries->len > 0 && entries->len <= MAX_FILES;
    bn_map_add(plan->map, BN_PLACE_SCRATCH, whole)->lies_over = true;
    for (guint i = 0; copied && i < entries->len; i++) {
        g_autofree char *path = bn_path_join(dir, ((BnEntry *)entries->pdata[i])->name);
        copied = copy_from_workspace(plan, path);
    }
    if (!copied)
        g_ptr_array_set_size(plan->map->places, (gint)before);
}

/* A file that is mounted cannot be replaced by a rename, so its name is a link to the copy. */
static void copy_settings(const BnSandboxPlan *plan, const char *path)
{
    g_autofree char *real = bn_map_resolve_trusted(plan->map, path);
    g_autofree char *parent = bn_path_parent(path);
    g_autoptr(GBytes) content = NULL;
    g_autofree char *left = NULL;

    if (!real || !bn_planted_check(plan->settings, path) ||
        bn_plan_take_out(plan, real, path, &left) < 0 || bn_host_read(real, MAX_SIZE, &content) < 0)
        return;
    g_autofree char *dir = bn_map_resolve(plan->map, parent);
    if (!dir)
        return;

    BnPathLabel label = bn_path_label(path);
    g_autofree char *link = bn_path_join(dir, bn_path_name(path));
    char *copy = g_strdup_printf(COPIES_DIR "/%.12s-%s", label.hash, label.name);
    bn_map_add(plan->map, BN_PLACE_LINK, link)->text = copy;
    bn_map_add(plan->map, BN_PLACE_SCRATCH, COPIES_DIR);
    add_file(plan, copy, left ? left : g_bytes_get_data(content, NULL), S_IWUSR);
}

void bn_plan_add_copies(const BnSandboxPlan *plan)
{
    for (guint i = 0; i < plan->settings->copies->len; i++) {
        const char *entry = plan->settings->copies->pdata[i];
        g_autofree char *path = strchr("~$/", *entry) ? bn_value_path(entry, "/", NULL) : NULL;
        g_autofree char *moved = path ? bn_homes_moved(path) : NULL;

        if (path)
            copy_settings(plan, moved ? moved : path);
        else
            copy_directory(plan, entry);
    }
}

GHashTable *bn_copies_open(const BnMap *map, pid_t first)
{
    GHashTable *copies =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)bn_root_unref);

    for (guint i = 0; i < map->places->len; i++) {
        const BnPlace *place = map->places->pdata[i];
        BnRoot *copy = NULL;

        if (place->kind != BN_PLACE_SCRATCH || !place->lies_over)
            continue;
        g_autofree char *top = g_strdup_printf("/proc/%d/root", first);
        g_autoptr(BnRoot) sandbox = NULL;
        if (bn_root_new(top, &sandbox) == 0 &&
            bn_root_new_beneath(sandbox, place->path + 1, &copy) == 0)
            g_hash_table_insert(copies, place->path, copy);
        else
            bn_say("%s is a copy in memory, so what is written there is not kept", place->path);
    }
    return copies;
}

static bool is_as_copied(const BnMap *map, BnRoot *copy, const char *dir, const char *name)
{
    g_autofree char *path = bn_path_join(dir, name);
    const BnPlace *place = bn_map_find(map, path);
    g_autoptr(GBytes) content = NULL;

    if (!place || place->kind != BN_PLACE_TEXT || bn_root_read(copy, name, MAX_SIZE, &content) < 0)
        return false;
    g_autoptr(GBytes) original = g_bytes_new_static(place->text, strlen(place->text));
    return g_bytes_equal(content, original);
}

static void tell_losses(void *dir, void *copy, void *map)
{
    g_autoptr(GPtrArray) entries = NULL;
    g_autoptr(GString) names = g_string_new(NULL);
    unsigned count = 0;

    bn_handle_chmod(bn_root_handle(copy), S_IRWXU);
    bn_root_list(copy, "", &entries);
    for (guint i = 0; entries && i < entries->len; i++) {
        const char *name = ((BnEntry *)entries->pdata[i])->name;

        if (!is_as_copied(map, copy, dir, name) && count++ < MAX_NAMED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    }
    if (count > 0)
        bn_say("%s was a copy in memory, so what was written there is not kept: %s%s. Write it on "
               "the host, or add --draft NAME.",
               (char *)dir, names->str, count > MAX_NAMED ? ", ..." : "");
}

void bn_copies_tell_losses(GHashTable *copies, const BnMap *map)
{
    g_hash_table_foreach(copies, tell_losses, (void *)map);
}
