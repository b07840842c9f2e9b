#include "fs/sandbox/unshown.h"

#include "fs/base/path.h"
#include "fs/base/text.h"
#include "fs/host/host.h"
#include "fs/sandbox/secrets.h"

bool bn_map_shows(const BnMap *map, const char *path)
{
    const BnPlace *place = bn_map_find(map, path);

    return bn_place_shows_host(place) || (place && place->kind == BN_PLACE_TEXT);
}

/* The caller's whole path counts only if it leads through the name that was missed. */
static char *sought_by_miss(const BnMap *map, const char *missed, const char *whole)
{
    g_autofree char *spelt = *whole == '/' ? g_canonicalize_filename(whole, "/") : NULL;
    g_autofree char *trusted = spelt ? bn_map_resolve_trusted(map, spelt) : NULL;
    g_autofree char *real = spelt ? bn_host_resolve_loosely(spelt) : NULL;

    if (trusted && bn_path_below(missed, spelt))
        return g_steal_pointer(&spelt);
    return real && bn_path_below(missed, real) ? g_steal_pointer(&real) : g_strdup(missed);
}

char *bn_unshown_sought(const BnMap *map, const BnWorkspace *workspace, const BnAuditRecord *clue)
{
    char *real = NULL;
    struct stat st;

    if (bn_record_is(clue, BN_REASON_NOT_SHOWN))
        return bn_host_stat(clue->path, false, &st) == 0
                   ? sought_by_miss(map, clue->path, clue->target)
                   : NULL;
    if (!bn_record_is(clue, BN_REASON_OUTWARD_LINK))
        return NULL;

    g_autofree char *link = bn_path_join(*clue->path == '/' ? "" : workspace->path, clue->path);
    if (bn_host_resolve(link, &real) == 0 && bn_map_shows(map, real))
        g_clear_pointer(&real, g_free);
    return real;
}

bool bn_unshown_exists(const BnMap *map, const char *path)
{
    g_autofree char *state = bn_host_state_path();
    g_autofree char *runtime = bn_host_runtime_path();
    g_autofree char *config = g_build_filename(g_get_user_config_dir(), "beneath", NULL);
    g_autofree char *real = bn_map_resolve_trusted(map, path);
    const char *const never[] = {state, runtime, config, "/proc", "/sys", "/dev"};
    struct stat st;

    if (!real || g_str_equal(real, "/") || bn_host_stat(real, true, &st) < 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(never); i++)
        if (bn_path_below(never[i], path) || bn_path_below(never[i], real))
            return false;
    return true;
}

/* Tools keep their logins under dot-names, and no list has them all. */
static bool may_hold_credentials(const BnSettings *settings, const char *path)
{
    g_autofree char *real = bn_host_resolve_loosely(path);
    struct stat st;

    if (bn_host_stat(real, true, &st) < 0 || bn_secrets_suspected(settings, real))
        return true;
    if (S_ISREG(st.st_mode) && (st.st_mode & S_IXUSR))
        return false;
    return strstr(path, "/.") || strstr(real, "/.") || !(st.st_mode & (S_IRGRP | S_IROTH));
}

static const char *warning_for(const BnSettings *settings, const char *path)
{
    struct stat st = {0};

    bn_host_stat(path, true, &st);
    if (S_ISSOCK(st.st_mode))
        return "  # careful: a socket, and so a way to act outside";
    if (may_hold_credentials(settings, path))
        return "  # careful: it may hold credentials";
    return S_ISDIR(st.st_mode) ? "  # shows all beneath it, any credentials too" : "";
}

char *bn_unshown_remedy(const BnSettings *settings, const char *path)
{
    g_autofree char *word = bn_text_shell_word(path);

    return g_strconcat("--expose ", word, warning_for(settings, path), NULL);
}
