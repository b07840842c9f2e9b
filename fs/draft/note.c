#include "fs/draft/note.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fs/base/path.h"
#include "fs/draft/merge/bases.h"
#include "fs/repo/index.h"
#include "fs/repo/refs.h"
#include "fs/root/copy.h"

/* Removing a file should not take as long as reading it, however big it is. */
#define READ_LIMIT ((off_t)256 * 1024 * 1024)
#define CHUNK ((size_t)64 * 1024)

#define REF "ref "
#define PACKED "packed-refs\n"
#define ROUGH " size "

static void append_digest(GString *note, XXH128_hash_t digest)
{
    g_string_append_printf(note, " %016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x",
                           (uint64_t)digest.high64, (uint64_t)digest.low64);
}

static int append_content(GString *note, BnHandle file)
{
    g_autofree char *chunk = g_malloc(CHUNK);
    XXH3_state_t state = {0};
    ssize_t size;

    XXH3_128bits_reset(&state);
    for (off_t at = 0; (size = pread(file.fd, chunk, CHUNK, at)) > 0; at += size)
        XXH3_128bits_update(&state, chunk, (size_t)size);
    if (size < 0)
        return bn_errno();
    append_digest(note, XXH3_128bits_digest(&state));
    return 0;
}

static void append_xattrs(GString *note, BnHandle handle)
{
    g_autoptr(GString) all = g_string_new(NULL);
    g_autoptr(GTree) xattrs = NULL;

    if (bn_handle_read_xattrs(handle, &xattrs) < 0)
        return;
    for (GTreeNode *at = g_tree_node_first(xattrs); at; at = g_tree_node_next(at)) {
        size_t size;
        const char *value = g_bytes_get_data(g_tree_node_value(at), &size);
        g_string_append_printf(all, "%s %zu ", (const char *)g_tree_node_key(at), size);
        g_string_append_len(all, value, (gssize)size);
    }
    if (all->len > 0)
        append_digest(note, XXH3_128bits(all->str, all->len));
}

static int plain_note(BnStore *side, const char *path, const struct stat *st, char **out)
{
    g_autoptr(GString) note = g_string_new(NULL);
    g_autoptr(BnFile) file = NULL;
    g_autofree char *target = NULL;
    int result = -EFBIG;

    g_string_printf(note, "%o", st->st_mode);
    if (S_ISREG(st->st_mode) && st->st_size <= READ_LIMIT)
        result = side->ops->open(side, path, BN_ACCESS_READ, NULL, &file);
    if (result == 0) {
        result = append_content(note, file->handle);
    } else if (result == -EFBIG || result == -EACCES) {
        if (S_ISREG(st->st_mode))
            g_string_append_printf(note, ROUGH "%jd %jd.%09ld", (intmax_t)st->st_size,
                                   (intmax_t)st->st_mtim.tv_sec, st->st_mtim.tv_nsec);
        result = side->ops->open(side, path, BN_ACCESS_INSPECT, NULL, &file);
    }
    if (result == 0 && S_ISLNK(st->st_mode))
        result = bn_handle_readlink(file->handle, &target);
    if (result < 0)
        return result;

    if (target)
        append_digest(note, XXH3_128bits(target, strlen(target)));
    else
        append_xattrs(note, file->handle);
    *out = g_string_free(g_steal_pointer(&note), FALSE);
    return 0;
}

static char *index_note(GBytes *index)
{
    g_autoptr(GBytes) content = bn_git_index_content(index);

    if (!content)
        return NULL;
    GString *note = g_string_new("index");
    append_digest(note, XXH3_128bits(g_bytes_get_data(content, NULL), g_bytes_get_size(content)));
    return g_string_free(note, FALSE);
}

