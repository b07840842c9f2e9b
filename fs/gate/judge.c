#include "fs/gate/judge.h"

#include <stdio.h>

#include "fs/base/path.h"
#include "fs/gate/rename.h"
#include "fs/gate/rules.h"

#define SET_ID_BITS (S_ISUID | S_ISGID)
#define ACCESS_ACL "system.posix_acl_access"

bool bn_xattr_is_shown(const char *name)
{
    return g_str_has_prefix(name, "user.") || g_str_equal(name, ACCESS_ACL) ||
           g_str_equal(name, "system.posix_acl_default");
}

static const char *name_of(const BnTarget *target)
{
    return target->paths[0] ? target->paths[0] : "(a file with no name)";
}

static int check_writable(BnGate *gate, BnAsk *ask, const char *path)
{
    if (gate->read_only)
        return bn_refuse(gate, ask, (BnVerdict){BN_REASON_READ_ONLY, .path = path});
    return gate->store->can & BN_STORE_CHANGES ? 0 : -EROFS;
}

static int refuse_special(BnGate *gate, BnAsk *ask, const char *path, const char *what)
{
    return bn_refuse(gate, ask, (BnVerdict){BN_REASON_SPECIAL, path, .detail = what});
}

static int check_special(BnGate *gate, BnAsk *ask, const char *path, mode_t mode)
{
    if (gate->settings->allow_special)
        return 0;
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return refuse_special(gate, ask, path, "device");
    if (!S_ISDIR(mode) && mode & SET_ID_BITS)
        return refuse_special(gate, ask, path, "setuid or setgid");
    return 0;
}

/* Judges a file by every name that it has. The search for more is made only if it can matter. */
static int touch_file(BnGate *gate, BnAsk *ask, const BnTarget *target, BnTouch touch)
{
    const char *const *known = (const char *const *)target->paths;
    const struct stat *st = &target->stat.st;
    bool reaches_host = touch != BN_TOUCH_READ && !gate->copies && !gate->private;
    int result = 0;

    for (const char *const *path = known; *path && result == 0; path++)
        result = bn_touch(gate, ask, *path, st->st_mode, touch);
    if (result < 0 || !(bn_conceals_any(gate) || reaches_host))
        return result;
    if (known[0] && (st->st_nlink <= 1 || S_ISDIR(st->st_mode)))
        return 0;

    bool complete = false;
    g_auto(GStrv) names = bn_hard_links_find(gate->hard_links, ask, &target->stat, known,
                                             reaches_host ? &complete : NULL);
    if (!names)
        return BN_AGAIN;
    g_autoptr(GHashTable) judged = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *const *path = known; *path; path++)
        g_hash_table_add(judged, (char *)*path);
    for (char **name = names; *name && result == 0; name++) {
        if (!g_hash_table_contains(judged, *name))
            result = bn_touch(gate, ask, *name, st->st_mode, touch);
    }
    if (result == 0 && !complete && reaches_host && touch != BN_TOUCH_LEAVE)
        return bn_refuse(gate, ask, (BnVerdict){BN_REASON_HARD_LINK, .path = name_of(target)});
    return result;
}

static int judge_read(BnGate *gate, BnAsk *ask, const BnTarget *target)
{
    /* A directory's entries are metadata. */
    if (!bn_conceals_any(gate) || S_ISDIR(target->stat.st.st_mode))
        return 0;
    return touch_file(gate, ask, target, BN_TOUCH_READ);
}

static int judge_change(BnGate *gate, BnAsk *ask, const BnTarget *target, BnTouch touch)
{
    int result = check_writable(gate, ask, name_of(target));

    return result < 0 ? result : touch_file(gate, ask, target, touch);
}

/*
 * `git init` flips the config's x bit, to see whether it can. And git passes over a repository
 * that it cannot enter, to take the work tree's own files for one.
 */
static int judge_mode(BnGate *gate, BnAsk *ask, const BnTarget *target, mode_t mode, bool may_add)
{
    mode_t old = target->stat.st.st_mode;
    int result =
        may_add ? check_special(gate, ask, name_of(target),
                                (S_ISDIR(old) ? S_IFDIR : 0) | ((mode ? mode : old) & ALLPERMS))
                : 0;

    if (result < 0 || !target->paths[0])
        return result;
    BnPart part = bn_part_of(gate, target->paths[0], false);
    mode_t forbidden =
        part.protection == BN_PROTECT_CONTENT ? ~(mode_t)S_IXUSR : old & (S_IRUSR | S_IXUSR);
    if (part.protection > BN_PROTECT_UNKNOWN && (old ^ mode) & ALLPERMS & forbidden)
        return bn_refuse_part(gate, ask, target->paths[0], part.what);
    return 0;
}

