#include "fs/gate/internal.h"

#define SET_ID_BITS (S_ISUID | S_ISGID)

int bn_gate_refuse(BnGate *gate, const BnAsk *ask, BnFinding finding)
{
    bn_finding_report(&finding, false, ask, gate->audit, gate->log_base);
    if (finding.reason == BN_REASON_READ_ONLY)
        return -EROFS;
    return finding.reason == BN_REASON_SPECIAL ? -EPERM : -EACCES;
}

void bn_gate_note(BnGate *gate, const BnAsk *ask, BnFinding finding)
{
    bn_finding_report(&finding, true, ask, gate->audit, gate->log_base);
}

static const char *name_of(const BnSubject *subject)
{
    return subject->paths[0] ? subject->paths[0] : "(a file with no name)";
}

/* --read-only is about the workspace: a sandbox's own home stays writable. */
static int check_writable(BnGate *gate, const BnAsk *ask, const char *path)
{
    if (!gate->settings->read_only || gate->kind == BN_GATE_PRIVATE)
        return 0;
    return bn_gate_refuse(gate, ask, (BnFinding){BN_REASON_READ_ONLY, .path = path});
}

static int refuse_special(BnGate *gate, const BnAsk *ask, const char *path, const char *what)
{
    return bn_gate_refuse(gate, ask, (BnFinding){BN_REASON_SPECIAL, path, .detail = what});
}

static int touch_each(BnGate *gate, const BnAsk *ask, const char *const *paths, mode_t type,
                      BnTouch touch)
{
    int result = 0;

    for (; *paths && result == 0; paths++)
        result = bn_gate_touch(gate, ask, *paths, type, touch);
    return result;
}

bool bn_gate_conceals(const BnGate *gate)
{
    return gate->n_lists > 0 && gate->lists[0].reason != BN_REASON_PROTECT;
}

/* Judges a file by every name that it has. The search for more is made only if it can matter. */
static int touch_file(BnGate *gate, const BnAsk *ask, const BnSubject *subject, BnTouch touch)
{
    const struct stat *st = &subject->stat->st;
    bool reaches_host = touch != BN_TOUCH_READ && !gate->draft && gate->kind != BN_GATE_PRIVATE;
    int result = touch_each(gate, ask, subject->paths, st->st_mode, touch);

    if (result < 0 || !(bn_gate_conceals(gate) || reaches_host))
        return result;
    if (subject->paths[0] && (st->st_nlink <= 1 || S_ISDIR(st->st_mode)))
        return 0;

    bool complete = false;
    g_auto(GStrv) names = bn_hard_links_find(gate->hard_links, subject->stat, subject->paths,
                                             reaches_host ? &complete : NULL);
    for (char **name = names; *name && result == 0; name++) {
        if (!g_strv_contains(subject->paths, *name))
            result = bn_gate_touch(gate, ask, *name, st->st_mode, touch);
    }
    if (result == 0 && !complete && reaches_host && touch != BN_TOUCH_LEAVE)
        return bn_gate_refuse(gate, ask,
                              (BnFinding){BN_REASON_HARD_LINK, .path = name_of(subject)});
    return result;
}

int bn_gate_read(BnGate *gate, const BnAsk *ask, const BnSubject *subject)
{
    /* A directory's entries are metadata. */
    if (!bn_gate_conceals(gate) || S_ISDIR(subject->stat->st.st_mode))
        return 0;
    return touch_file(gate, ask, subject, BN_TOUCH_READ);
}

static int change_file(BnGate *gate, const BnAsk *ask, const BnSubject *subject, BnTouch touch)
{
    int result = check_writable(gate, ask, name_of(subject));

    return result < 0 ? result : touch_file(gate, ask, subject, touch);
}

int bn_gate_change(BnGate *gate, const BnAsk *ask, const BnSubject *subject)
{
    return change_file(gate, ask, subject, BN_TOUCH_CHANGE);
}

/*
 * `git init` flips the config's x bit, to see whether it can. And git passes over a repository
 * that it cannot enter, to take the work tree's own files for one.
 */
