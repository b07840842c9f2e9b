/*
 * A request is the log's path and size, and then for each place four words: its kind, its path in
 * the mount, its path in the sandbox, and a link's text.
 */
#include "fs/sandbox/home.h"

#include "fs/base/error.h"
#include "fs/base/path.h"
#include "fs/gate/setup.h"
#include "fs/host/host.h"
#include "fs/log/location.h"

#define ELSEWHERE "elsewhere"

enum {
    WORD_LOG,
    WORD_LOG_SIZE,
    WORD_PLACES
};

enum {
    PLACE_KIND,
    PLACE_SOURCE,
    PLACE_PATH,
    PLACE_TEXT,
    PLACE_WORDS
};

typedef struct BnHomeRun {
    GStrv words;
    uint64_t log_size;
    BnAudit *log; /* opened for the first record */
    guint held;   /* how many places have their stubs */
} Run;

BnRoot *bn_home_open(const BnWorkspace *workspace, const BnSettings *settings, GError **error)
{
    if (!settings->home)
        return bn_workspace_state(workspace, "home", error);
    g_autoptr(BnRoot) state = bn_host_state_root(error);
    g_autofree char *path = bn_path_join("homes", settings->home);
    return state ? bn_host_subdir(state, path, error) : NULL;
}

char *bn_home_source(const BnPlace *place)
{
    BnPathLabel label = bn_path_label(place->path);

    return place->kind == BN_PLACE_HOME
               ? g_strdup(BN_HOME_AT)
               : g_strdup_printf("/" ELSEWHERE "/%.12s-%s", label.hash, label.name);
}

char *bn_home_stored_path(const BnPlace *place, const char *path)
{
    g_autofree char *source = bn_home_source(place);

    return bn_path_join(place->kind == BN_PLACE_HOME ? "" : source + 1,
                        bn_path_below(place->path, path));
}

GStrv bn_home_request(const BnWorkspace *workspace, const BnSettings *settings, const BnMap *map)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *log = bn_workspace_log_path(workspace, settings);
    g_autofree char *size = g_strdup_printf("%" G_GUINT64_FORMAT, settings->log_size);

    g_strv_builder_add_many(words, log, size, NULL);
    for (guint i = 0; i < map->places->len; i++) {
        const BnPlace *place = map->places->pdata[i];

        if (bn_place_is_private(place)) {
            g_autofree char *source = bn_home_source(place);
            g_strv_builder_add_many(words, "private", source, place->path, "", NULL);
        }
        if (bn_place_is_private(place->cover)) {
            bool is_link = place->kind == BN_PLACE_LINK;
            const char *kind = is_link ? "link" : place->is_file ? "file" : "directory";
            g_autofree char *top = bn_home_source(place->cover);
            g_autofree char *source =
                bn_path_join(top, bn_path_below(place->cover->path, place->path));
            g_strv_builder_add_many(words, kind, source, place->path, is_link ? place->text : "",
                                    NULL);
        }
    }
    return g_strv_builder_end(words);
}

static char **place_of(const Run *run, guint index)
{
    char **place = run->words + WORD_PLACES + (size_t)index * PLACE_WORDS;

    return *place ? place : NULL;
}

typedef struct {
    BnHome *home;
    const BnHomePart *part;
} Change;

static void tell_kernel(void *data, const char *path)
{
    const Change *change = data;

    if (change->home->view)
        bn_view_forget_name(change->home->view, change->part->at, path);
}

/* Holds or releases the stub of one place. */
static int change_stub(BnHome *home, char *const *place, bool holds)
{
    const char *kind = place[PLACE_KIND];
    BnStub stub = {.type = g_str_equal(kind, "link")   ? S_IFLNK
                           : g_str_equal(kind, "file") ? S_IFREG
                                                       : S_IFDIR,
                   .target = place[PLACE_TEXT]};

    for (size_t i = 0; i < G_N_ELEMENTS(home->parts); i++) {
        Change change = {home, &home->parts[i]};

        if (!(stub.path = bn_path_below(change.part->at, place[PLACE_SOURCE])))
            continue;
        if (holds)
            return bn_stubs_hold(change.part->store, &stub, tell_kernel, &change);
        bn_stubs_release(change.part->store, stub.path, tell_kernel, &change);
        return 0;
    }
    return -EINVAL;
}

static void release(BnHome *home, Run *run)
{
    while (run->held > 0)
        change_stub(home, place_of(run, --run->held), false);
    g_strfreev(run->words);
    g_free(run);
}

/* With no sandbox left to see them, the stubs wait for the next, which likely needs the same. */
static bool conclude(void *data, void *member)
{
    BnHome *home = data;
    Run *run = member;

    g_clear_pointer(&run->log, bn_audit_free);
    if (--home->runs == 0)
        home->last = run;
    else
        release(home, run);
    return true;
}