/* git empties such a file and fills it with one write, whose text is then all that it holds. */
static int judge_options(BnGate *gate, BnAsk *ask, const BnTarget *target, const BnAlter *alter)
{
    const char *path = name_of(target);
    BnPart part = bn_runs_may_hold_options(path) ? bn_part_of(gate, path, false) : (BnPart){0};

    if (part.protection != BN_PROTECT_OPTIONS ||
        (alter->kinds & BN_ALTER_SIZE && alter->offset == 0))
        return 0;
    if (alter->kinds != BN_ALTER_WRITE || alter->offset != 0 || target->stat.st.st_size != 0)
        return bn_refuse_part(gate, ask, path, part.what);
    g_autofree char *objection =
        bn_runs_object_to_options(path, alter->data, (size_t)alter->length);
    return objection ? bn_refuse_part(gate, ask, path, objection) : 0;
}

static int judge_alter(BnGate *gate, BnAsk *ask, const BnTarget *target, const BnAlter *alter)
{
    const struct stat *st = &target->stat.st;
    bool is_chmod = alter->kinds == BN_ALTER_MODE && st->st_nlink == 1;

    if (alter->kinds == BN_ALTER_XATTR && !alter->data && !bn_xattr_is_shown(alter->name))
        return -ENODATA;
    int result = judge_change(gate, ask, target, is_chmod ? BN_TOUCH_CHMOD : BN_TOUCH_CHANGE);
    if (result == 0 && alter->kinds & BN_ALTER_CONTENT)
        result = judge_options(gate, ask, target, alter);
    if (result == 0 && alter->kinds & BN_ALTER_MODE)
        return judge_mode(gate, ask, target, alter->mode, alter->mode & ~st->st_mode & ALLPERMS);
    if (result < 0 || alter->kinds != BN_ALTER_XATTR)
        return result;
    if (!bn_xattr_is_shown(alter->name))
        return refuse_special(gate, ask, name_of(target), alter->name);
    /* An ACL sets the mode, to one that is not known here, and may let more people run a file. */
    return g_str_equal(alter->name, ACCESS_ACL) ? judge_mode(gate, ask, target, 0, true) : 0;
}

static int judge_open(BnGate *gate, BnAsk *ask, const BnOp *op)
{
    unsigned access = op->flags & O_ACCMODE;
    int result = access == O_RDONLY ? 0 : judge_change(gate, ask, op->target, BN_TOUCH_CHANGE);

    return result < 0 || access == O_WRONLY ? result : judge_read(gate, ask, op->target);
}

static int judge_new(BnGate *gate, BnAsk *ask, const BnOp *op)
{
    mode_t mode = op->make.mode;
    int result = check_writable(gate, ask, op->path);

    if (result == 0)
        result = check_special(gate, ask, op->path, mode);
    if (result == 0)
        result = op->kind == BN_OP_MAKE
                     ? bn_touch(gate, ask, op->path, mode, BN_TOUCH_MAKE)
                     : bn_touch_arriving(gate, ask, op->path, mode, op->coming, op->path);
    return result == 0 && S_ISLNK(mode) ? bn_put_link(gate, ask, op->path, op->make.target)
                                        : result;
}

/* With the whole file at hand, what a view learns only as it ends is known at once. */
static int judge_put(BnGate *gate, BnAsk *ask, const BnOp *op)
{
    int result = judge_new(gate, ask, op);

    if (result < 0 || !gate->repos ||
        bn_part_of(gate, op->path, false).protection == BN_PROTECT_CONTENT)
        return result;
    g_autofree char *what =
        bn_runs_what(&(BnInquiry){gate->repos, gate->store, op->coming, gate->workspace}, op->path);
    if (what)
        bn_note(gate, ask, (BnVerdict){BN_REASON_NEW_REPOSITORY, op->path, .detail = what});
    return 0;
}

static int judge_link(BnGate *gate, BnAsk *ask, const BnTarget *target, const char *to)
{
    mode_t mode = target->stat.st.st_mode;
    /* Only a file that was made nameless can get a name when it has none. */
    bool nameless = target->file && S_ISREG(mode) && target->stat.st.st_nlink == 0;
    int result = target->paths[0] || nameless ? check_writable(gate, ask, to) : -ENOENT;

    if (result == 0)
        result = touch_file(gate, ask, target, BN_TOUCH_LEAVE);
    if (result == 0)
        result = bn_touch(gate, ask, to, mode, BN_TOUCH_ARRIVE);
    return result == 0 && S_ISLNK(mode) ? bn_move_link(gate, ask, target->paths[0], to) : result;
}

