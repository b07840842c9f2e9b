#include <stdio.h>

#include "fs/base/json.h"
#include "fs/base/path.h"
#include "fs/draft/seed/prepare.h"
#include "fs/export/export.h"
#include "fs/mounts/mounts.h"
#include "fs/policy/value.h"
#include "tools/cli/cli.h"

#define DIRS_VARIABLE "BENEATH_EXPORT_DIRS"

static struct {
    char **from;
    char *output;
    char *max_bytes;
    gboolean any_type;
} given;

static const GOptionEntry options[] = {
    {"from", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.from, "Allow files that lie in DIR", "DIR"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &given.output,
     "Save the file in DIR under its safe name", "DIR"},
    {"max-bytes", 0, 0, G_OPTION_ARG_FILENAME, &given.max_bytes, "Refuse a larger file", "SIZE"},
    {"any-type", 0, 0, G_OPTION_ARG_NONE, &given.any_type, "Accept files that are not images",
     NULL},
    G_OPTION_ENTRY_NULL,
};

static bool add_allowed_dirs(GPtrArray *dirs, const BnSettings *settings, GError **error)
{
    const char *variable = g_getenv(DIRS_VARIABLE);
    g_auto(GStrv) listed = g_strsplit(variable ? variable : "", ":", -1);
    g_autofree char *cwd = g_get_current_dir();

    for (char **dir = given.from; dir && *dir; dir++) {
        if (!**dir)
            return bn_fail_usage(error, "--from needs a directory");
        g_ptr_array_add(dirs, **dir == '/' ? g_strdup(*dir) : bn_path_join(cwd, *dir));
    }
    for (char **dir = listed; *dir; dir++) {
        if (**dir == '/')
            g_ptr_array_add(dirs, g_strdup(*dir));
        else if (**dir)
            return bn_fail_usage(error, DIRS_VARIABLE " holds %s, which is not absolute", *dir);
    }
    for (guint i = 0; i < settings->export_dirs->len; i++)
        g_ptr_array_add(dirs, g_strdup(settings->export_dirs->pdata[i]));
    return true;
}

static BnExported *read_file(const BnCall *call, GError **error)
{
    g_autoptr(GPtrArray) dirs = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_autoptr(BnWorkspace) workspace = NULL;
    g_auto(BnBacking) backing = {0};
    uint64_t max_bytes = call->settings->export_max_bytes;

    if (given.max_bytes && !bn_value_size(given.max_bytes, &max_bytes, NULL)) {
        bn_fail_usage(error, "--max-bytes takes a size such as 4096 or 20M, not \"%s\"",
                      given.max_bytes);
        return NULL;
    }
    if (!add_allowed_dirs(dirs, call->settings, error))
        return NULL;
    if (call->workspace || call->settings->draft) {
        workspace = bn_workspace_open(call->workspace, error);
        if (workspace)
            backing = bn_draft_prepare_to_read(workspace, call->settings->draft, error);
        if (!backing.store)
            return NULL;
    }

    /* Without the list, an absolute link from a view into its workspace is merely refused. */
    g_autoptr(GPtrArray) mounts = bn_mounts_list(NULL);
    size_t view_count = mounts ? mounts->len : 0;
    g_autofree BnExportView *views = g_new(BnExportView, view_count);
    for (size_t i = 0; i < view_count; i++) {
        const BnMountInfo *mount = mounts->pdata[i];
        views[i] = (BnExportView){.view = mount->view, .workspace = mount->workspace};
    }

    const BnExportSetup setup = {
        .settings = call->settings,
        .dirs = (const char *const *)dirs->pdata,
        .workspace = workspace,
        .store = backing.store,
        .views = views,
        .view_count = view_count,
        .max_bytes = max_bytes,
        .any_type = given.any_type,
    };
    return bn_export_read(&setup, call->argv[0], error);
}

static void print_json(const BnExported *file, const GError *error)
{
    g_autoptr(JsonBuilder) json = json_builder_new();

    json_builder_begin_object(json);
    if (error) {
        bool refusal = error->domain == BN_EXPORT_ERROR;

        bn_json_text(json, "error", refusal ? bn_export_refusal_word(error->code) : "failed");
        bn_json_text(json, "detail", error->message);
    } else {
        bn_json_text(json, "name", file->name);
        bn_json_text(json, "type", file->type->media_type);
        bn_json_int(json, "size", (gint64)g_bytes_get_size(file->content));
    }
    json_builder_end_object(json);
    bn_json_print(json);
}

static bool write_bytes(const BnExported *file, GError **error)
{
    gsize size = 0;
    const void *bytes = g_bytes_get_data(file->content, &size);

    if (isatty(STDOUT_FILENO))
        return bn_fail_usage(error,
                             "a terminal would act on the bytes of %s; redirect them, or "
                             "use -o DIR",
                             file->name);

    int result = bn_write_all(STDOUT_FILENO, bytes, size);
    return result == 0 || bn_fail_errno(error, result, "cannot write to standard output");
}

static int run(const BnCall *call)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(BnExported) file = read_file(call, &error);

    if (file && given.output)
        bn_export_save(file, given.output, &error);
    else if (file && !call->json)
        write_bytes(file, &error);

    if (call->json && !g_error_matches(error, BN_ERROR, BN_ERROR_USAGE)) {
        print_json(file, error);
        return error ? BN_ERROR_FAILED : 0;
    }
    if (error && error->domain == BN_EXPORT_ERROR) {
        bn_say("%s: cannot export %s: %s", bn_export_refusal_word(error->code), call->argv[0],
               error->message);
        return BN_ERROR_FAILED;
    }
    if (error)
        return bn_cli_report(error);
    if (file && given.output) {
        g_autofree char *saved = bn_path_join(given.output, file->name);
        puts(saved);
    }
    return 0;
}

const BnVerb bn_verb_export = {
    .name = "export",
    .arguments = "--from DIR PATH",
    .summary = "Read one file out of an allowed directory, safely",
    .example = "beneath export --from ~/project ~/project/shot.png > shot.png\n"
               "beneath export --from \"$PWD\" --draft fix --any-type -o /tmp \"$PWD/report.pdf\"",
    .takes = BN_TAKES_RULES | BN_TAKES_DRAFT | BN_TAKES_WORKSPACE | BN_TAKES_JSON,
    .options = options,
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
