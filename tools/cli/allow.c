#include <stdio.h>

#include "fs/base/json.h"
#include "fs/sandbox/net/control.h"
#include "tools/cli/cli.h"
#include "tools/cli/current.h"

static GPtrArray *read_entries(const BnCall *call, GError **error)
{
    g_autoptr(GPtrArray) hosts = bn_hosts_new();
    g_autoptr(GError) cause = NULL;

    for (char **entry = call->argv; *entry; entry++) {
        if (!bn_hosts_add(hosts, *entry, "", call->settings->host_sets, &cause)) {
            bn_fail_usage(error, "%s", cause->message);
            return NULL;
        }
    }
    return g_steal_pointer(&hosts);
}

static void print_json(const BnWorkspace *workspace, const GPtrArray *hosts,
                       const GPtrArray *sandboxes)
{
    g_autoptr(JsonBuilder) json = json_builder_new();

    json_builder_begin_object(json);
    bn_json_text(json, "workspace", workspace->path);
    json_builder_set_member_name(json, "hosts");
    json_builder_begin_array(json);
    for (guint i = 0; i < hosts->len; i++)
        json_builder_add_string_value(json, ((const BnHostRule *)hosts->pdata[i])->text);
    json_builder_end_array(json);
    json_builder_set_member_name(json, "sandboxes");
    json_builder_begin_array(json);
    for (guint i = 0; i < sandboxes->len; i++) {
        const BnRunningList *running = sandboxes->pdata[i];

        json_builder_begin_object(json);
        bn_json_int(json, "pid", running->pid);
        bn_json_text(json, "error", running->failure ? running->failure->message : NULL);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
    json_builder_end_object(json);
    bn_json_print(json);
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) hosts = read_entries(call, &error);
    g_autoptr(BnWorkspace) workspace =
        hosts ? bn_cli_current_workspace(call->workspace, &error) : NULL;
    if (!workspace)
        return bn_cli_report(error);

    g_autoptr(GPtrArray) sandboxes = bn_net_control_call(workspace, hosts);
    guint told = 0;
    for (guint i = 0; i < sandboxes->len; i++) {
        const BnRunningList *running = sandboxes->pdata[i];

        if (running->failure)
            bn_say("the run with pid %d: %s", running->pid, running->failure->message);
        else
            told++;
    }
    if (call->json)
        print_json(workspace, hosts, sandboxes);
    for (guint i = 0; i < hosts->len && told > 0 && !call->json; i++)
        printf("allowed %s in %u running sandbox%s\n", ((const BnHostRule *)hosts->pdata[i])->text,
               told, told == 1 ? "" : "es");
    if (sandboxes->len == 0)
        bn_say("no sandbox with an allow-list runs in %s, or this is one: `allow` works only from "
               "outside. For later runs, use --allow-host or mount.conf.",
               workspace->path);
    return told > 0 && told == sandboxes->len ? 0 : BN_ERROR_FAILED;
}

const BnVerb bn_verb_allow = {
    .name = "allow",
    .arguments = "NAME[:PORT]...",
    .summary = "Add a host to the allow-lists of running sandboxes",
    .example = "beneath allow docs.example.org\nbeneath allow '*.example.org' git.example.org:22",
    .takes = BN_TAKES_CONFIG | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .min_args = 1,
    .max_args = -1,
    .run = run,
};
