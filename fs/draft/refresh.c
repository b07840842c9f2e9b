#include "fs/draft/refresh.h"

#include "fs/base/path.h"
#include "fs/draft/note.h"
#include "fs/repo/refs.h"

typedef struct {
    BnStore *overlay;
    const char *git_dir;
    GHashTable *host;
    GHashTable *base;
    GHashTable *draft;
    bool changed;
} Merge;

static void set_ref(GHashTable *refs, const char *name, const char *value)
{
    if (value)
        g_hash_table_insert(refs, g_strdup(name), g_strdup(value));
    else
        g_hash_table_remove(refs, name);
}

static void merge_names_of(Merge *merge, GHashTable *refs)
{
    g_autofree const char **keys = (const char **)g_hash_table_get_keys_as_array(refs, NULL);
    g_auto(GStrv) names = g_strdupv((char **)keys);

    for (char **name = names; *name; name++) {
        const char *host = g_hash_table_lookup(merge->host, *name);
        const char *base = g_hash_table_lookup(merge->base, *name);
        if (g_strcmp0(host, base) == 0 ||
            g_strcmp0(g_hash_table_lookup(merge->draft, *name), base) != 0)
            continue;
        g_autofree char *path = bn_path_join(merge->git_dir, *name);
        g_autofree char *touched = bn_overlay_note(merge->overlay, path);
        if (touched)
            continue;
        set_ref(merge->draft, *name, host);
        set_ref(merge->base, *name, host);
        merge->changed = true;
    }
}

/* With no header, git takes the file to be neither sorted nor peeled. */
static char *text_of(GHashTable *refs)
{
    GString *text = g_string_new(NULL);
    GHashTableIter each;
    void *name;
    void *value;

    g_hash_table_iter_init(&each, refs);
    while (g_hash_table_iter_next(&each, &name, &value))
        g_string_append_printf(text, "%s %s\n", (char *)value, (char *)name);
    return g_string_free(text, FALSE);
}

void bn_refresh_packed_refs(BnStore *overlay, const char *git_dir)
{
    g_autofree char *path = bn_path_join(git_dir, "packed-refs");
    g_autofree char *note = bn_overlay_note(overlay, path);
    g_autofree char *theirs = NULL;
    g_autofree char *ours = NULL;
    g_auto(BnOrigin) origin = {0};

    if (!bn_note_packed_text(note) || bn_overlay_origin(overlay, path, &origin) < 0 ||
        !origin.own || bn_git_read_packed(bn_overlay_baseline(overlay), git_dir, &theirs) < 0 ||
        g_str_equal(theirs, bn_note_packed_text(note)) ||
        bn_git_read_packed(overlay, git_dir, &ours) < 0)
        return;

    g_autoptr(GHashTable) host = bn_git_parse_packed(theirs);
    g_autoptr(GHashTable) base = bn_git_parse_packed(bn_note_packed_text(note));
    g_autoptr(GHashTable) draft = bn_git_parse_packed(ours);
    Merge merge = {overlay, git_dir, host, base, draft, false};
    merge_names_of(&merge, host);
    merge_names_of(&merge, base);
    if (!merge.changed)
        return;

    g_autofree char *draft_text = text_of(draft);
    g_autofree char *base_text = text_of(base);
    g_autofree char *new_note = bn_note_of_packed(base_text);
    if (bn_git_write(overlay, path, draft_text) == 0)
        bn_overlay_pin(overlay, path, new_note);
}

void bn_keep_refs_removed(BnStore *overlay, const char *git_dir, const GPtrArray *noted)
{
    g_autoptr(GHashTable) removed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *path = bn_path_join(git_dir, "packed-refs");
    g_autofree char *text = NULL;

    if (bn_overlay_decides(overlay, path) || bn_git_read_packed(overlay, git_dir, &text) < 0)
        return;

    g_autoptr(GHashTable) packed = bn_git_parse_packed(text);
    for (guint i = 0; i < noted->len; i++) {
        const char *name = bn_path_below(git_dir, noted->pdata[i]);
        g_autofree char *note = bn_overlay_note(overlay, noted->pdata[i]);
        const char *value = bn_note_ref_value(note);

        if (!name || !g_str_has_prefix(name, "refs/") || !value || !*value ||
            !bn_overlay_decides(overlay, noted->pdata[i]) ||
            S_ISREG(bn_type_at(overlay, noted->pdata[i])))
            continue;
        const char *now = g_hash_table_lookup(packed, name);
        if (!now || g_str_equal(now, value))
            g_hash_table_add(removed, (char *)name);
    }
    g_autofree char *kept = bn_git_packed_without(text, removed);
    if (g_hash_table_size(removed) > 0)
        bn_git_write(overlay, path, kept);
}

void bn_uncover_objects(BnStore *overlay, const char *git_dir, const GPtrArray *noted)
{
    g_autofree char *dir = bn_path_join(git_dir, "objects");
    g_auto(BnOrigin) origin = {0};

    bn_overlay_origin(overlay, dir, &origin);
    for (guint i = 0; origin.names && i < origin.names->len; i++) {
        g_autofree char *path = bn_path_join(dir, origin.names->pdata[i]);

        bn_overlay_uncover_dir(overlay, path);
    }
    for (guint i = 0; i < noted->len; i++) {
        const char *path = noted->pdata[i];
        const char *name = bn_path_below(dir, path);

        if (name && *name && !bn_path_below("info", name) &&
            (!bn_overlay_decides(overlay, path) || !bn_type_at(overlay, path)))
            bn_overlay_release_path(overlay, path);
    }
}
