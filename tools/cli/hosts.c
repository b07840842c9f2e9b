#include "tools/cli/hosts.h"

#include <stdio.h>
#include <string.h>

#include "fs/base/text.h"
#include "fs/log/location.h"
#include "fs/policy/address.h"
#include "fs/sandbox/net/control.h"

enum {
    PORT_HTTPS = 443
};

/* What the log says of one HOST:PORT. */
typedef struct {
    BnEndpoint endpoint;
    bool reached;
    gint64 refusals;
    char *last_refusal; /* its detail; NULL if the host was reached since */
} History;

static void history_free(void *data)
{
    g_free(((History *)data)->last_refusal);
    g_free(data);
}

static void add_record(GTree *histories, JsonObject *record)
{
    g_autofree char *operation = bn_record_text(record, "operation");
    g_autofree char *path = bn_record_text(record, "path");
    BnEndpoint endpoint;

    if (g_strcmp0(operation, BN_OPERATION_CONNECT) != 0 || !path ||
        !bn_endpoint_parse(path, strlen(path), &endpoint, NULL))
        return;

    g_autofree char *text = bn_endpoint_text(&endpoint);
    History *history = g_tree_lookup(histories, text);
    if (!history) {
        history = g_memdup2(&(History){.endpoint = endpoint}, sizeof *history);
        g_tree_insert(histories, g_steal_pointer(&text), history);
    }
    g_clear_pointer(&history->last_refusal, g_free);
    if (bn_record_number(record, "allowed")) {
        history->reached = true;
    } else {
        history->refusals += CLAMP(bn_record_number(record, "count"), 1, G_MAXINT32);
        history->last_refusal = bn_record_text(record, "detail");
    }
}

/* Maps HOST:PORT to its History. */
static GTree *read_histories(BnRecords *records, GError **error)
{
    GTree *histories = g_tree_new_full(bn_text_compare, NULL, g_free, history_free);

    for (JsonObject *record; (record = bn_records_next(records, error)); json_object_unref(record))
        add_record(histories, record);
    return histories;
}

static void add_history(JsonBuilder *json, const History *history)
{
    bn_json_text(json, "host", history->endpoint.host);
    bn_json_int(json, "port", history->endpoint.port);
    bn_json_bool(json, "reached", history->reached);
    bn_json_int(json, "refusals", history->refusals);
}

void bn_cli_list_hosts(BnRecords *records, bool json, GError **error)
{
    g_autoptr(GTree) histories = read_histories(records, error);

    for (GTreeNode *node = g_tree_node_first(histories); node; node = g_tree_node_next(node)) {
        const History *history = g_tree_node_value(node);
        g_autoptr(JsonBuilder) builder = json_builder_new();

        if (json) {
            add_history(json_builder_begin_object(builder), history);
            bn_json_print(json_builder_end_object(builder));
        } else {
            printf("%s  %s\n", history->reached ? "reached" : "refused",
                   (const char *)g_tree_node_key(node));
        }
    }
    if (g_tree_nnodes(histories) == 0 && !json && !*error)
        bn_say("no host has been logged. Only a run with --allow-host logs them; '*' allows any.");
}

static GTree *read_own_histories(const BnCall *call, const BnWorkspace *workspace)
{
    g_autofree char *path = bn_workspace_log_path(workspace, call->settings);
    g_autoptr(BnRecords) records = bn_records_new(path);

    return read_histories(records, NULL);
}

/* HOST, HOST:PORT or a URL. Without a port, the scheme's is meant, or else 443. */
static bool parse_question(const char *typed, BnEndpoint *out, GError **error)
{
    static const struct {
        const char *scheme;
        uint16_t port;
    } usual[] = {{"http", 80}, {"ws", 80}, {"ssh", 22}, {"git", 9418}};
    g_autoptr(GUri) uri =
        strstr(typed, "://") ? g_uri_parse(typed, G_URI_FLAGS_ENCODED, NULL) : NULL;
    const char *host = uri && g_uri_get_host(uri) ? g_uri_get_host(uri) : typed;

    if (!bn_endpoint_parse(host, strlen(host), out, error))
        return false;
    if (uri && g_uri_get_port(uri) > 0)
        out->port = (uint16_t)g_uri_get_port(uri);
    for (size_t i = 0; i < G_N_ELEMENTS(usual) && uri && !out->port; i++)
        if (g_str_equal(usual[i].scheme, g_uri_get_scheme(uri)))
            out->port = usual[i].port;
    if (!out->port)
        out->port = PORT_HTTPS;
    return true;
}

static bool has_host_from_flag(const GPtrArray *hosts)
{
    for (guint i = 0; hosts && i < hosts->len; i++)
        if (g_str_has_suffix(((const BnHostRule *)hosts->pdata[i])->origin, "--allow-host"))
            return true;
    return false;
}

bool bn_cli_means_host(const BnCall *call, const BnWorkspace *workspace)
{
    const char *typed = call->argv[0];
    BnEndpoint endpoint;

    if (!parse_question(typed, &endpoint, NULL))
        return false;
    if (strchr(typed, ':') || has_host_from_flag(call->settings->hosts))
        return true;
    if (!strchr(typed, '.'))
        return false;

    g_autoptr(GTree) histories = read_own_histories(call, workspace);
    for (GTreeNode *node = g_tree_node_first(histories); node; node = g_tree_node_next(node))
        if (g_str_equal(((const History *)g_tree_node_value(node))->endpoint.host, endpoint.host))
            return true;

    g_autoptr(GPtrArray) sandboxes = bn_net_control_call(workspace, NULL);
    if (call->settings->hosts || sandboxes->len > 0)
        bn_say("%s is taken for a path; to ask about a host, add --host", typed);
    return false;
}

