/* Making a gate. It takes the same short time whatever the size of the workspace. */
#include "fs/base/path.h"
#include "fs/gate/internal.h"
#include "fs/host/libgit2.h"

static void add_list(BnGate *gate, BnReason reason, const char *setting, const BnRules *rules)
{
    if (!bn_rules_empty(rules))
        gate->lists[gate->n_lists++] = (BnRuleList){reason, setting, rules};
}

static BnRules *own_files_in(const char *root, const char *const *hidden)
{
    BnRules *rules = bn_rules_new();

    for (; hidden && *hidden; hidden++) {
        const char *inside = bn_path_below(root, *hidden);
        if (!inside)
            continue;
        g_autofree char *pattern = *inside ? bn_rules_literal(inside) : g_strdup("*");
        bn_rules_add(rules, pattern, "beneath's own files", NULL);
    }
    return rules;
}

static bool is_hidden(void *data, const char *path, bool is_dir)
{
    const BnAsk quietly = {0};

    return bn_gate_see(data, &quietly, path, is_dir) < 0;
}

static BnLinks links_of(BnGate *gate, const BnGateSetup *setup)
{
    g_autoptr(GStrvBuilder) follow = g_strv_builder_new();

    for (guint i = 0; i < setup->settings->follow->len; i++)
        g_strv_builder_add(follow, setup->settings->follow->pdata[i]);
    if (setup->follow)
        g_strv_builder_addv(follow, (const char **)setup->follow);
    return (BnLinks){
        .store = setup->store,
        .view_path = g_strdup(setup->view_path),
        .aliases = (const char *const *)g_strdupv((GStrv)setup->aliases),
        .follow = (const char *const *)g_strv_builder_end(follow),
        .opaque = setup->settings->links == BN_LINKS_OPAQUE,
        .sandboxed = setup->sandboxed,
        .hidden = is_hidden,
        .data = gate,
    };
}

BnGate *bn_gate_new(const BnGateSetup *setup)
{
    const BnSettings *settings = setup->settings;
    const char *root = bn_root_path(setup->store->shown);
    BnGate *gate = g_new0(BnGate, 1);

    gate->kind = setup->kind;
    gate->store = setup->store;
    gate->settings = settings;
    gate->audit = setup->audit;
    gate->workspace = g_strdup(setup->workspace);
    gate->draft = bn_store_is_draft(setup->store);
    gate->links = links_of(gate, setup);
    gate->hard_links = bn_hard_links_new(setup->store);

    if (setup->kind == BN_GATE_WORKSPACE) {
        gate->log_base = g_strdup("");
        gate->own_files = own_files_in(setup->workspace, setup->hidden);
        add_list(gate, BN_REASON_HIDE, NULL, gate->own_files);
        add_list(gate, BN_REASON_HIDE, "hide", settings->hide);
        add_list(gate, BN_REASON_DENY, "deny", settings->deny);
        if (!gate->draft)
            add_list(gate, BN_REASON_PROTECT, "protect", settings->protect);
    } else {
        gate->log_base = g_strdup(setup->view_path ? setup->view_path : root);
    }

    if (setup->kind != BN_GATE_PRIVATE && settings->protect_repositories)
        *(gate->draft ? &gate->draft_repos : &gate->repos) = bn_known_repos_new(setup);
    /* A mount's questions come from behind the wall. */
    if (setup->audit && (gate->repos || gate->draft_repos))
        bn_libgit2_stand_by();
    if (setup->kind == BN_GATE_WORKSPACE && !gate->draft &&
        !bn_rules_empty(settings->protect_untracked))
        gate->tracked = bn_tracked_new(setup->store);
    return gate;
}

void bn_gate_free(BnGate *gate)
{
    if (!gate)
        return;
    bn_gate_conclude(gate);
    bn_known_repos_free(gate->repos);
    bn_known_repos_free(gate->draft_repos);
    bn_tracked_free(gate->tracked);
    g_free(gate->workspace);
    bn_hard_links_free(gate->hard_links);
    bn_rules_free(gate->own_files);
    g_free((char *)gate->links.view_path);
    g_strfreev((GStrv)gate->links.aliases);
    g_strfreev((GStrv)gate->links.follow);
    g_free(gate->log_base);
    g_free(gate);
}

BnStore *bn_gate_store(const BnGate *gate)
{
    return gate->store;
}