static int chmod_in_repository(BnGate *gate, const BnAsk *ask, const char *path, mode_t old,
                               mode_t mode)
{
    BnPart part = bn_known_repos_part(gate->repos, path);
    mode_t changed = (old ^ mode) & ALLPERMS;
    mode_t forbidden =
        part.protection == BN_PROTECT_CONFIG ? ~(mode_t)S_IXUSR : old & (S_IRUSR | S_IXUSR);

    if (part.protection != BN_PROTECT_NONE && changed & forbidden)
        return bn_gate_refuse_part(gate, ask, path, part.what);
    return 0;
}

int bn_gate_chmod(BnGate *gate, const BnAsk *ask, const BnSubject *subject, mode_t mode)
{
    mode_t old = subject->stat->st.st_mode;
    mode_t added = mode & ~old & ALLPERMS;
    bool alone = subject->stat->st.st_nlink == 1;
    int result = change_file(gate, ask, subject, alone ? BN_TOUCH_CHMOD : BN_TOUCH_CHANGE);

    if (result < 0)
        return result;
    if (!S_ISDIR(old) && mode & SET_ID_BITS && added && !gate->settings->allow_special)
        return refuse_special(gate, ask, name_of(subject), "setuid or setgid");
    if (gate->repos && subject->paths[0])
        return chmod_in_repository(gate, ask, subject->paths[0], old, mode);
    return 0;
}

int bn_gate_set_xattr(BnGate *gate, const BnAsk *ask, const BnSubject *subject, const char *name)
{
    mode_t mode = subject->stat->st.st_mode;

    if (g_str_has_prefix(name, "user.") || g_str_equal(name, "system.posix_acl_default"))
        return 0;
    if (!g_str_equal(name, "system.posix_acl_access"))
        return refuse_special(gate, ask, name_of(subject), name);
    /* An ACL could let more people run a setuid file, as a chmod could. */
    if (!S_ISDIR(mode) && mode & SET_ID_BITS && !gate->settings->allow_special)
        return refuse_special(gate, ask, name_of(subject), "setuid or setgid");
    /* And it sets the mode, to one that is not known here. */
    if (gate->repos && subject->paths[0])
        return chmod_in_repository(gate, ask, subject->paths[0], mode, 0);
    return 0;
}

/* The verdict on a link with this text coming to stand at `path`. */
static int place_link(BnGate *gate, const BnAsk *ask, const char *path, const char *target)
{
    BnFinding finding = {BN_REASON_NEW_OUTWARD_LINK, path, .target = target};

    if (!bn_gate_link_is_outward(gate, path, target))
        return 0;
    if (gate->settings->refuse_outward_links)
        return bn_gate_refuse(gate, ask, finding);
    bn_gate_note(gate, ask, finding);
    return 0;
}

int bn_gate_move_link(BnGate *gate, const BnAsk *ask, const char *from, const char *to)
{
    g_autofree char *target = NULL;
    int result = gate->store->ops->readlink(gate->store, from, &target);

    if (result < 0 || bn_gate_link_is_outward(gate, from, target))
        return result;
    return place_link(gate, ask, to, target);
}

static int check_special(BnGate *gate, const BnAsk *ask, const char *path, mode_t mode)
{
    if (gate->settings->allow_special)
        return 0;
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return refuse_special(gate, ask, path, "device");
    if (!S_ISDIR(mode) && mode & SET_ID_BITS)
        return refuse_special(gate, ask, path, "setuid or setgid");
    return 0;
}

int bn_gate_make(BnGate *gate, const BnAsk *ask, const char *path, const BnMake *what)
{
    int result = check_writable(gate, ask, path);

    if (result == 0)
        result = check_special(gate, ask, path, what->mode);
    if (result == 0)
        result = bn_gate_touch(gate, ask, path, what->mode, BN_TOUCH_MAKE);
    if (result == 0 && S_ISLNK(what->mode))
        result = place_link(gate, ask, path, what->target);
    if (result == 0)
        bn_known_repos_making(bn_gate_repos_to_tell(gate, ask), path);
    return result;
}

