/* The rules, as they bear on one name. */
#include <string.h>

#include "fs/gate/internal.h"

/* A new link could stand in for a directory that a rule names, or names on its way. */
static const BnRule *match(const BnRules *rules, const char *path, mode_t type, BnTouch touch)
{
    const BnRule *rule = bn_rules_match(rules, path, S_ISDIR(type));

    if (rule || !S_ISLNK(type) || (touch != BN_TOUCH_MAKE && touch != BN_TOUCH_ARRIVE))
        return rule;
    rule = bn_rules_match(rules, path, true);
    return rule ? rule : bn_rules_lead_through(rules, path);
}

static BnFinding by_rule(BnReason reason, const char *list, const char *path, const BnRule *rule)
{
    return (BnFinding){reason, path, .detail = rule->pattern, .origin = rule->origin, .list = list};
}

int bn_gate_see(BnGate *gate, const BnAsk *ask, const char *path, bool is_dir)
{
    for (size_t i = 0; i < gate->n_lists && gate->lists[i].reason == BN_REASON_HIDE; i++) {
        const BnRule *rule = bn_rules_match(gate->lists[i].rules, path, is_dir);
        if (!rule)
            continue;
        if (ask->verdict)
            bn_gate_refuse(gate, ask, by_rule(BN_REASON_HIDE, gate->lists[i].setting, path, rule));
        return -ENOENT;
    }
    return 0;
}

static int touch_untracked(BnGate *gate, const BnAsk *ask, const char *path, mode_t type,
                           BnTouch touch)
{
    const char *list = "protect-untracked";
    const BnRule *rule = match(gate->settings->protect_untracked, path, type, touch);

    if (!rule)
        return 0;
    if (!bn_tracked_has(gate->tracked, ask, path, touch == BN_TOUCH_MAKE))
        return bn_gate_refuse(gate, ask, by_rule(BN_REASON_PROTECT, list, path, rule));
    if (!S_ISDIR(type))
        bn_gate_note(gate, ask, by_rule(BN_REASON_TRACKED, list, path, rule));
    return 0;
}

int bn_gate_touch_patterns(BnGate *gate, const BnAsk *ask, const char *path, mode_t type,
                           BnTouch touch)
{
    for (size_t i = 0; i < gate->n_lists; i++) {
        const BnRuleList *list = &gate->lists[i];
        if (touch == BN_TOUCH_READ && list->reason == BN_REASON_PROTECT)
            break;
        const BnRule *rule = match(list->rules, path, type, touch);
        if (rule)
            return bn_gate_refuse(gate, ask, by_rule(list->reason, list->setting, path, rule));
    }
    if (touch == BN_TOUCH_READ || !gate->tracked)
        return 0;
    return touch_untracked(gate, ask, path, type, touch);
}

static bool protection_allows(BnProtection protection, mode_t type, BnTouch touch)
{
    switch (protection) {
    case BN_PROTECT_NONE:
        return true;
    case BN_PROTECT_REFLOG:
        return touch == BN_TOUCH_ARRIVE && S_ISREG(type);
    case BN_PROTECT_CONFIG:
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

int bn_gate_refuse_part(BnGate *gate, const BnAsk *ask, const char *path, const char *what)
{
    return bn_gate_refuse(
        gate, ask,
        (BnFinding){BN_REASON_PROTECT, path, .detail = what, .origin = BN_SETTING_REPOSITORIES});
}

static BnPart part_of(BnGate *gate, const char *path)
{
    if (gate->repos)
        return bn_known_repos_part(gate->repos, path);
    if (gate->draft_repos && strstr(path, "worktrees/")) {
        BnPart part = bn_known_repos_part(gate->draft_repos, path);
        if (g_strcmp0(part.what, BN_DETAIL_WORKTREE) == 0)
            return part;
    }
    return (BnPart){BN_PROTECT_NONE, NULL};
}

int bn_gate_touch(BnGate *gate, const BnAsk *ask, const char *path, mode_t type, BnTouch touch)
{
    int result = bn_gate_touch_patterns(gate, ask, path, type, touch);

    if (result < 0 || touch == BN_TOUCH_READ)
        return result;
    BnPart part = part_of(gate, path);
    if (protection_allows(part.protection, type, touch))
        return 0;
    return bn_gate_refuse_part(gate, ask, path, part.what);
}

bool bn_gate_is_config(BnGate *gate, const char *path)
{
    return gate->repos && bn_known_repos_part(gate->repos, path).protection == BN_PROTECT_CONFIG;
}
