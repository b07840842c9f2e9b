#include "fs/gate/links.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/host/host.h"

typedef struct {
    const BnLinks *links;
    BnLinkEnd *end;
    GString *at;    /* where the walk stands */
    GString *ahead; /* the text that it has yet to walk, from `next` on */
    size_t next;
    unsigned followed;
} Walk;

/* Skips slashes and "." names. */
static const char *skip_filler(const char *text)
{
    while (text[0] == '/' || (text[0] == '.' && (text[1] == '/' || text[1] == '\0')))
        text++;
    return text;
}

static bool is_dot_dot(const char *name, size_t length)
{
    return length == 2 && name[0] == '.' && name[1] == '.';
}

/* What is left of the absolute `text` after the names of `dir`, or NULL. */
static const char *after_prefix(const char *text, const char *dir)
{
    while (*(dir = skip_filler(dir))) {
        size_t length = strcspn(dir, "/");
        text = skip_filler(text);
        if (strncmp(text, dir, length) != 0 || (text[length] != '/' && text[length] != '\0'))
            return NULL;
        text += length;
        dir += length;
    }
    return text;
}

/* What is left of the absolute `text` after a path that means the store's root, or NULL. */
static const char *after_root(const BnLinks *links, const char *text, bool *by_alias)
{
    const char *rest = links->view_path ? after_prefix(text, links->view_path) : NULL;

    *by_alias = !rest;
    for (const char *const *alias = links->aliases; !rest && alias && *alias; alias++)
        rest = after_prefix(text, *alias);
    return rest;
}

/* Takes over `host_path`. */
static void leave(Walk *walk, char *host_path)
{
    walk->end->outward = true;
    walk->end->path = host_path;
}

/* Puts a link's text before whatever is still to be walked. */
static void follow(Walk *walk, const char *target)
{
    g_string_erase(walk->ahead, 0, (gssize)walk->next);
    g_string_prepend(walk->ahead, target);
    walk->next = 0;
    walk->followed++;
    if (target[0] != '/')
        return;

    bool by_alias;
    const char *rest = after_root(walk->links, walk->ahead->str, &by_alias);
    if (!rest) {
        leave(walk, g_strdup(walk->ahead->str));
        return;
    }
    g_string_truncate(walk->at, 0);
    walk->next = (size_t)(rest - walk->ahead->str);
    if (walk->followed == 1)
        walk->end->detours = by_alias;
}

static void drop_last_name(GString *path)
{
    const char *slash = memrchr(path->str, '/', path->len);

    g_string_truncate(path, slash ? (size_t)(slash - path->str) : 0);
}

/* Looks at the name that the walk has just stepped onto. */
static int arrive(Walk *walk, bool last)
{
    const BnLinks *links = walk->links;
    BnStore *store = links->store;
    BnStat stat;
    int result = store->ops->stat(store, walk->at->str, &stat);

    if (result == 0 && links->hidden &&
        links->hidden(links->data, walk->at->str, S_ISDIR(stat.st.st_mode)))
        result = -ENOENT;
    if (result < 0)
        return last && result == -ENOENT ? 0 : result;
    if (!S_ISLNK(stat.st.st_mode))
        return last || S_ISDIR(stat.st.st_mode) ? 0 : -ENOTDIR;
    if (walk->followed >= BN_MAX_LINKS)
        return -ELOOP;

    g_autofree char *target = NULL;
    result = store->ops->readlink(store, walk->at->str, &target);
    if (result < 0)
        return result == -EINVAL ? -ENOENT : result;
    drop_last_name(walk->at);
    follow(walk, target);
    return 0;
}

/* Walks one name. Returns false at the end. */
static bool step(Walk *walk)
{
    const char *name = skip_filler(walk->ahead->str + walk->next);
    size_t length = strcspn(name, "/");

    if (length == 0)
        return false;
    walk->next = (size_t)(name + length - walk->ahead->str);
    if (is_dot_dot(name, length)) {
        if (walk->at->len == 0)
            leave(walk, bn_path_join(bn_root_path(walk->links->store->shown), name));
        drop_last_name(walk->at);
        return true;
    }

    if (walk->at->len > 0)
        g_string_append_c(walk->at, '/');
    g_string_append_len(walk->at, name, (gssize)length);
    if (walk->end->error == 0)
        walk->end->error = arrive(walk, !*skip_filler(name + length));
    return true;
}

void bn_links_resolve(const BnLinks *links, const char *path, const char *target, BnLinkEnd *end)
{
    g_autoptr(GString) at = g_string_new(path);
    g_autoptr(GString) ahead = g_string_new(NULL);
    Walk walk = {.links = links, .end = end, .at = at, .ahead = ahead};

    *end = (BnLinkEnd){0};
    drop_last_name(at);
    follow(&walk, target);
    while (!end->outward && step(&walk))
        continue;
    if (!end->outward)
        end->path = g_strdup(at->str);
}

void bn_link_end_clear(BnLinkEnd *end)
{
    g_clear_pointer(&end->path, g_free);
}

/* The shortest text that leads from the link at `path` to `end`. */
static char *relative_text(const char *path, const char *end)
{
    g_autofree char *dir = bn_path_parent(path);
    g_autoptr(GString) from = g_string_new(dir);
    GString *text = g_string_new(NULL);
    const char *rest;

    while (!(rest = bn_path_below(from->str, end))) {
        drop_last_name(from);
        g_string_append(text, "../");
    }
    g_string_append(text, *rest ? rest : ".");
    return g_string_free(text, FALSE);
}