int bn_note_in_role(BnStore *store, const char *path, const BnStat *stat, BnGitRole role,
                    char **note)
{
    g_autoptr(GBytes) bytes = NULL;

    *note = NULL;
    if (S_ISREG(stat->st.st_mode) &&
        (role == BN_GIT_REF || role == BN_GIT_PACKED_REFS || role == BN_GIT_INDEX) &&
        bn_store_read(store, path, (size_t)READ_LIMIT, &bytes) == 0) {
        const char *text = g_bytes_get_size(bytes) > 0 ? g_bytes_get_data(bytes, NULL) : "";
        if (role == BN_GIT_INDEX)
            *note = index_note(bytes);
        else
            *note = role == BN_GIT_REF ? bn_note_of_ref(text) : bn_note_of_packed(text);
    }
    return *note ? 0 : plain_note(store, path, &stat->st, note);
}

static BnGitRole role_of(BnStore *host, const char *path, const char **name)
{
    return bn_git_may_need_care(path) ? bn_git_role(host, path, name) : BN_GIT_OUTSIDE;
}

static char *packed_ref_note(const char *packed, const char *name)
{
    g_autofree char *value = bn_git_packed_ref(packed, name);

    return bn_note_of_ref(value);
}

int bn_note_take(BnStore *host, BnStore *side, const char *path, const BnStat *stat, char **note)
{
    const char *name = NULL;
    BnGitRole role = role_of(host, path, &name);

    *note = NULL;
    if (stat)
        return bn_note_in_role(side, path, stat, role, note);
    if (role != BN_GIT_REF)
        return 0;

    g_autofree char *dir = bn_git_dir(path, name);
    g_autofree char *packed = NULL;
    int result = bn_git_read_packed(side, dir, &packed);
    if (result == 0)
        *note = packed_ref_note(packed, name);
    return result;
}

int bn_note_now(BnStore *host, const char *path, BnStat *stat, char **note)
{
    int result = bn_store_probe(host, path, stat);

    return result < 0 ? result
                      : bn_note_take(host, host, path, stat->st.st_mode ? stat : NULL, note);
}

bool bn_note_is_rough(const char *note)
{
    return note && g_ascii_isdigit(*note) && strstr(note, ROUGH);
}

char *bn_note_of_ref(const char *value)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(value));

    return g_strconcat(REF, trimmed, NULL);
}

char *bn_note_of_packed(const char *text)
{
    return g_strconcat(PACKED, text, NULL);
}

bool bn_notes_equal(const char *one, const char *other)
{
    /* A ref with no value is nothing, as is a path that is no ref's. */
    return g_str_equal(one ? one : REF, other ? other : REF);
}

static const char *after(const char *note, const char *prefix)
{
    return note && g_str_has_prefix(note, prefix) ? note + strlen(prefix) : NULL;
}

const char *bn_note_ref_value(const char *note)
{
    return after(note, REF);
}

const char *bn_note_packed_text(const char *note)
{
    return after(note, PACKED);
}

/*
 * A ref with no file has the value that the draft has seen. Once the draft has a packed-refs of its
 * own, that is no longer the host's.
 */
static int remember_new_ref(BnStore *overlay, const char *path, char **note)
{
    BnStore *host = bn_overlay_baseline(overlay);
    const char *name = NULL;

    if (role_of(host, path, &name) != BN_GIT_REF)
        return 0;

    g_autofree char *dir = bn_git_dir(path, name);
    g_autofree char *packed_path = bn_path_join(dir, "packed-refs");
    g_autofree char *taken = bn_overlay_note(overlay, packed_path);
    if (!bn_note_packed_text(taken))
        return bn_note_take(host, host, path, NULL, note);
    *note = packed_ref_note(bn_note_packed_text(taken), name);
    return 0;
}

int bn_note_remember(BnStore *overlay, const char *path, const BnStat *stat, char **note)
{
    BnStore *host = bn_overlay_baseline(overlay);

    if (stat) {
        bn_bases_keep(bn_overlay_context(overlay), host, path, stat);
        return bn_note_take(host, host, path, stat, note);
    }
    if (role_of(host, path, NULL) == BN_GIT_PACKED_REFS) {
        *note = bn_note_of_packed("");
        return 0;
    }
    return remember_new_ref(overlay, path, note);
}
