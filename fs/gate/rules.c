#include "fs/gate/rules.h"

#include "fs/repo/protect/placeholder.h"

int bn_refuse(BnGate *gate, BnAsk *ask, BnVerdict verdict)
{
    bn_ask_report(ask, &verdict, false, gate->log_base);
    if (verdict.reason == BN_REASON_READ_ONLY)
        return -EROFS;
    return verdict.reason == BN_REASON_SPECIAL ? -EPERM : -EACCES;
}

int bn_refuse_part(BnGate *gate, BnAsk *ask, const char *path, const char *what)
{
    return bn_refuse(
        gate, ask,
        (BnVerdict){BN_REASON_PROTECT, path, .detail = what, .origin = BN_SETTING_REPOSITORIES});
}

void bn_note(BnGate *gate, BnAsk *ask, BnVerdict verdict)
{
    bn_ask_report(ask, &verdict, true, gate->log_base);
}

/* A new link could stand in for a directory that a rule names, or names on its way. */
static const BnRule *match(const BnRules *rules, const char *path, mode_t type, BnTouch touch)
{
    const BnRule *rule = bn_rules_match(rules, path, S_ISDIR(type));

    if (rule || !S_ISLNK(type) || (touch != BN_TOUCH_MAKE && touch != BN_TOUCH_ARRIVE))
        return rule;
    rule = bn_rules_match(rules, path, true);
    return rule ? rule : bn_rules_lead_through(rules, path);
}

static BnVerdict by_rule(BnReason reason, const char *list, const char *path, const BnRule *rule)
{
    return (BnVerdict){reason, path, .detail = rule->pattern, .origin = rule->origin, .list = list};
}

bool bn_is_hidden(const BnGate *gate, const char *path, bool is_dir, BnVerdict *why)
{
    for (size_t i = 0; i < gate->n_lists && gate->lists[i].reason == BN_REASON_HIDE; i++) {
        const BnRule *rule = bn_rules_match(gate->lists[i].rules, path, is_dir);
        if (rule && why) {
            BnVerdict found = by_rule(BN_REASON_HIDE, gate->lists[i].setting, path, rule);
            bn_verdict_set(why, &found);
        }
        if (rule)
            return true;
    }
    return false;
}

static bool is_placeholder(BnGate *gate, BnAsk *ask, const char *path, mode_t type, BnTouch touch)
{
    return touch == BN_TOUCH_MAKE
               ? bn_placeholder_is_made(ask->caller.command, type)
               : touch == BN_TOUCH_REMOVE && bn_placeholder_at(gate->store, path);
}

static int touch_untracked(BnGate *gate, BnAsk *ask, const char *path, mode_t type, BnTouch touch)
{
    const char *list = "protect-untracked";
    const BnRule *rule = match(gate->settings->protect_untracked, path, type, touch);

    int result = rule && touch == BN_TOUCH_MAKE ? bn_ask_inspect(ask, false) : 0;
    if (!rule || result < 0 || is_placeholder(gate, ask, path, type, touch))
        return result;
    if (!bn_tracked_has(gate->tracked, path, touch == BN_TOUCH_MAKE ? ask->caller.command : NULL))
        return bn_refuse(gate, ask, by_rule(BN_REASON_PROTECT, list, path, rule));
    if (!S_ISDIR(type))
        bn_note(gate, ask, by_rule(BN_REASON_TRACKED, list, path, rule));
    return 0;
}

int bn_touch_patterns(BnGate *gate, BnAsk *ask, const char *path, mode_t type, BnTouch touch)
{
    for (size_t i = 0; i < gate->n_lists; i++) {
        const BnRuleList *list = &gate->lists[i];
        if (touch == BN_TOUCH_READ && list->reason == BN_REASON_PROTECT)
            break;
        const BnRule *rule = match(list->rules, path, type, touch);
        if (rule)
            return bn_refuse(gate, ask, by_rule(list->reason, list->setting, path, rule));
    }
    if (touch == BN_TOUCH_READ || !gate->tracked)
        return 0;
    return touch_untracked(gate, ask, path, type, touch);
}

