#include <stdio.h>
#include <string.h>

#include "fs/base/json.h"
#include "fs/base/text.h"
#include "fs/draft/catalog.h"
#include "fs/draft/draft.h"
#include "fs/mounts/mounts.h"
#include "fs/mounts/sockets.h"
#include "tools/cli/cli.h"

/* The drafts of one workspace. */
typedef struct {
    char *workspace;
    GPtrArray *drafts; /* BnDraftInfo */
} Shelf;

/* NULL for a daemon that no run can join. */
static const BnDaemonState *state_of(const GArray *daemons, const BnMountInfo *mount)
{
    for (guint i = 0; i < daemons->len; i++)
        if (g_array_index(daemons, BnDaemonState, i).pid == mount->pid)
            return &g_array_index(daemons, BnDaemonState, i);
    return NULL;
}

static char *describe(const BnDaemonState *state)
{
    if (state && !state->answers)
        return g_strdup("not answering, ");
    if (state && state->runs == 0)
        return g_strdup_printf("idle, ends in %d s, ", state->seconds);
    return state && state->runs > 1 ? g_strdup_printf("%d runs, ", state->runs) : g_strdup("");
}

static void add_mounts(JsonBuilder *json, const GPtrArray *mounts, const GArray *daemons)
{
    json_builder_set_member_name(json, "mounts");
    json_builder_begin_array(json);
    for (guint i = 0; i < mounts->len; i++) {
        const BnMountInfo *mount = mounts->pdata[i];
        const BnDaemonState *state = state_of(daemons, mount);
        json_builder_begin_object(json);
        bn_json_text(json, "view", mount->view);
        bn_json_text(json, "workspace", mount->workspace);
        bn_json_text(json, "mount_point", mount->sandbox ? NULL : mount->mount_point);
        bn_json_text(json, "draft", mount->draft);
        bn_json_text(json, "opens", mount->cached_opens ? "cached" : "checked");
        bn_json_bool(json, "read_only", mount->read_only);
        bn_json_bool(json, "sandbox", mount->sandbox);
        bn_json_int(json, "pid", mount->pid);
        bn_json_int(json, "runs", state ? state->runs : 0);
        bn_json_bool(json, "idle", state && state->answers && state->runs == 0);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void print_mounts(const GPtrArray *mounts, const GArray *daemons)
{
    for (guint i = 0; i < mounts->len; i++) {
        const BnMountInfo *mount = mounts->pdata[i];
        g_autofree char *state = describe(state_of(daemons, mount));
        g_autofree char *line = g_strdup_printf(
            "%s at %s (%s%s%s%s%spid %d)", mount->workspace,
            mount->sandbox ? "its own path in a sandbox" : mount->view,
            mount->draft ? "draft " : "", mount->draft ? mount->draft : "",
            mount->draft ? ", " : "", mount->read_only ? "read-only, " : "", state, mount->pid);
        g_autofree char *safe = bn_text_escape(line);
        (void)printf("%s\n", safe);
    }
}

static void add_drafts(JsonBuilder *json, const GArray *shelves, int64_t now)
{
    json_builder_set_member_name(json, "drafts");
    json_builder_begin_array(json);
    for (guint i = 0; i < shelves->len; i++) {
        const Shelf *locked = &g_array_index(shelves, Shelf, i);

        for (guint j = 0; j < locked->drafts->len; j++) {
            const BnDraftInfo *draft = locked->drafts->pdata[j];
            json_builder_begin_object(json);
            bn_json_text(json, "name", draft->name);
            bn_json_text(json, "workspace", locked->workspace);
            bn_json_int(json, "size", (gint64)draft->size);
            bn_json_int(json, "age", MAX(now - draft->created, 0));
            bn_json_int(json, "created", draft->created);
            bn_json_int(json, "changed", draft->changed);
            bn_json_bool(json, "mounted", draft->in_use);
            bn_json_bool(json, "empty", draft->empty);
            bn_json_bool(json, "pinned", draft->pinned);
            bn_json_int(json, "snapshot_size", (gint64)draft->snapshot_size);
            json_builder_end_object(json);
        }
    }
    json_builder_end_array(json);
}

static char *format_age(int64_t seconds)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    size_t i = 0;

    while (i + 1 < G_N_ELEMENTS(units) && seconds < 2 * units[i].seconds)
        i++;
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", MAX(seconds, 0) / units[i].seconds,
                           units[i].name);
}

/* A size may hold a no-break space, which is wider in bytes than on the screen. */
static int width_of(const char *size)
{
    return 10 + (int)strlen(size) - (int)g_utf8_strlen(size, -1);
}

