#include "fs/repo/protect/names.h"

#include <fnmatch.h>

/* The first row counts that has a pattern for the name. A "*" takes slashes too. */
typedef struct {
    BnPart part;
    const char *patterns[48];
} Row;

// clang-format off
#define TREE(name) (name), (name "/*")
#define INERT {BN_PROTECT_INERT, NULL}
#define OTHERS(protection, what) {{protection, what}, {"*"}}

static const Row git_rows[] = {
    {{BN_PROTECT_ALL, BN_WHAT_HOOKS}, {TREE("hooks")}},
    {{BN_PROTECT_CONTENT, BN_WHAT_CONFIG}, {"config", "config.worktree"}},
    {{BN_PROTECT_ALL, BN_WHAT_POINTER}, {TREE("commondir"), "objects/info/*alternates*"}},
    {{BN_PROTECT_ALL, "git remotes"}, {"remotes/*", "branches/*"}},
    {{BN_PROTECT_ALL, "git instaweb's scripts"}, {TREE("gitweb"), "pid"}},
    {{BN_PROTECT_PILLAR, BN_WHAT_DIRECTORY}, {"objects", "refs"}},
    {{BN_PROTECT_WAY, BN_WHAT_DIRECTORY},
     {"objects/info", "modules", "worktrees", "remotes", "branches", "reftable", "rebase-merge",
      "rebase-apply", "sequencer"}},
    {{BN_PROTECT_OPTIONS, "options that git will obey"},
     {"rebase-*/strategy", "rebase-apply/apply-opt", "sequencer/opts", "reftable/tables.list",
      "MERGE_RR"}},
    /* These may be links: `git init` tries to make one, and the lock is judged by its rename. */
    {{BN_PROTECT_NONE, NULL}, {"t??????", "modules/*/t??????", "config.lock"}},
    {INERT,
     {"objects/*", "refs/*", TREE("logs"), "*.lock", "HEAD", "*_HEAD", "index", "index.stash.*",
      "sharedindex[._]*", "packed-refs", "packed-refs.new", "reftable/*.ref", "reftable/*.temp.*",
      "modules/*", "worktrees/*", "info", "info/exclude", "info/attributes", "info/grafts",
      "info/sparse-checkout", "info/refs", "info/refs_*", TREE("info/fast-import"), "shallow",
      "shallow_*", "description", "locked", "gc.pid", "gc.log", TREE("lost-found"),
      TREE("rr-cache"), TREE("lfs"), "fsmonitor--daemon*", TREE("subtree-cache")}},
    {INERT,
     {"AUTO_MERGE", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "SQUASH_MSG", "*_EDITMSG",
      "EDIT_DESCRIPTION", "REPLACE_EDITOBJ", "*.patch", "addp-hunk-edit.diff", "rebased-patches",
      "NOTES_MERGE_*", "BISECT_*", "sequencer/head", "sequencer/todo", "sequencer/abort-safety",
      "rebase-*/head-name", "rebase-*/onto", "rebase-*/orig-head", "rebase-*/quiet",
      "rebase-*/verbose", "rebase-*/signoff", "rebase-*/autostash", "rebase-*/author-script",
      "rebase-*/patch*", "rebase-*/rewritten*", "rebase-*/*rerere?autoupdate",
      "rebase-*/strategy_opts", "rebase-*/gpg_sign_opt"}},
    /* A rebase in the view needs its exec steps, so fs/repo/protect/runs.h looks at those. */
    {INERT,
     {"rebase-merge/git-rebase-todo*", "rebase-merge/interactive", "rebase-merge/done",
      "rebase-merge/end", "rebase-merge/msgnum", "rebase-merge/message*", "rebase-merge/amend",
      "rebase-merge/current-fixups", "rebase-merge/stopped-sha", "rebase-merge/squash-onto",
      "rebase-merge/dropped", "rebase-merge/*date", "rebase-merge/*_redundant_commits",
      "rebase-merge/*reschedule-failed-exec", "rebase-merge/refs-to-delete",
      "rebase-merge/update-refs", "rebase-apply/[0-9]*", "rebase-apply/next", "rebase-apply/last",
      "rebase-apply/info", "rebase-apply/msg", "rebase-apply/*-commit", "rebase-apply/threeway",
      "rebase-apply/sign", "rebase-apply/utf8", "rebase-apply/keep", "rebase-apply/messageid",
      "rebase-apply/scissors", "rebase-apply/quoted-cr", "rebase-apply/applying",
      "rebase-apply/rebasing", "rebase-apply/abort-safety", "rebase-apply/dirtyindex"}},
    OTHERS(BN_PROTECT_UNKNOWN, "in a git directory"),
};