static bool protection_allows(BnProtection protection, mode_t type, BnTouch touch)
{
    switch (protection) {
    case BN_PROTECT_NONE:
    case BN_PROTECT_INERT:
    case BN_PROTECT_UNKNOWN:
        return true;
    case BN_PROTECT_OPTIONS:
        return touch == BN_TOUCH_REMOVE ||
               (S_ISREG(type) && touch != BN_TOUCH_LEAVE && touch != BN_TOUCH_ARRIVE);
    case BN_PROTECT_REFLOG:
        return touch == BN_TOUCH_ARRIVE && S_ISREG(type);
    case BN_PROTECT_CONTENT:
        return touch == BN_TOUCH_INSTALL || (touch == BN_TOUCH_CHMOD && S_ISREG(type));
    case BN_PROTECT_WAY:
    case BN_PROTECT_PILLAR:
        return S_ISDIR(type) && touch != BN_TOUCH_LEAVE && touch != BN_TOUCH_ARRIVE &&
               (protection == BN_PROTECT_WAY || touch != BN_TOUCH_REMOVE);
    case BN_PROTECT_ALL:
        break;
    }
    return false;
}

/*
 * A draft is judged when it is applied, but for the records of other worktrees. Holding their
 * removal back then would be too late: `git gc` may have dropped the objects that they kept alive.
 */
BnPart bn_part_of(BnGate *gate, const char *path, bool is_link)
{
    const BnPart nothing = {BN_PROTECT_NONE, NULL};

    if (!gate->repos || (gate->copies && !strstr(path, "worktrees/")))
        return nothing;
    BnPart part = bn_known_repos_part(gate->repos, path, is_link);
    return !gate->copies || g_strcmp0(part.what, BN_DETAIL_WORKTREE) == 0 ? part : nothing;
}

int bn_touch(BnGate *gate, BnAsk *ask, const char *path, mode_t type, BnTouch touch)
{
    bool goes = touch == BN_TOUCH_REMOVE || touch == BN_TOUCH_LEAVE;
    int result = bn_touch_patterns(gate, ask, path, type, touch);

    if (result < 0 || touch == BN_TOUCH_READ)
        return result;
    BnPart part = bn_part_of(gate, path, S_ISLNK(type) && !goes);
    if (part.protection > BN_PROTECT_UNKNOWN && bn_placeholder_suits(path, type) &&
        ((result = bn_ask_inspect(ask, false)) < 0 || is_placeholder(gate, ask, path, type, touch)))
        return result;
    if (part.protection == BN_PROTECT_UNKNOWN && !goes)
        bn_note(gate, ask, (BnVerdict){BN_REASON_UNKNOWN_NAME, path, .detail = part.what});
    return protection_allows(part.protection, type, touch)
               ? 0
               : bn_refuse_part(gate, ask, path, part.what);
}

int bn_touch_arriving(BnGate *gate, BnAsk *ask, const char *path, mode_t type, BnStore *coming,
                      const char *source)
{
    BnPart part = source && S_ISREG(type) ? bn_part_of(gate, path, false) : (BnPart){0};
    bool installs = part.protection == BN_PROTECT_CONTENT || part.protection == BN_PROTECT_OPTIONS;
    int result = bn_touch(gate, ask, path, type, installs ? BN_TOUCH_INSTALL : BN_TOUCH_ARRIVE);

    if (result < 0 || !installs)
        return result;
    g_autofree char *objection = bn_runs_object_to_content(
        &(BnInquiry){gate->repos, gate->store, coming, gate->workspace}, part, path, source);
    if (objection && g_str_equal(part.what, BN_WHAT_CONFIG))
        return bn_refuse(gate, ask, (BnVerdict){BN_REASON_GIT_CONFIG, path, .detail = objection});
    return objection ? bn_refuse_part(gate, ask, path, objection) : 0;
}

static bool is_outward(BnGate *gate, const char *path, const char *target)
{
    g_auto(BnLinkEnd) end = {0};

    if (!gate->private)
        bn_links_resolve(&gate->links, path, target, &end);
    return end.outward;
}

int bn_put_link(BnGate *gate, BnAsk *ask, const char *path, const char *target)
{
    BnVerdict verdict = {BN_REASON_NEW_OUTWARD_LINK, path, .target = target};

    if (!is_outward(gate, path, target))
        return 0;
    if (gate->settings->refuse_outward_links)
        return bn_refuse(gate, ask, verdict);
    bn_note(gate, ask, verdict);
    return 0;
}

int bn_move_link(BnGate *gate, BnAsk *ask, const char *from, const char *to)
{
    g_autofree char *target = NULL;
    int result = gate->store->ops->readlink(gate->store, from, &target);

    if (result < 0 || is_outward(gate, from, target))
        return result;
    return bn_put_link(gate, ask, to, target);
}