static void inherit_stubs(BnHome *home, Run *run)
{
    Run *last = g_steal_pointer(&home->last);

    if (!last)
        return;
    if (g_strv_equal((const char *const *)last->words, (const char *const *)run->words) &&
        bn_stubs_stand(home->parts[0].store) && bn_stubs_stand(home->parts[1].store)) {
        run->held = last->held;
        last->held = 0;
    }
    release(home, last);
}

static bool admit(void *data, char *const *words, void **member, GError **error)
{
    BnHome *home = data;
    guint count = g_strv_length((GStrv)words);
    guint64 log_size;

    if (count % PLACE_WORDS != WORD_PLACES ||
        !g_ascii_string_to_unsigned(words[WORD_LOG_SIZE], 10, 0, G_MAXUINT64, &log_size, NULL))
        return bn_fail(error, "that request is malformed");

    Run *run = g_new(Run, 1);
    *run = (Run){.words = g_strdupv((GStrv)words), .log_size = log_size};
    inherit_stubs(home, run);
    for (char **place; (place = place_of(run, run->held)); run->held++) {
        int result = change_stub(home, place, true);
        if (result == 0)
            continue;
        if (result == -EBUSY)
            bn_fail(error,
                    "another run of this private home has something else at %s. Let it end, or "
                    "choose another with --home.",
                    place[PLACE_PATH]);
        else
            bn_fail_errno(error, result, "cannot make room for %s in the private home",
                          place[PLACE_PATH]);
        release(home, run);
        return false;
    }
    home->runs++;
    *member = run;
    return true;
}

static char *path_in_sandbox(const Run *run, const char *source)
{
    char **place;

    for (guint i = 0; (place = place_of(run, i)); i++) {
        const char *rest = bn_path_below(place[PLACE_SOURCE], source);
        if (rest && g_str_equal(place[PLACE_KIND], "private"))
            return bn_path_join(place[PLACE_PATH], rest);
    }
    return g_strdup(source);
}

static void hear(void *member, const BnAuditRecord *record, BnClosing *closing)
{
    Run *run = member;
    g_autofree char *path = path_in_sandbox(run, record->path);
    g_autofree char *log_dir = bn_path_parent(run->words[WORD_LOG]);
    g_autoptr(BnRoot) dir = NULL;
    BnAuditRecord seen = *record;

    seen.path = path;
    bn_closing_add(closing, &seen);
    if (bn_record_is(record, BN_REASON_NOT_SHOWN))
        return;
    if (!run->log && bn_root_new(log_dir, &dir) == 0)
        run->log = bn_audit_new(dir, bn_path_name(run->words[WORD_LOG]), run->log_size, NULL);
    if (run->log)
        bn_audit_write(run->log, &seen);
}

const BnControlOps bn_home_ops = {admit, hear, conclude};

static void add_part(BnHome *home, BnHomePart *part, BnRoot *root, const char *at)
{
    bool is_home = g_str_equal(at, BN_HOME_AT);

    part->at = at;
    part->store = bn_stubs_store_new(root, is_home);
    part->gate = bn_gate_new(&(BnGateSetup){.kind = BN_GATE_PRIVATE,
                                            .store = part->store,
                                            .settings = &home->settings,
                                            .audit = home->audit,
                                            .workspace = bn_root_path(root),
                                            .view_path = at,
                                            .sandboxed = true});
    bn_tree_add_graft(home->tree, at, part->gate, is_home ? BN_GRAFT_DOT_NAMES : BN_GRAFT_WHOLE);
}

static bool is_stub(void *store, const char *name)
{
    return bn_stubs_has(store, name);
}

BnHome *bn_home_new(BnRoot *root, const BnSettings *settings, GError **error)
{
    g_autoptr(BnRoot) elsewhere = bn_host_subdir(root, ELSEWHERE, error);
    if (!elsewhere)
        return NULL;

    BnHome *home = g_new0(BnHome, 1);
    /* Nothing that the first run chose may bind the others. With cached opens the kernel locks. */
    home->settings = *settings;
    home->settings.opens = BN_OPENS_CACHED;
    home->settings.read_only = home->settings.allow_special = false;
    home->tree = bn_tree_new();
    home->audit = bn_audit_new_unwritten();
    add_part(home, &home->parts[0], root, BN_HOME_AT);
    add_part(home, &home->parts[1], elsewhere, "/" ELSEWHERE);
    bn_tree_admit_names(home->tree, BN_HOME_AT, is_stub, home->parts[0].store);
    return home;
}

void bn_home_free(BnHome *home)
{
    home->view = NULL;
    if (home->last)
        release(home, home->last);
    bn_tree_free(home->tree);
    for (size_t i = 0; i < G_N_ELEMENTS(home->parts); i++) {
        bn_gate_free(home->parts[i].gate);
        bn_store_free(home->parts[i].store);
    }
    bn_audit_free(home->audit);
    g_free(home);
}
