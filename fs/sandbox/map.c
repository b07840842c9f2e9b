#include "fs/sandbox/map.h"

#include "fs/base/path.h"
#include "fs/host/host.h"

static void place_free(void *data)
{
    BnPlace *place = data;

    g_free(place->path);
    g_free(place->text);
    g_free(place->source);
    g_free(place);
}

BnMap *bn_map_new(void)
{
    BnMap *map = g_new0(BnMap, 1);

    map->places = g_ptr_array_new_with_free_func(place_free);
    map->untrusted = g_ptr_array_new_with_free_func(g_free);
    return map;
}

void bn_map_free(BnMap *map)
{
    g_ptr_array_unref(map->places);
    g_ptr_array_unref(map->untrusted);
    g_free(map->last);
    g_free(map);
}

BnPlace *bn_map_add(BnMap *map, BnPlaceKind kind, const char *path)
{
    BnPlace *place = g_new0(BnPlace, 1);

    place->kind = kind;
    place->path = g_strdup(path);
    g_ptr_array_add(map->places, place);
    return place;
}

static bool is_beneath_any(const GPtrArray *dirs, const char *path)
{
    for (guint i = 0; i < dirs->len; i++)
        if (bn_path_below(dirs->pdata[i], path))
            return true;
    return false;
}

/* Walks `path` from the canonical directory `start`. */
static char *walk(BnMap *map, const char *start, const char *path, int *links_left)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    char *at = g_strdup(*path == '/' ? "/" : start);

    for (char **name = names; at && *name; name++) {
        g_autofree char *dir = at;
        g_autofree char *target = NULL;

        at = g_canonicalize_filename(*name, dir);
        if (!**name || (map->last && bn_path_below(at, map->last)) ||
            bn_host_readlink(at, &target) < 0)
            continue;
        g_autofree char *link = g_steal_pointer(&at);
        if (is_beneath_any(map->untrusted, link) || --*links_left < 0)
            return NULL;
        bn_map_add(map, BN_PLACE_LINK, link)->text = g_strdup(target);
        at = walk(map, dir, target, links_left);
    }
    return at;
}

char *bn_map_resolve(BnMap *map, const char *path)
{
    int links_left = BN_MAX_LINKS;
    char *canonical = walk(map, "/", path, &links_left);

    g_free(map->last);
    map->last = g_strdup(canonical);
    return canonical;
}

char *bn_map_resolve_trusted(const BnMap *map, const char *path)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(place_free);
    int links_left = BN_MAX_LINKS;
    g_autofree char *canonical =
        walk(&(BnMap){links, map->untrusted, NULL}, "/", path, &links_left);

    if (!canonical || is_beneath_any(map->untrusted, canonical))
        return NULL;
    return g_steal_pointer(&canonical);
}

/* PATH often holds node_modules/.bin or .venv/bin, where a sandbox could leave a program. */
char *bn_map_find_program(const BnMap *map, const char *name)
{
    const char *search = g_getenv("PATH");
    g_auto(GStrv) dirs = g_strsplit(search ? search : "/usr/bin:/bin", ":", -1);

    for (char **dir = dirs; *dir; dir++) {
        g_autofree char *candidate = bn_path_join(*dir, name);
        struct stat st;

        if (**dir != '/' || bn_host_stat(candidate, true, &st) < 0 || !S_ISREG(st.st_mode) ||
            !(st.st_mode & S_IXUSR))
            continue;
        char *program = bn_map_resolve_trusted(map, candidate);
        if (program)
            return program;
    }
    return NULL;
}

bool bn_place_is_served(const BnPlace *place)
{
    if (!place)
        return true;
    switch (place->kind) {
    case BN_PLACE_WORKSPACE:
    case BN_PLACE_REPOSITORY:
    case BN_PLACE_CACHE:
    case BN_PLACE_PUBLIC:
    case BN_PLACE_GUARD:
        return true;
    default:
        return false;
    }
}

bool bn_place_is_private(const BnPlace *place)
{
    return place && (place->kind == BN_PLACE_HOME || place->kind == BN_PLACE_PRIVATE);
}

bool bn_place_is_bound(const BnPlace *place)
{
    return place && (place->kind == BN_PLACE_READ_ONLY || place->kind == BN_PLACE_WRITABLE);
}

bool bn_place_shapes_view(const BnPlace *place)
{
    return !place->lies_over && (!place->incidental || bn_place_is_served(place->cover));
}