/* The end of an inside link's text that only goes down: what follows its root and its last "..". */
static const char *descent_of(const BnLinks *links, const char *target)
{
    bool by_alias;
    const char *descent = target[0] == '/' ? after_root(links, target, &by_alias) : target;

    for (const char *name = descent; *(name = skip_filler(name));) {
        size_t length = strcspn(name, "/");
        if (is_dot_dot(name, length))
            descent = name + length;
        name += length;
    }
    return descent;
}

/*
 * The kernel walks a text after we have answered, so a rename in between could make its ".." climb
 * out. An absolute path through the view has none. A caller with another root needs a relative
 * one, and if that climbs out it is still in the caller's container.
 *
 * The descent is passed on as it is: the kernel asks again at each link in it, and knows best how
 * this call fails on a name that is missing or has a slash after it.
 */
static int lead_inside(const BnLinks *links, const BnCaller *caller, const char *path,
                       const char *target, char **answer)
{
    const char *descent = descent_of(links, target);
    g_autofree char *way = g_strdup_printf("%.*s/", (int)(descent - target), target);
    g_autofree char *text = NULL;
    g_auto(BnLinkEnd) top = {0};

    bn_links_resolve(links, path, way, &top);
    /* Outward only if the tree has changed since the whole text was judged. */
    if (top.outward || top.error < 0)
        return top.outward ? -ESTALE : top.error;
    if (caller->takes_absolute && links->view_path)
        text = bn_path_join(links->view_path, top.path);
    if (!text || strlen(text) + strlen(descent) >= PATH_MAX) {
        g_free(text);
        text = relative_text(path, top.path);
    }
    *answer = g_strconcat(text, descent, NULL);
    return 0;
}

/* Where an outward link ends, if this caller may go there. */
static char *lead_outside(const BnLinks *links, const BnCaller *caller, const BnLinkEnd *end)
{
    /* Outside a sandbox even a read-only open does harm: a directory's descriptor is a way in. */
    bool harmless = caller->intent == BN_INTENT_INSPECT ||
                    (caller->intent == BN_INTENT_READ && links->sandboxed);
    g_autofree char *real = NULL;

    if (!harmless || !links->follow || !*links->follow || bn_host_resolve(end->path, &real) < 0)
        return NULL;
    for (const char *const *dir = links->follow; *dir; dir++) {
        /* Coming back into the workspace from outside would pass the gate by. */
        if (bn_path_below(*dir, real) && !bn_path_below(bn_root_path(links->store->shown), real))
            return g_steal_pointer(&real);
    }
    return NULL;
}

static int verbatim(const char *target, char **answer)
{
    *answer = g_strdup(target);
    return 0;
}

/*
 * A text that climbs real directories within the view and then only goes down needs no resolving:
 * the kernel asks again at each link that it meets.
 */
static bool stays_by_itself(const char *path, const char *target)
{
    g_autoptr(GString) dir = g_string_new(path);

    drop_last_name(dir);
    for (; g_str_has_prefix(target, "../") && dir->len > 0; target += strlen("../"))
        drop_last_name(dir);
    return target[0] != '/' && !bn_path_climbs(target);
}

/* readlink("link/x") follows the link as stat does. Only a call that names the link reads it. */
int bn_links_inspect(BnAsk *ask, const BnLinkAsked *link, BnCaller *out)
{
    int result = bn_ask_inspect(ask, true);
    bool named = !*ask->caller.link_name;

    for (char *const *path = link->paths; *path; path++)
        named = named || g_str_equal(bn_path_name(*path), ask->caller.link_name);
    *out = ask->caller;
    if (out->intent == BN_INTENT_READLINK && !named)
        out->intent = BN_INTENT_INSPECT;
    return result;
}

int bn_links_answer(const BnLinks *links, BnAsk *ask, const BnLinkAsked *link, char **answer,
                    BnReason *reason)
{
    const char *path = link->path;
    const char *target = link->text;
    g_auto(BnLinkEnd) end = {0};
    BnCaller caller = {0};
    bool climbs = bn_path_climbs(target);

    if (links->opaque || ask->verdict || !stays_by_itself(path, target))
        bn_links_resolve(links, path, target, &end);
    bool direct = !end.outward && !end.detours;
    if (direct && (links->sandboxed || (target[0] != '/' && !climbs)))
        return verbatim(target, answer);

    if (bn_links_inspect(ask, link, &caller) < 0)
        return BN_AGAIN;
    if (caller.intent == BN_INTENT_READLINK && !(end.outward && links->opaque))
        return verbatim(target, answer);
    if (end.outward) {
        *answer = lead_outside(links, &caller, &end);
        if (*answer)
            return 0;
    } else if (caller.intent != BN_INTENT_UNKNOWN) {
        return lead_inside(links, &caller, path, target, answer);
    } else if (direct) {
        /* It may be git that asks, and any other text would get committed. */
        return verbatim(target, answer);
    }
    *reason = end.outward ? BN_REASON_OUTWARD_LINK : BN_REASON_UNKNOWN_INTENT;
    return -EACCES;
}
