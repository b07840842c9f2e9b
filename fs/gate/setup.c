#include "fs/gate/setup.h"

#include "fs/base/path.h"
#include "fs/gate/rules.h"
#include "fs/host/host.h"
#include "fs/host/libgit2.h"

static void add_list(BnGate *gate, BnReason reason, const char *setting, const BnRules *rules)
{
    if (!bn_rules_empty(rules))
        gate->lists[gate->n_lists++] = (BnRuleList){reason, setting, rules};
}

static bool is_hidden(void *gate, const char *path, bool is_dir)
{
    return bn_is_hidden(gate, path, is_dir, NULL);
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

static BnKnownRepos *repos_of(const BnGateSetup *setup)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_addv(builder, (const char **)setup->aliases);
    g_strv_builder_add_many(builder, setup->view_path, NULL);
    g_auto(GStrv) aliases = g_strv_builder_end(builder);
    return bn_known_repos_new(setup->store, (const char *const *)aliases, setup->workspace,
                              setup->kind == BN_GATE_WORKSPACE);
}

BnGate *bn_gate_new(const BnGateSetup *setup)
{
    const BnSettings *settings = setup->settings;
    const char *root = bn_root_path(setup->store->shown);
    guint more = setup->protect ? setup->protect->len : 0;
    BnGate *gate = g_new0(BnGate, 1);

    gate->private = setup->kind == BN_GATE_PRIVATE;
    /* --read-only is about the workspace: a sandbox's own home stays writable. */
    gate->read_only = settings->read_only && !gate->private;
    gate->is_root = geteuid() == 0;
    gate->gid = getegid();
    gate->lists = g_new(BnRuleList, 4 + more);
    gate->store = setup->store;
    gate->settings = settings;
    gate->audit = setup->audit;
    gate->workspace = g_strdup(setup->workspace);
    gate->copies = setup->store->can & BN_STORE_COPIES;
    gate->links = links_of(gate, setup);
    gate->hard_links = bn_hard_links_new(setup->store);

    if (setup->kind == BN_GATE_WORKSPACE) {
        gate->log_base = g_strdup("");
        gate->own_files =
            bn_rules_for_paths(setup->workspace, setup->hidden, "beneath's own files");
        add_list(gate, BN_REASON_HIDE, NULL, gate->own_files);
        add_list(gate, BN_REASON_HIDE, "hide", settings->hide);
        add_list(gate, BN_REASON_DENY, "deny", settings->deny);
        if (!gate->copies)
            add_list(gate, BN_REASON_PROTECT, "protect", settings->protect);
        for (guint i = 0; i < more; i++)
            add_list(gate, BN_REASON_PROTECT, "protect", setup->protect->pdata[i]);
    } else {
        gate->log_base = g_strdup(setup->view_path ? setup->view_path : root);
    }

    if (setup->kind != BN_GATE_PRIVATE && settings->protect_repositories)
        gate->repos = repos_of(setup);
    /* A mount's questions come from behind the wall. */
    if (setup->audit && gate->repos)
        bn_libgit2_stand_by();
    if (setup->kind == BN_GATE_WORKSPACE && !gate->copies &&
        !bn_rules_empty(settings->protect_untracked))
        gate->tracked = bn_tracked_new(setup->store);
    return gate;
}

bool bn_gate_conclude(BnGate *gate)
{
    const BnInquiry inquiry = {gate->repos, gate->store, gate->store, gate->workspace};
    BnAsk ask = {.operation = "leave", .audit = gate->audit};

    if (!gate->repos || gate->copies || !gate->audit)
        return false;
    gate->concluded = true;

    g_autoptr(GPtrArray) dirs = bn_known_repos_fresh_dirs(gate->repos);
    for (guint i = 0; i < dirs->len; i++) {
        g_autoptr(GPtrArray) paths = bn_runs_candidates(gate->store, dirs->pdata[i]);

        for (guint j = 0; j < paths->len; j++) {
            g_autofree char *what = bn_runs_what(&inquiry, paths->pdata[j]);
            if (what)
                bn_note(gate, &ask,
                        (BnVerdict){BN_REASON_NEW_REPOSITORY, paths->pdata[j], .detail = what});
        }
    }
    bn_ask_finish(&ask);
    return dirs->len > 0;
}

const BnLinks *bn_gate_links(const BnGate *gate)
{
    return &gate->links;
}

void bn_gate_free(BnGate *gate)
{
    if (!gate)
        return;
    if (!gate->concluded)
        bn_gate_conclude(gate);
    bn_known_repos_free(gate->repos);
    g_free(gate->lists);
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

static void add_resolved(GPtrArray *paths, const char *path)
{
    g_ptr_array_add(paths, g_canonicalize_filename(path, NULL));
    g_ptr_array_add(paths, bn_host_resolve_loosely(path));
}

BnGate *bn_workspace_gate(const BnWorkspace *workspace, BnGateSetup setup)
{
    const BnSettings *settings = setup.settings;
    g_autoptr(GPtrArray) aliases = g_ptr_array_new_null_terminated(4, NULL, TRUE);
    g_autoptr(GPtrArray) hidden = g_ptr_array_new_null_terminated(8, g_free, TRUE);
    g_autofree char *state = bn_host_state_path();
    g_autofree char *runtime = bn_host_runtime_path();
    g_autofree char *config = g_build_filename(g_get_user_config_dir(), "beneath", NULL);

    g_ptr_array_add(aliases, (char *)workspace->path);
    g_ptr_array_add(aliases, workspace->given);
    g_ptr_array_extend(aliases, settings->seen_at, NULL, NULL);

    add_resolved(hidden, state);
    add_resolved(hidden, runtime);
    add_resolved(hidden, config);
    if (settings->config_path)
        add_resolved(hidden, settings->config_path);

    setup.kind = BN_GATE_WORKSPACE;
    setup.workspace = workspace->path;
    setup.aliases = (const char *const *)aliases->pdata;
    setup.hidden = (const char *const *)hidden->pdata;
    return bn_gate_new(&setup);
}