static void print_row(int width, const char *name, const char *size, const char *pinned,
                      const char *age, const char *mounted, const char *workspace)
{
    g_autofree char *safe_name = bn_text_escape(name);
    g_autofree char *safe_workspace = bn_text_escape(workspace);

    (void)printf("%-*s  %*s  ", width, safe_name, width_of(size), size);
    if (pinned)
        (void)printf("%*s  ", width_of(pinned), pinned);
    (void)printf("%7s  %-7s  %s\n", age, mounted, safe_workspace);
}

static void print_drafts(const GArray *shelves, int64_t now)
{
    int width = strlen("DRAFT");
    bool pins = false;

    for (guint i = 0; i < shelves->len; i++) {
        const GPtrArray *drafts = g_array_index(shelves, Shelf, i).drafts;

        for (guint j = 0; j < drafts->len; j++) {
            width = MAX(width, (int)strlen(((BnDraftInfo *)drafts->pdata[j])->name));
            pins |= ((BnDraftInfo *)drafts->pdata[j])->pinned;
        }
    }
    print_row(width, "DRAFT", "SIZE", pins ? "PINNED" : NULL, "AGE", "MOUNTED", "WORKSPACE");
    for (guint i = 0; i < shelves->len; i++) {
        const Shelf *locked = &g_array_index(shelves, Shelf, i);

        for (guint j = 0; j < locked->drafts->len; j++) {
            const BnDraftInfo *draft = locked->drafts->pdata[j];
            g_autofree char *size = g_format_size_full(draft->size, G_FORMAT_SIZE_IEC_UNITS);
            g_autofree char *age = format_age(now - draft->created);
            g_autofree char *pinned =
                draft->pinned ? g_format_size_full(draft->snapshot_size, G_FORMAT_SIZE_IEC_UNITS)
                              : g_strdup("no");

            print_row(width, draft->name, size, pins ? pinned : NULL, age,
                      draft->in_use ? "yes" : "no", locked->workspace);
        }
    }
}

static void shelf_clear(void *data)
{
    Shelf *locked = data;

    g_free(locked->workspace);
    g_ptr_array_unref(locked->drafts);
}

/* Of one workspace, or of all if `only` is NULL. */
static bool find_drafts(const BnWorkspace *only, GArray *shelves, GError **error)
{
    g_autoptr(GPtrArray) workspaces = bn_catalog_workspaces(error);

    for (guint i = 0; workspaces && i < workspaces->len; i++) {
        const BnWorkspace *workspace = workspaces->pdata[i];
        if (only && !g_str_equal(only->path, workspace->path))
            continue;

        bn_drafts_sweep(workspace);
        g_autoptr(BnRoot) dir = bn_workspace_state(workspace, BN_STATE_DRAFTS, error);
        g_autoptr(GPtrArray) drafts = dir ? bn_drafts_list(dir, error) : NULL;
        if (!drafts)
            return false;
        if (drafts->len > 0) {
            Shelf locked = {g_strdup(workspace->path), g_steal_pointer(&drafts)};
            g_array_append_val(shelves, locked);
        }
    }
    return workspaces != NULL;
}

static int list_all(const BnCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(BnWorkspace) only = call->workspace ? bn_catalog_find(call->workspace, &error) : NULL;
    g_autoptr(GPtrArray) mounts = error ? NULL : bn_mounts_list(&error);
    g_autoptr(GArray) shelves = g_array_new(FALSE, FALSE, sizeof(Shelf));
    int64_t now = g_get_real_time() / G_USEC_PER_SEC;

    g_array_set_clear_func(shelves, shelf_clear);
    if (!mounts || !find_drafts(only, shelves, &error))
        return bn_cli_report(error);
    for (guint i = mounts->len; only && i-- > 0;) {
        if (!g_str_equal(((BnMountInfo *)mounts->pdata[i])->workspace, only->path))
            g_ptr_array_remove_index(mounts, i);
    }

    g_autoptr(GArray) daemons = bn_daemons_survey(only ? only->path : NULL);
    if (!call->json) {
        print_mounts(mounts, daemons);
        if (mounts->len > 0 && shelves->len > 0)
            (void)putchar('\n');
        if (shelves->len > 0)
            print_drafts(shelves, now);
        return 0;
    }

    g_autoptr(JsonBuilder) json = json_builder_new();
    json_builder_begin_object(json);
    add_mounts(json, mounts, daemons);
    add_drafts(json, shelves, now);
    json_builder_end_object(json);
    bn_json_print(json);
    return 0;
}

const BnVerb bn_verb_list = {
    .name = "list",
    .arguments = "",
    .summary = "Show your mounts, sandboxes and drafts, and clear dead mounts",
    .example = "beneath list\n"
               "beneath list -C . --json",
    .takes = BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .run = list_all,
};
