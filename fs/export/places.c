#include "fs/export/places.h"

#include <string.h>

#include "fs/base/path.h"

/* A directory at which rules are anchored, and from which content is read. */
typedef struct {
    const char *path;
    BnStore *store;
    BnGate *gate;
    BnWorkspace *own_workspace; /* with the store, unless both are the setup's */
} Place;

struct BnPlaces {
    const BnExportSetup *setup;
    GPtrArray *places; /* the setup's workspace comes first, so its store wins */
    GPtrArray *dirs;
};

const char *bn_allowed_dir_below(const BnAllowedDir *dir, const char *path)
{
    const char *rest = bn_path_below(dir->given, path);

    return rest || !dir->real ? rest : bn_path_below(dir->real, path);
}

BnStore *bn_places_store(BnPlaces *places, const char *path, const char **within)
{
    for (guint i = 0; i < places->places->len; i++) {
        const Place *place = places->places->pdata[i];

        *within = bn_path_below(place->path, path);
        if (*within)
            return place->store;
    }
    g_assert_not_reached();
}

/* Every place that holds the path has a say: allowing an inner directory lifts no rule. */
static int ask_gates(BnPlaces *places, const char *path, const BnStat *stat, bool to_read)
{
    for (guint i = 0; i < places->places->len; i++) {
        const Place *place = places->places->pdata[i];
        const char *within = bn_path_below(place->path, path);
        BnTarget target = {.paths = (char *[]){(char *)within, NULL}, .stat = *stat};

        if (!within || !*within)
            continue;
        int result = bn_gate_judge(place->gate,
                                   &(BnOp){BN_OP_SEE, within, .make.mode = stat->st.st_mode}, NULL);
        if (result == 0 && to_read)
            result = bn_gate_judge(place->gate, &(BnOp){BN_OP_READ, .target = &target}, NULL);
        if (result < 0)
            return result;
    }
    return 0;
}

int bn_places_may_read(BnPlaces *places, const char *path, const BnStat *stat)
{
    return ask_gates(places, path, stat, true);
}

static bool look(BnPlaces *places, const char *path, BnStat *stat, GError **error)
{
    const char *within = NULL;
    BnStore *store = bn_places_store(places, path, &within);
    int result = store->ops->stat(store, within, stat);

    if (result == 0)
        result = ask_gates(places, path, stat, false);
    return result == 0 || bn_export_refuse_errno(error, result);
}

typedef struct {
    BnPlaces *places;
    const BnAllowedDir *dir;
    char *at;      /* in `dir`, and free of links but for its last name */
    GString *rest; /* what is still to walk */
} Walk;

static void move_to(Walk *walk, char *path)
{
    g_free(walk->at);
    walk->at = path;
}

static bool escapes(GError **error)
{
    return bn_export_refuse(error, BN_EXPORT_ESCAPES,
                            "a link on the way leads out of the allowed directory");
}

/* The rest of an absolute link's text below the walk's directory, by any name that it has. */
static char *absolute_target_below(const Walk *walk, const char *target)
{
    const BnExportSetup *setup = walk->places->setup;
    g_autofree char *tidy = bn_path_tidy(target);
    const char *rest = bn_allowed_dir_below(walk->dir, tidy);

    for (size_t i = 0; !rest && i < setup->view_count; i++) {
        const char *in_view = bn_path_below(setup->views[i].view, walk->dir->real);
        g_autofree char *shown = in_view ? bn_path_join(setup->views[i].workspace, in_view) : NULL;

        rest = shown ? bn_path_below(shown, tidy) : NULL;
    }
    return g_strdup(rest);
}

/* Puts the text of the link at which the walk stands in its place. */
static bool follow(Walk *walk, GError **error)
{
    g_autofree char *target = NULL;
    const char *within = NULL;
    BnStore *store = bn_places_store(walk->places, walk->at, &within);
    int result = store->ops->readlink(store, within, &target);

    /* Only a view refuses the text of a link that it shows, and only of an outward one. */
    if (result == -EACCES)
        return escapes(error);
    if (result < 0)
        return bn_export_refuse_errno(error, result == -EINVAL ? -ESTALE : result);

    bool absolute = target[0] == '/';
    g_autofree char *next = absolute ? absolute_target_below(walk, target) : g_strdup(target);
    if (!next)
        return escapes(error);
    move_to(walk, absolute ? g_strdup(walk->dir->real) : bn_path_parent(walk->at));
    g_string_prepend_c(walk->rest, '/');
    g_string_prepend(walk->rest, next);
    return true;
}

