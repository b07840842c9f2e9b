#include "tools/cli/branch.h"

#include <stdio.h>

#include "fs/base/json.h"
#include "fs/base/text.h"
#include "fs/draft/branch/branch.h"

static void print_remarks(const GArray *remarks, const char *heading)
{
    for (guint i = 0; i < remarks->len; i++) {
        const BnBranchRemark *remark = &g_array_index(remarks, BnBranchRemark, i);
        g_autofree char *path = bn_text_escape(remark->path);
        g_autofree char *detail = bn_text_escape(remark->detail);

        printf("%s  %s: %s\n", i == 0 ? heading : "", path, detail);
    }
}

static void print_text(const BnBranch *branch, const char *name, bool dry_run)
{
    g_autofree char *safe = bn_text_escape(name);

    printf("%s the branch %s at %.12s, with %u new commit%s%s.\n", dry_run ? "Would make" : "Made",
           safe, branch->tip, branch->commits, bn_plural(branch->commits),
           branch->uncommitted ? "; the last has the uncommitted work" : "");
    print_remarks(branch->committed,
                  "In its commits, though apply would hold them; look before you merge:\n");
    print_remarks(branch->mixed, "In the branch, with work of the host's in them:\n");
    print_remarks(branch->held, "Held in the draft:\n");
    print_remarks(branch->left, "Not in the branch:\n");
}

static void add_remarks(JsonBuilder *json, const char *key, const GArray *remarks)
{
    json_builder_set_member_name(json, key);
    json_builder_begin_array(json);
    for (guint i = 0; i < remarks->len; i++) {
        json_builder_begin_object(json);
        bn_json_text(json, "path", g_array_index(remarks, BnBranchRemark, i).path);
        bn_json_text(json, "detail", g_array_index(remarks, BnBranchRemark, i).detail);
        json_builder_end_object(json);
    }
    json_builder_end_array(json);
}

static void print_json(const BnBranch *branch, const char *name, const BnApplySetup *setup)
{
    g_autoptr(JsonBuilder) json = json_builder_new();

    json_builder_begin_object(json);
    bn_json_text(json, "draft", bn_draft_name(setup->draft));
    bn_json_text(json, "workspace", setup->workspace->path);
    bn_json_bool(json, "done", !setup->dry_run);
    bn_json_text(json, "branch", name);
    bn_json_text(json, "tip", branch->tip);
    bn_json_int(json, "commits", branch->commits);
    bn_json_bool(json, "uncommitted", branch->uncommitted);
    add_remarks(json, "committed", branch->committed);
    add_remarks(json, "mixed", branch->mixed);
    add_remarks(json, "held", branch->held);
    add_remarks(json, "left", branch->left);
    json_builder_end_object(json);
    bn_json_print(json);
}

int bn_branch_run(const BnCall *call, const BnWorkspace *workspace, const BnOutcomeCall *what,
                  const char *name)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(BnDraft) draft =
        bn_draft_name_check(call->argv[0], &error)
            ? bn_draft_open(workspace, call->argv[0], BN_DRAFT_READ, 0, &error)
            : NULL;
    const BnApplySetup setup = {workspace, call->settings, draft, what->choice,
                                .dry_run = what->dry_run};
    g_autoptr(BnBranch) branch = draft ? bn_draft_make_branch(&setup, name, &error) : NULL;

    if (!branch)
        return bn_cli_report(error);
    if (call->json)
        print_json(branch, name, &setup);
    else
        print_text(branch, name, what->dry_run);
    return 0;
}
