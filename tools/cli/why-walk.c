#include "tools/cli/why-walk.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/gate/setup.h"

typedef struct {
    BnGate *gate;
    const BnLinks *links;
    BnIntent intent;
    BnExplanation *out;
    BnStat stat; /* of out->reached, if it exists */
} Walk;

void bn_explanation_clear(BnExplanation *outcome)
{
    bn_verdict_clear(&outcome->verdict);
    g_clear_pointer(&outcome->reached, g_free);
}

static int judge(const Walk *walk, BnOp op)
{
    BnTarget target = {.paths = (char *[]){walk->out->reached, NULL}, .stat = walk->stat};

    op.path = walk->out->reached;
    op.target = &target;
    op.intent = walk->intent;
    int result = bn_gate_judge(walk->gate, &op, &walk->out->verdict);
    g_free(op.answer);
    return result;
}

static bool is_outside(const Walk *walk)
{
    return walk->out->reached[0] == '/';
}

/* Takes over `path`. A hidden name counts as missing, as it does in the view. */
static int go_to(Walk *walk, char *path, bool leads_on)
{
    BnStore *store = walk->links->store;

    g_free(walk->out->reached);
    walk->out->reached = path;
    walk->out->exists = false;
    if (is_outside(walk))
        return 0;

    int result = store->ops->stat(store, path, &walk->stat);
    bool is_dir = result == 0 ? S_ISDIR(walk->stat.st.st_mode) : leads_on;
    if (*path && judge(walk, (BnOp){BN_OP_SEE, .make.mode = is_dir ? S_IFDIR : 0}) < 0)
        return 0;
    walk->out->exists = result == 0;
    return result == -ENOENT ? 0 : result;
}

static int go_through_link(Walk *walk, bool leads_on)
{
    BnStore *store = walk->links->store;
    const char *path = walk->out->reached;
    g_autofree char *target = NULL;
    g_auto(BnLinkEnd) end = {0};
    int result = store->ops->readlink(store, path, &target);

    if (result == 0)
        result = judge(walk, (BnOp){.kind = BN_OP_READLINK});
    if (result < 0)
        return result;
    bn_links_resolve(walk->links, path, target, &end);
    if (end.error < 0 && !end.outward)
        return end.error;
    return go_to(walk, g_steal_pointer(&end.path), leads_on);
}

/* `path` is absolute. A guard holds nothing, and nothing can be made in one. */
static int meet_guard(Walk *walk, const char *path)
{
    go_to(walk, g_canonicalize_filename(path, "/"), false);
    bn_verdict_set(&walk->out->verdict, &(BnVerdict){BN_REASON_GUARD, .path = walk->out->reached});
    return walk->intent == BN_INTENT_WRITE ? -EACCES : -ENOENT;
}

static int open_file(const Walk *walk)
{
    bool writes = walk->intent == BN_INTENT_WRITE;

    if (!walk->out->exists)
        return writes ? judge(walk, (BnOp){BN_OP_MAKE, .make.mode = S_IFREG}) : -ENOENT;
    return judge(walk, (BnOp){BN_OP_OPEN, .flags = writes ? O_WRONLY : O_RDONLY});
}

/* Returns 0 with the walk at the end of `path`, or outside where `follow` allows that. */
static int walk_path(Walk *walk, const char *path)
{
    const char *root = walk->links->aliases[0];
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    int result = go_to(walk, g_strdup(""), true);

    for (char **name = names; *name && result == 0 && !is_outside(walk); name++) {
        const char *at = walk->out->reached;
        bool up = g_str_equal(*name, "..");

        if (!**name || g_str_equal(*name, "."))
            continue;
        if (up && !*at) {
            g_autofree char *rest = g_strjoinv("/", name);
            g_autofree char *outside = g_canonicalize_filename(rest, root);
            const char *back = bn_path_below(root, outside);

            /* What is left has no "..", so this happens once. */
            return back ? walk_path(walk, back) : meet_guard(walk, outside);
        }
        result = go_to(walk, up ? bn_path_parent(at) : bn_path_join(at, *name), name[1] != NULL);
        if (result == 0 && walk->out->exists && S_ISLNK(walk->stat.st.st_mode))
            result = go_through_link(walk, name[1] != NULL);
    }
    return result;
}

static const char *below_an_alias(const BnLinks *links, const char *path)
{
    const char *inside = NULL;

    for (const char *const *alias = links->aliases; !inside && alias && *alias; alias++)
        inside = bn_path_below(*alias, path);
    return inside;
}

void bn_gate_explain(BnGate *gate, const char *path, BnIntent intent, BnExplanation *out)
{
    Walk walk = {gate, bn_gate_links(gate), .intent = intent, .out = out};
    g_autofree char *tidy = g_canonicalize_filename(path, "/");
    const char *inside = *path == '/' ? below_an_alias(walk.links, path) : path;

    *out = (BnExplanation){0};
    if (!inside)
        inside = below_an_alias(walk.links, tidy);
    out->result = inside ? walk_path(&walk, inside) : meet_guard(&walk, path);
    if (out->result == 0 && !is_outside(&walk))
        out->result = open_file(&walk);
}