static bool take_name(Walk *walk, GError **error)
{
    size_t length = strcspn(walk->rest->str, "/");
    g_autofree char *name = g_strndup(walk->rest->str, length);

    g_string_erase(walk->rest, 0, (gssize)MIN(length + 1, walk->rest->len));
    if (strcmp(name, "..") == 0) {
        if (strcmp(walk->at, walk->dir->real) == 0)
            return escapes(error);
        move_to(walk, bn_path_parent(walk->at));
    } else if (strcmp(name, ".") != 0) {
        move_to(walk, bn_path_join(walk->at, name));
    }
    return true;
}

static bool walk_on(Walk *walk, BnStat *stat, GError **error)
{
    for (unsigned links = 0; look(walk->places, walk->at, stat, error);) {
        if (walk->rest->len == 0)
            return true;
        if (S_ISDIR(stat->st.st_mode)) {
            if (!take_name(walk, error))
                return false;
        } else if (!S_ISLNK(stat->st.st_mode)) {
            return bn_export_refuse_errno(error, -ENOTDIR);
        } else if (++links > BN_MAX_LINKS) {
            return bn_export_refuse(error, BN_EXPORT_UNREADABLE, g_strerror(ELOOP));
        } else if (!follow(walk, error)) {
            return false;
        }
    }
    return false;
}

char *bn_places_resolve(BnPlaces *places, const BnAllowedDir *dir, const char *rest, BnStat *stat,
                        GError **error)
{
    g_autoptr(GString) left = g_string_new(rest);
    Walk walk = {places, dir, g_strdup(dir->real), left};

    if (!walk_on(&walk, stat, error))
        move_to(&walk, NULL);
    return walk.at;
}

static Place *add_place(BnPlaces *places, const BnWorkspace *workspace, BnStore *store)
{
    Place *place = g_new0(Place, 1);
    BnGateSetup gate = {.store = store, .settings = places->setup->settings};

    place->path = workspace->path;
    place->store = store;
    place->gate = bn_workspace_gate(workspace, gate);
    g_ptr_array_add(places->places, place);
    return place;
}

static void free_place(void *data)
{
    Place *place = data;

    bn_gate_free(place->gate);
    if (place->own_workspace) {
        bn_store_free(place->store);
        bn_workspace_free(place->own_workspace);
    }
    g_free(place);
}

/* The real path of the allowed directory `given`, or NULL. */
static char *open_dir(BnPlaces *places, const char *given, GError **error)
{
    const BnWorkspace *known = places->setup->workspace;

    /* In a workspace the directory's own name is not to be trusted, and may be the draft's. */
    if (known && !bn_path_climbs(given)) {
        g_autofree char *spelled = bn_path_tidy(known->given);
        g_autofree char *real = g_strdup(known->path);
        const BnAllowedDir whole = {.given = spelled, .real = real};
        const char *rest = bn_allowed_dir_below(&whole, given);

        if (rest) {
            g_autofree char *as_dir = bn_path_join(rest, ".");
            BnStat stat;
            return bn_places_resolve(places, &whole, as_dir, &stat, error);
        }
    }

    g_autoptr(BnRoot) root = NULL;
    int result = bn_root_new(given, &root);
    if (result < 0) {
        bn_export_refuse(error, BN_EXPORT_NO_DIRECTORY, g_strerror(-result));
        return NULL;
    }

    BnWorkspace *workspace = bn_workspace_open(given, error);
    if (!workspace)
        return NULL;
    add_place(places, workspace, bn_direct_store_new(workspace->root))->own_workspace = workspace;
    return g_strdup(workspace->path);
}

static void free_dir(void *data)
{
    BnAllowedDir *dir = data;

    g_free(dir->given);
    g_free(dir->real);
    g_free(dir->problem);
    g_free(dir);
}

BnPlaces *bn_places_new(const BnExportSetup *setup)
{
    BnPlaces *places = g_new0(BnPlaces, 1);

    places->setup = setup;
    places->places = g_ptr_array_new_with_free_func(free_place);
    places->dirs = g_ptr_array_new_with_free_func(free_dir);
    if (setup->workspace)
        add_place(places, setup->workspace, setup->store);

    for (const char *const *named = setup->dirs; *named; named++) {
        BnAllowedDir *dir = g_new0(BnAllowedDir, 1);
        g_autoptr(GError) error = NULL;

        dir->given = bn_path_tidy(*named);
        dir->real = open_dir(places, dir->given, &error);
        dir->problem = error ? g_strdup(error->message) : NULL;
        g_ptr_array_add(places->dirs, dir);
    }
    return places;
}

void bn_places_free(BnPlaces *places)
{
    g_ptr_array_unref(places->dirs);
    g_ptr_array_unref(places->places);
    g_free(places);
}

GPtrArray *bn_places_dirs(const BnPlaces *places)
{
    return places->dirs;
}