static bool is_gated(const BnPlace *place)
{
    return place->kind == BN_PLACE_WORKSPACE || place->kind == BN_PLACE_REPOSITORY;
}

bool bn_place_shows_host(const BnPlace *place)
{
    return place && (bn_place_is_bound(place) || is_gated(place) || place->kind == BN_PLACE_CACHE ||
                     place->kind == BN_PLACE_PUBLIC);
}

/* Whether `place` has anything to add to `cover`, the nearest place above it. */
static bool is_needed(const BnPlace *place, const BnPlace *cover)
{
    if (is_gated(place) || place->lies_over || (place->stands_in && cover && is_gated(cover)))
        return true;
    if (place->kind == BN_PLACE_MASK)
        return bn_place_shows_host(cover) && cover->kind != BN_PLACE_WORKSPACE;
    if (!cover)
        return true;
    /* A mount in the view would go round the rules and the draft. */
    if (is_gated(cover) || cover->kind == BN_PLACE_PROC)
        return false;
    if (place->chosen)
        return true;

    switch (place->kind) {
    case BN_PLACE_CACHE:
        return cover->kind != BN_PLACE_WRITABLE;
    case BN_PLACE_HOME:
    case BN_PLACE_SCRATCH:
    case BN_PLACE_TEXT:
        return !cover->chosen;
    case BN_PLACE_PRIVATE:
        return !bn_place_shows_host(cover);
    case BN_PLACE_GUARD:
        return !bn_place_is_bound(cover) && cover->kind != BN_PLACE_PUBLIC;
    default:
        return !bn_place_shows_host(cover);
    }
}

static int rank(const BnPlace *place)
{
    bool yields = place->kind > BN_PLACE_DEV && !place->chosen;

    return (int)place->kind + (yields ? BN_PLACE_PRIVATE : 0);
}

static int compare_places(const void *left, const void *right)
{
    const BnPlace *a = *(const BnPlace *const *)left;
    const BnPlace *b = *(const BnPlace *const *)right;
    int order = strcmp(a->path, b->path);

    return order != 0 ? order : rank(a) - rank(b);
}

const BnPlace *bn_map_find(const BnMap *map, const char *path)
{
    for (guint i = map->places->len; i-- > 0;) {
        const BnPlace *place = map->places->pdata[i];

        if (bn_path_below(place->path, path))
            return place;
    }
    return NULL;
}

static void sift(BnMap *map)
{
    g_autoptr(GPtrArray) all = map->places;
    g_autoptr(GPtrArray) masked = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_sort(all, compare_places);
    map->places = g_ptr_array_new_with_free_func(place_free);
    g_ptr_array_set_free_func(all, NULL);
    for (guint i = 0; i < all->len; i++) {
        BnPlace *place = all->pdata[i];
        const BnPlace *cover = bn_map_find(map, place->path);
        bool is_taken = cover && g_str_equal(cover->path, place->path);
        bool is_masked = !is_gated(place) && is_beneath_any(masked, place->path);

        place->cover = cover;
        if (place->kind == BN_PLACE_MASK)
            g_ptr_array_add(masked, g_strdup(place->path));
        if (is_taken || is_masked || !is_needed(place, cover))
            place_free(place);
        else
            g_ptr_array_add(map->places, place);
    }
}

/*
 * In scratch space the whole way down to what a daemon serves is a guard, not only its parent. So
 * is the way to anything beneath a name of the home that has no dot.
 */
static bool needs_guarded_approach(const BnPlace *place)
{
    const BnPlace *cover = place->cover;

    if (bn_place_is_private(cover))
        return cover->kind == BN_PLACE_HOME && *bn_path_below(cover->path, place->path) != '.';
    return (bn_place_is_served(place) || bn_place_is_private(place)) &&
           !bn_place_is_served(cover) && !bn_place_is_bound(cover);
}

static void guard_approaches(BnMap *map)
{
    for (guint i = 0, count = map->places->len; i < count; i++) {
        const BnPlace *place = map->places->pdata[i];
        const BnPlace *cover = place->cover;

        if (!needs_guarded_approach(place))
            continue;
        const char *slash = strchr(bn_path_below(cover->path, place->path), '/');
        if (slash) {
            g_autofree char *top = g_strndup(place->path, (size_t)(slash - place->path));
            bn_map_add(map, BN_PLACE_GUARD, top);
        }
    }
}

void bn_map_settle(BnMap *map)
{
    sift(map);
    guard_approaches(map);
    sift(map);
}