int bn_gate_link(BnGate *gate, const BnAsk *ask, const BnSubject *subject, const char *to)
{
    int result = check_writable(gate, ask, to);

    if (result == 0)
        result = touch_file(gate, ask, subject, BN_TOUCH_LEAVE);
    if (result == 0)
        result = bn_gate_touch(gate, ask, to, subject->stat->st.st_mode, BN_TOUCH_ARRIVE);
    if (result == 0 && S_ISLNK(subject->stat->st.st_mode) && subject->paths[0])
        result = bn_gate_move_link(gate, ask, subject->paths[0], to);
    if (result == 0)
        bn_known_repos_making(bn_gate_repos_to_tell(gate, ask), to);
    return result;
}

int bn_gate_remove(BnGate *gate, const BnAsk *ask, const char *path, bool is_dir)
{
    int result = check_writable(gate, ask, path);

    if (result == 0)
        result = bn_gate_touch(gate, ask, path, is_dir ? S_IFDIR : S_IFREG, BN_TOUCH_REMOVE);
    return result;
}

/* Inspects the caller at most once, and keeps what it saw. */
typedef struct {
    const BnAsk *ask;
    bool done;
    BnCaller caller;
} Inspection;

static void inspect_once(void *data, pid_t pid, BnCaller *out)
{
    Inspection *inspection = data;

    if (!inspection->done && inspection->ask->inspect)
        inspection->ask->inspect(inspection->ask->data, pid, &inspection->caller);
    inspection->done = true;
    *out = inspection->caller;
}

static BnAsk ask_through(Inspection *inspection)
{
    BnAsk ask = *inspection->ask;

    ask.inspect = inspect_once;
    ask.data = inspection;
    return ask;
}

/* A denied link's text is metadata; what it leads to is its content. */
static int check_denied_link(BnGate *gate, const BnAsk *ask, const char *path)
{
    BnCaller caller;

    if (gate->kind != BN_GATE_WORKSPACE || !bn_rules_match(gate->settings->deny, path, false))
        return 0;
    ask->inspect(ask->data, ask->pid, &caller);
    if (caller.intent == BN_INTENT_READLINK)
        return 0;
    return bn_gate_touch(gate, ask, path, S_IFLNK, BN_TOUCH_READ);
}

int bn_gate_readlink(BnGate *gate, const BnAsk *ask, const char *path, const char *target,
                     char **answer)
{
    Inspection inspection = {.ask = ask};
    BnAsk once = ask_through(&inspection);
    BnFinding finding = {BN_REASON_NONE, path, .target = target};

    if (gate->kind == BN_GATE_PRIVATE) {
        *answer = g_strdup(target);
        return 0;
    }
    int result = check_denied_link(gate, &once, path);
    if (result == 0)
        result = bn_links_answer(&gate->links, &once, path, target, answer, &finding.reason);
    if (finding.reason == BN_REASON_NONE)
        return result;
    if (inspection.caller.intent == BN_INTENT_INSPECT)
        finding.detail = BN_DETAIL_INSPECT;
    return bn_gate_refuse(gate, &once, finding);
}

bool bn_gate_link_is_outward(BnGate *gate, const char *path, const char *target)
{
    g_auto(BnLinkEnd) end = {0};

    if (gate->kind == BN_GATE_PRIVATE)
        return false;
    bn_links_resolve(&gate->links, path, target, &end);
    return end.outward;
}

int bn_gate_guard(BnAudit *audit, const BnAsk *ask, const char *path, bool writes)
{
    Inspection inspection = {.ask = ask};
    BnAsk once = ask_through(&inspection);
    BnFinding finding = {BN_REASON_GUARD, .path = path};

    if (!writes) {
        BnCaller caller;
        inspect_once(&inspection, ask->pid, &caller);
        if (caller.intent != BN_INTENT_WRITE && caller.intent != BN_INTENT_UNKNOWN)
            return -ENOENT;
    }
    bn_finding_report(&finding, false, &once, audit, "");
    return -EACCES;
}