static const Row dot_jj_rows[] = {
    {{BN_PROTECT_PILLAR, BN_WHAT_POINTER}, {"repo"}},
    {{BN_PROTECT_ALL, BN_WHAT_JJ_CONFIG}, {TREE("workspace-config-id"), TREE("workspace-config.toml")}},
    {INERT, {"repo/*", TREE("working_copy"), ".gitignore", ".tmp*"}},
    OTHERS(BN_PROTECT_UNKNOWN, "in a jj directory"),
};

static const Row jj_rows[] = {
    {{BN_PROTECT_ALL, BN_WHAT_JJ_CONFIG}, {TREE("config-id"), TREE("config.toml")}},
    {{BN_PROTECT_ALL, BN_WHAT_POINTER}, {TREE("store/git_target"), TREE("store/type")}},
    {{BN_PROTECT_WAY, BN_WHAT_DIRECTORY}, {"store/git"}},
    {{BN_PROTECT_PILLAR, BN_WHAT_DIRECTORY}, {"store", "op_store"}},
    {INERT,
     {"store/*", "op_store/*", TREE("op_heads"), TREE("index"), TREE("submodule_store"),
      TREE("workspace_store"), "*.lock", ".tmp*"}},
    OTHERS(BN_PROTECT_UNKNOWN, "in a jj directory"),
};

/* Where these two say nothing, git_rows decides. */
static const Row own_rows[] = {
    {{BN_PROTECT_ALL, BN_WHAT_POINTER}, {TREE("gitdir")}},
    {{BN_PROTECT_PILLAR, BN_WHAT_DIRECTORY}, {""}},
    {INERT, {"refs"}},
    OTHERS(BN_PROTECT_NONE, NULL),
};

static const Row main_rows[] = {
    {{BN_PROTECT_ALL, BN_DETAIL_WORKTREE}, {TREE("HEAD"), TREE("index"), "reftable"}},
    {{BN_PROTECT_CONTENT, BN_DETAIL_WORKTREE}, {"reftable/tables.list"}},
    OTHERS(BN_PROTECT_NONE, NULL),
};

/* `git gc` locks the refs of every worktree, to shorten their logs. */
static const Row foreign_rows[] = {
    {INERT, {"*.lock", "reftable/*.ref", "reftable/*.temp.*"}},
    {{BN_PROTECT_CONTENT, BN_DETAIL_WORKTREE}, {"reftable/tables.list"}},
    {{BN_PROTECT_REFLOG, BN_DETAIL_WORKTREE}, {"logs/*"}},
    OTHERS(BN_PROTECT_ALL, BN_DETAIL_WORKTREE),
};
// clang-format on

static BnPart look_up(const Row *rows, const char *rest)
{
    for (;; rows++) {
        for (const char *const *pattern = rows->patterns; *pattern; pattern++) {
            if ((**pattern == '*' || g_ascii_tolower(**pattern) == g_ascii_tolower(*rest)) &&
                fnmatch(*pattern, rest, FNM_CASEFOLD) == 0)
                return rows->part;
        }
    }
}

BnPart bn_names_part(BnDirKind kind, const char *rest)
{
    return look_up(kind == BN_DIR_GIT ? git_rows : kind == BN_DIR_JJ ? jj_rows : dot_jj_rows, rest);
}

BnPart bn_names_record_part(BnWorktreeRecord record, const char *rest)
{
    BnPart part = look_up(record == BN_WORKTREE_OWN    ? own_rows
                          : record == BN_WORKTREE_MAIN ? main_rows
                                                       : foreign_rows,
                          rest);

    return part.protection == BN_PROTECT_NONE ? look_up(git_rows, rest) : part;
}