/* What one allow-list, or the lack of one, does with the host. */
typedef struct {
    bool allowed;
    const BnHostRule *rule;
    char *cause;
    char *remedy; /* or NULL */
} Answer;

static void answer_clear(Answer *answer)
{
    g_free(answer->cause);
    g_free(answer->remedy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

static Answer answer_by_list(const GPtrArray *hosts, const BnEndpoint *endpoint, bool running)
{
    const BnHostRule *rule = bn_hosts_match(hosts, endpoint);
    g_autofree char *entry = bn_hosts_entry_for(endpoint);
    g_autofree char *remedy =
        g_strdup_printf(running ? "`beneath allow %s` adds it" : "add --allow-host %s", entry);

    if (bn_hosts_is_local(endpoint))
        return (Answer){.cause = g_strdup("the sandbox has a loopback interface of its own"),
                        .remedy = g_strdup_printf("add --host-port %u", endpoint->port)};
    if (endpoint->is_address) {
        struct in6_addr address = bn_endpoint_address(endpoint);
        BnAddressKind kind = bn_address_kind(&address, NULL);

        if (!bn_address_may_dial(kind, rule && !rule->wildcard))
            return (Answer){.cause = g_strdup_printf("it is %s", bn_address_words(kind)),
                            .remedy = kind == BN_ADDRESS_PRIVATE ? g_steal_pointer(&remedy) : NULL};
    }
    if (!rule)
        return (Answer){.cause = g_strdup("it is not on the allow-list"),
                        .remedy = g_steal_pointer(&remedy)};
    return (Answer){
        true, rule,
        .cause = g_strdup_printf("it matches `allow-host = %s` (%s)", rule->text, rule->origin)};
}

static Answer answer_by_settings(const BnSettings *settings, const BnEndpoint *endpoint)
{
    g_autofree char *port = g_strdup_printf("%u", endpoint->port);

    if (settings->network && !settings->hosts)
        return (Answer){true, .cause = g_strdup("there is no allow-list, so the network is open")};
    if (bn_hosts_is_local(endpoint) &&
        g_ptr_array_find_with_equal_func(settings->host_ports, port, g_str_equal, NULL))
        return (Answer){true, .cause = g_strdup_printf("it matches `host-port = %s`", port)};
    if (!settings->network && !bn_hosts_is_local(endpoint))
        return (Answer){.cause = g_strdup("the network is cut off"),
                        .remedy = g_strdup("drop --no-network, or set `network = yes`")};

    g_autoptr(GPtrArray) none = bn_hosts_new();
    return answer_by_list(settings->hosts ? settings->hosts : none, endpoint, false);
}

static void say(const char *label, const char *text)
{
    g_autofree char *escaped = text ? bn_text_escape(text) : NULL;

    if (escaped)
        printf("%-12s %s\n", label, escaped);
}

/* Adds it to `json`, or without that prints it. */
static void report(JsonBuilder *json, const char *label, const Answer *answer)
{
    if (json) {
        bn_json_bool(json, "allowed", answer->allowed);
        bn_json_text(json, "rule", answer->rule ? answer->rule->text : NULL);
        bn_json_text(json, "origin", answer->rule ? answer->rule->origin : NULL);
        bn_json_text(json, "cause", answer->cause);
    } else {
        say(label, answer->allowed ? "allowed" : "refused");
        say("", answer->cause);
        say("", answer->remedy);
    }
}

static void report_running(JsonBuilder *json, const BnWorkspace *workspace,
                           const BnEndpoint *endpoint)
{
    g_autoptr(GPtrArray) sandboxes = bn_net_control_call(workspace, NULL);

    for (guint i = 0; i < sandboxes->len; i++) {
        const BnRunningList *running = sandboxes->pdata[i];

        if (running->failure) {
            bn_say("the run with pid %d: %s", running->pid, running->failure->message);
            continue;
        }
        g_auto(Answer) answer = answer_by_list(running->hosts, endpoint, true);
        g_autofree char *label = g_strdup_printf("run %d:", running->pid);
        if (json)
            bn_json_int(json_builder_begin_object(json), "pid", running->pid);
        report(json, label, &answer);
        if (json)
            json_builder_end_object(json);
    }
}

int bn_cli_explain_host(const BnCall *call, const BnWorkspace *workspace)
{
    g_autoptr(GError) error = NULL;
    BnEndpoint endpoint;

    if (!parse_question(call->argv[0], &endpoint, &error)) {
        bn_say("\"%.80s\" is no host: %s", call->argv[0], error->message);
        return BN_ERROR_USAGE;
    }

    g_autofree char *text = bn_endpoint_text(&endpoint);
    g_autoptr(GTree) histories = read_own_histories(call, workspace);
    const History *history = g_tree_lookup(histories, text);
    g_auto(Answer) answer = answer_by_settings(call->settings, &endpoint);
    if (!call->json) {
        say("host:", text);
        report(NULL, "a new run:", &answer);
        report_running(NULL, workspace, &endpoint);
        if (history) {
            say("last logged:", history->last_refusal ? "refused" : "reached");
            say("", history->last_refusal);
        }
        return 0;
    }

    g_autoptr(JsonBuilder) json = json_builder_begin_object(json_builder_new());
    bn_json_text(json, "workspace", workspace->path);
    add_history(json, history ? history : &(History){.endpoint = endpoint});
    bn_json_text(json, "last_refusal", history ? history->last_refusal : NULL);
    report(json, NULL, &answer);
    json_builder_begin_array(json_builder_set_member_name(json, "sandboxes"));
    report_running(json, workspace, &endpoint);
    bn_json_print(json_builder_end_object(json_builder_end_array(json)));
    return 0;
}
