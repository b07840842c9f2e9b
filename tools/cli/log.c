#include <poll.h>
#include <stdio.h>

#include "fs/base/text.h"
#include "fs/host/host.h"
#include "fs/log/location.h"
#include "fs/log/records.h"
#include "tools/cli/cli.h"
#include "tools/cli/current.h"
#include "tools/cli/hosts.h"

enum {
    FOLLOW_MILLISECONDS = 100
};

static struct {
    gboolean follow;
    gboolean hosts;
    char *log;
} given;

static const GOptionEntry options[] = {
    {"follow", 'f', 0, G_OPTION_ARG_NONE, &given.follow, "Go on printing records as they come",
     NULL},
    {"hosts", 0, 0, G_OPTION_ARG_NONE, &given.hosts, "List the hosts that were reached or refused",
     NULL},
    {"log", 0, 0, G_OPTION_ARG_FILENAME, &given.log, "Read FILE, not the workspace's own log",
     "FILE"},
    G_OPTION_ENTRY_NULL,
};

/* Written anew, not copied: the file may have been through other hands. */
static void print_json(JsonObject *record)
{
    g_autoptr(JsonBuilder) json = json_builder_new();
    g_autoptr(GList) keys = json_object_get_members(record);

    json_builder_begin_object(json);
    for (const GList *key = keys; key; key = key->next) {
        json_builder_set_member_name(json, key->data);
        json_builder_add_value(json, json_object_dup_member(record, key->data));
    }
    json_builder_end_object(json);
    bn_json_print(json);
}

static void append_time(GString *line, JsonObject *record)
{
    g_autofree char *text = bn_record_text(record, "time");
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    g_autoptr(GDateTime) local = time ? g_date_time_to_local(time) : NULL;
    g_autofree char *shown = local ? g_date_time_format(local, "%Y-%m-%d %H:%M:%S") : NULL;

    g_string_append(line, shown ? shown : "?");
}

static void append_member(GString *line, const char *before, JsonObject *record, const char *key)
{
    g_autofree char *text = bn_record_text(record, key);

    if (text)
        g_string_append_printf(line, "%s%s", before, text);
}

static void print_text(JsonObject *record)
{
    g_autoptr(GString) line = g_string_new(NULL);
    gint64 count = bn_record_number(record, "count");

    append_time(line, record);
    g_string_append(line, bn_record_number(record, "allowed") ? "  allowed" : "  refused");
    append_member(line, " ", record, "operation");
    append_member(line, " ", record, "path");
    append_member(line, " -> ", record, "target");
    append_member(line, "  (", record, "reason");
    append_member(line, ": ", record, "detail");
    g_string_append(line, ")  ");
    append_member(line, "", record, "command");
    if (bn_record_number(record, "pid") > 0)
        g_string_append_printf(line, "[%" G_GINT64_FORMAT "]", bn_record_number(record, "pid"));
    if (count > 1)
        g_string_append_printf(line, "  %" G_GINT64_FORMAT " times", count);

    g_autofree char *escaped = bn_text_escape(line->str);
    puts(g_strchomp(escaped));
}

/* Returns false once nobody reads the output any more. */
static bool wait_for_more(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};

    return fflush(stdout) == 0 && poll(&output, 1, FOLLOW_MILLISECONDS) <= 0;
}

static char *log_path(const BnCall *call, GError **error)
{
    char *path = NULL;

    if (given.log) {
        int result = bn_host_resolve(given.log, &path);
        if (result == -ENOENT && given.follow)
            return g_canonicalize_filename(given.log, NULL);
        if (result < 0)
            bn_fail_errno(error, result, "cannot read the log %s", given.log);
        return path;
    }
    g_autoptr(BnWorkspace) workspace = bn_cli_current_workspace(call->workspace, error);
    return workspace ? bn_workspace_log_path(workspace, call->settings) : NULL;
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;

    if (given.hosts && given.follow) {
        bn_fail_usage(&error, "--hosts sums up the log as it is, and so cannot --follow it");
        return bn_cli_report(error);
    }
    g_autofree char *path = log_path(call, &error);
    if (!path)
        return bn_cli_report(error);

    g_autoptr(BnRecords) records = bn_records_new(path);
    bool any = given.hosts;
    if (given.hosts)
        bn_cli_list_hosts(records, call->json, &error);
    while (!given.hosts) {
        g_autoptr(JsonObject) record = bn_records_next(records, &error);

        if (record) {
            (call->json ? print_json : print_text)(record);
            any = true;
        } else if (error || !given.follow || !wait_for_more()) {
            break;
        }
    }
    fflush(stdout);
    if (bn_records_damaged(records) > 0)
        bn_say("lines of %s that are no records were passed over: %u", path,
               bn_records_damaged(records));
    if (error)
        return bn_cli_report(error);
    if (!any && !call->json)
        bn_say("nothing has been logged in %s", path);
    return 0;
}

const BnVerb bn_verb_log = {
    .name = "log",
    .arguments = "",
    .summary = "Show what was refused in this workspace",
    .example = "beneath log\nbeneath log --follow --json\nbeneath log --hosts",
    .takes = BN_TAKES_CONFIG | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .run = run,
};