static int judge_rename(BnGate *gate, BnAsk *ask, const BnOp *op)
{
    int result = op->flags & RENAME_WHITEOUT ? check_special(gate, ask, op->path, S_IFCHR) : 0;

    if (result == 0)
        result = check_writable(gate, ask, op->path);
    if (result < 0 || gate->private)
        return result;
    return bn_judge_rename(gate, ask, op->path, op->to, op->flags & RENAME_EXCHANGE);
}

/* A denied link's text is metadata; what it leads to is its content. */
static int answer_link(BnGate *gate, BnAsk *ask, const BnLinkAsked *link, char **answer)
{
    BnVerdict verdict = {BN_REASON_NONE, link->path, .target = link->text};
    BnCaller caller = {0};
    int result = 0;

    if (bn_conceals_any(gate) && bn_rules_match(gate->settings->deny, link->path, false)) {
        result = bn_links_inspect(ask, link, &caller);
        if (result == 0 && caller.intent != BN_INTENT_READLINK)
            result = bn_touch(gate, ask, link->path, S_IFLNK, BN_TOUCH_READ);
    }
    if (result == 0)
        result = bn_links_answer(&gate->links, ask, link, answer, &verdict.reason);
    if (verdict.reason == BN_REASON_NONE)
        return result;
    bn_links_inspect(ask, link, &caller);
    verdict.detail = caller.intent == BN_INTENT_INSPECT ? BN_DETAIL_INSPECT : NULL;
    return bn_refuse(gate, ask, verdict);
}

/*
 * A link with several hard links is met under any of its names, and we are not told which. One
 * answer can serve only if it is right for all.
 */
static int judge_readlink(BnGate *gate, BnAsk *ask, BnOp *op)
{
    char **paths = op->target->paths;
    g_autofree char *text = NULL;
    g_autofree char *agreed = NULL;
    bool differ = gate->private;
    int result = paths[0] ? gate->store->ops->readlink(gate->store, paths[0], &text) : -ENOENT;

    if (paths[0] && (result == -EINVAL || bn_is_missing(result)))
        return -ESTALE;
    for (char **path = paths; result == 0 && *path && !gate->private; path++) {
        g_autofree char *earlier = g_steal_pointer(&agreed);
        result = answer_link(gate, ask, &(BnLinkAsked){*path, text, paths}, &agreed);
        differ = differ || (earlier && g_strcmp0(earlier, agreed) != 0);
    }
    if (result == 0)
        op->answer = differ ? g_steal_pointer(&text) : g_steal_pointer(&agreed);
    return result;
}

int bn_judge(BnGate *gate, BnAsk *ask, BnOp *op)
{
    int result;

    switch (op->kind) {
    case BN_OP_SEE:
        return bn_is_hidden(gate, op->path, S_ISDIR(op->make.mode), ask->verdict) ? -ENOENT : 0;
    case BN_OP_MAKE:
        return judge_new(gate, ask, op);
    case BN_OP_PUT:
        return judge_put(gate, ask, op);
    case BN_OP_REMOVE:
        result = check_writable(gate, ask, op->path);
        return result < 0 ? result : bn_touch(gate, ask, op->path, op->make.mode, BN_TOUCH_REMOVE);
    case BN_OP_RENAME:
        return judge_rename(gate, ask, op);
    case BN_OP_LINK:
        return judge_link(gate, ask, op->target, op->to);
    case BN_OP_ALTER:
        return judge_alter(gate, ask, op->target, &op->alter);
    case BN_OP_OPEN:
        return judge_open(gate, ask, op);
    case BN_OP_GET_XATTR:
        /* A value may be content. A name or an ACL is plain metadata. */
        return g_str_has_prefix(op->name, "user.") ? judge_read(gate, ask, op->target) : 0;
    case BN_OP_READ:
    case BN_OP_SEEK:
        return judge_read(gate, ask, op->target);
    case BN_OP_READLINK:
        return judge_readlink(gate, ask, op);
    case BN_OP_HOLD:
    case BN_OP_SYNC:
    case BN_OP_LIST_XATTRS:
        return 0;
    }
    return -EINVAL;
}
