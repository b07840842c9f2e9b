#include "fs/gate/rename.h"

#include "fs/base/path.h"
#include "fs/gate/rules.h"

typedef struct {
    BnGate *gate;
    BnAsk *ask;
    const char *from;
    const char *to;
    bool patterned; /* some pattern may match beneath either path */
    bool refused;
    atomic_bool disturbed;
} Move;

static bool may_match_beneath(const BnRules *rules, const char *from, const char *to)
{
    return bn_rules_may_match_beneath(rules, from) || bn_rules_may_match_beneath(rules, to);
}

static bool any_may_match_beneath(const BnGate *gate, const char *from, const char *to)
{
    for (size_t i = 0; i < gate->n_lists; i++) {
        if (may_match_beneath(gate->lists[i].rules, from, to))
            return true;
    }
    return gate->tracked && may_match_beneath(gate->settings->protect_untracked, from, to);
}

/* Whether anything that is moved from beneath `from` to beneath `to` could be refused. */
static bool worth_a_walk(const BnGate *gate, const char *from, const char *to)
{
    return (gate->repos && !gate->copies) || gate->settings->refuse_outward_links ||
           any_may_match_beneath(gate, from, to);
}

/* All that a repository protects lies beneath a name that it is known by, or is a known source. */
static int move_inner_name(const Move *move, const char *from, const char *to, mode_t type)
{
    BnGate *gate = move->gate;
    int result = 0;

    if (move->patterned)
        result = bn_touch_patterns(gate, move->ask, from, type, BN_TOUCH_LEAVE);
    if (result == 0 && move->patterned)
        result = bn_touch_patterns(gate, move->ask, to, type, BN_TOUCH_ARRIVE);
    if (result == 0 && gate->repos && !gate->copies && bn_known_repos_founded_by(gate->repos, from))
        result = bn_refuse_part(gate, move->ask, from, BN_WHAT_DIRECTORY);
    if (result == 0 && S_ISLNK(type) &&
        g_strcmp0(bn_part_of(gate, to, true).what, BN_WHAT_LINK) == 0)
        result = bn_refuse_part(gate, move->ask, to, BN_WHAT_LINK);
    if (result == 0 && S_ISLNK(type) && gate->settings->refuse_outward_links)
        result = bn_move_link(gate, move->ask, from, to);
    return result;
}

static int visit(const char *path, const BnEntry *entry, void *data)
{
    Move *move = data;
    g_autofree char *to = bn_path_join(move->to, bn_path_below(move->from, path));

    move->refused = move_inner_name(move, path, to, entry->type) < 0;
    if (move->refused)
        return -EACCES;
    return S_ISDIR(entry->type) && worth_a_walk(move->gate, path, to) ? 0 : BN_WALK_SKIP;
}

void bn_rename_disturb(BnGate *gate, const char *path)
{
    for (const GSList *link = gate->walks; link; link = link->next) {
        Move *move = link->data;
        if (bn_path_below(move->from, path) || bn_path_below(path, move->from) ||
            bn_path_below(path, move->to))
            move->disturbed = true;
    }
}

/* Other requests go on during the walk. It stands unless one of them concerned these paths. */
static int move_tree(Move *move)
{
    BnGate *gate = move->gate;

    if (!worth_a_walk(gate, move->from, move->to))
        return 0;
    move->patterned = any_may_match_beneath(gate, move->from, move->to);
    gate->walks = g_slist_prepend(gate->walks, move);
    bn_ask_pause(move->ask);
    int result = bn_store_walk(gate->store, move->from, visit, move);
    bn_ask_resume(move->ask);
    gate->walks = g_slist_remove(gate->walks, move);

    if (move->disturbed)
        return BN_AGAIN;
    if (result != -EACCES || move->refused)
        return result;
    /* Otherwise a chmod would hide a ruled file from the walk. */
    return bn_refuse(gate, move->ask,
                     (BnVerdict){BN_REASON_PROTECT, move->from,
                                 .detail = "holds a directory that cannot be listed"});
}

static int judge_move(BnGate *gate, BnAsk *ask, const char *from, const char *to, bool exchange)
{
    BnStat stat;
    int result = gate->store->ops->stat(gate->store, from, &stat);

    if (result < 0)
        return result;
    /* git writes NAME.lock and renames it. With one name, it cannot be written again but as NAME.
     */
    bool from_lock = stat.st.st_nlink == 1 && g_str_has_prefix(from, to) &&
                     g_str_equal(from + strlen(to), ".lock");
    mode_t type = stat.st.st_mode;
    result = bn_touch(gate, ask, from, type, BN_TOUCH_LEAVE);
    if (result == 0)
        result = bn_touch_arriving(gate, ask, to, type, gate->store, from_lock ? from : NULL);
    if (result == 0 && S_ISLNK(type))
        result = bn_move_link(gate, ask, from, to);
    if (result < 0 || !S_ISDIR(type))
        return result;
    /* A second walk would not see what outdates the first. */
    if (exchange)
        ask->pauses = G_MAXINT;
    return move_tree(&(Move){gate, ask, from, to, .refused = false});
}

int bn_judge_rename(BnGate *gate, BnAsk *ask, const char *from, const char *to, bool exchange)
{
    int result = judge_move(gate, ask, from, to, exchange);

    return result == 0 && exchange ? judge_move(gate, ask, to, from, exchange) : result;
}
