#include "fs/draft/review/patch.h"

#include <string.h>

#include "fs/base/error.h"
#include "fs/base/text.h"
#include "fs/host/libgit2.h"
#include "fs/repo/index.h"

static void patch_free(git_patch *patch)
{
    bn_libgit2()->git_patch_free(patch);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_patch, patch_free)

static const char *last_git_error(void)
{
    const git_error *last = bn_libgit2()->git_error_last();

    return last ? last->message : "unknown error";
}

bool bn_patches_begin(GError **error)
{
    if (!bn_libgit2())
        return bn_fail(error, "no diff can be made. Install libgit2 %s.", LIBGIT2_SOVERSION);
    return bn_libgit2()->git_libgit2_init() >= 0 ||
           bn_fail(error, "cannot start libgit2: %s", last_git_error());
}

void bn_patches_end(void)
{
    bn_libgit2()->git_libgit2_shutdown();
}

mode_t bn_patch_mode(mode_t mode)
{
    if (S_ISREG(mode))
        return S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
    return S_ISLNK(mode) ? S_IFLNK : 0;
}

char *bn_patch_quote(const char *prefix, const char *path)
{
    static const char special[] = "\"\\\t\n";
    static const char spelled[] = "\"\\tn";
    GString *out = g_string_new(prefix);
    bool quoted = g_str_has_prefix(path, " ") || g_str_has_suffix(path, " ");

    while (*path) {
        gunichar c = g_utf8_get_char_validated(path, -1);
        const char *known = strchr(special, *path);

        if (!known && g_unichar_validate(c) && !bn_text_is_control(c)) {
            g_string_append_unichar(out, c);
            path = g_utf8_next_char(path);
            continue;
        }
        if (known)
            g_string_append_printf(out, "\\%c", spelled[known - special]);
        else
            g_string_append_printf(out, "\\%03o", (unsigned char)*path);
        quoted = true;
        path++;
    }
    if (quoted)
        g_string_append_c(g_string_prepend_c(out, '"'), '"');
    return g_string_free(out, FALSE);
}

G_GNUC_PRINTF(2, 3) static void header(const BnPatchWriter *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    writer->line(writer->data, BN_LINE_HEADER, text, strlen(text));
}

static void write_names_and_modes(const BnPatchSide *old, const BnPatchSide *new,
                                  const BnPatchWriter *writer)
{
    g_autofree char *a = bn_patch_quote("a/", old->path);
    g_autofree char *b = bn_patch_quote("b/", new->path);

    header(writer, "diff --git %s %s", a, b);
    if (!old->mode) {
        header(writer, "new file mode %o", new->mode);
    } else if (!new->mode) {
        header(writer, "deleted file mode %o", old->mode);
    } else if (old->mode != new->mode) {
        header(writer, "old mode %o", old->mode);
        header(writer, "new mode %o", new->mode);
    }
    if (!g_str_equal(old->path, new->path)) {
        g_autofree char *from = bn_patch_quote("", old->path);
        g_autofree char *to = bn_patch_quote("", new->path);

        header(writer, "rename from %s", from);
        header(writer, "rename to %s", to);
    }
}

static const void *bytes_of(const BnPatchSide *side, size_t *size)
{
    *size = side->mode ? g_bytes_get_size(side->content) : 0;
    return *size ? g_bytes_get_data(side->content, NULL) : side->mode ? "" : NULL;
}

/* `git apply` wants a binary file's hashes in full. libgit2's ids change their form in 2.0. */
static char *hash_of(const BnPatchSide *side, bool in_full)
{
    size_t digits = in_full ? 40 : 7;
    size_t size = 0;
    const void *bytes = bytes_of(side, &size);

    if (!bytes)
        return g_strnfill(digits, '0');
    g_autofree char *id = bn_git_blob_id(G_CHECKSUM_SHA1, bytes, size);
    return g_strndup(id, digits);
}

static void write_hashes(const BnPatchSide *old, const BnPatchSide *new, bool in_full,
                         const BnPatchWriter *writer)
{
    g_autofree char *before = hash_of(old, in_full);
    g_autofree char *after = hash_of(new, in_full);

    if (old->mode == new->mode)
        header(writer, "index %s..%s %o", before, after, new->mode);
    else
        header(writer, "index %s..%s", before, after);
}

static char *label_of(const char *prefix, const BnPatchSide *side)
{
    return side->mode ? bn_patch_quote(prefix, side->path) : g_strdup("/dev/null");
}

static void write_that_they_differ(const BnPatchSide *old, const BnPatchSide *new,
                                   const BnPatchWriter *writer)
{
    g_autofree char *a = label_of("a/", old);
    g_autofree char *b = label_of("b/", new);

    header(writer, "Binary files %s and %s differ", a, b);
}

static void write_label(const char *marker, const char *prefix, const BnPatchSide *side,
                        const BnPatchWriter *writer)
{
    g_autofree char *label = label_of(prefix, side);

    /* The tab tells patch(1) where a name with spaces ends. */
    header(writer, "%s %s%s", marker, label, strchr(label, ' ') ? "\t" : "");
}

static void write_lines(const BnPatchWriter *writer, BnLineKind kind, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));

        writer->line(writer->data, kind, text, (size_t)((newline ? newline : end) - text));
        text = newline ? newline + 1 : end;
    }
}

static int write_body(G_GNUC_UNUSED const git_diff_delta *delta,
                      G_GNUC_UNUSED const git_diff_hunk *hunk, const git_diff_line *line,
                      void *data)
{
    const BnPatchWriter *writer = data;
    g_autoptr(GString) text = g_string_new_len(line->content, (gssize)line->content_len);
    BnLineKind kind = BN_LINE_CONTEXT;

    switch (line->origin) {
    case GIT_DIFF_LINE_FILE_HDR:
        return 0;
    case GIT_DIFF_LINE_HUNK_HDR:
        kind = BN_LINE_HUNK;
        break;
    case GIT_DIFF_LINE_BINARY:
        break;
    case GIT_DIFF_LINE_ADDITION:
    case GIT_DIFF_LINE_DELETION:
        kind = line->origin == GIT_DIFF_LINE_ADDITION ? BN_LINE_ADDED : BN_LINE_REMOVED;
        G_GNUC_FALLTHROUGH;
    case GIT_DIFF_LINE_CONTEXT:
        g_string_prepend_c(text, line->origin);
        break;
    default:
        g_string_assign(text, "\\ No newline at end of file");
    }
    write_lines(writer, kind, text->str, text->len);
    return 0;
}

/* By git's own test; libgit2's would also take a few control characters for binary. */
static bool is_binary(const BnPatchSide *side)
{
    size_t size = 0;
    const void *bytes = bytes_of(side, &size);

    return size > 0 && memchr(bytes, '\0', MIN(size, 8000));
}

static bool write_content(const BnPatchSide *old, const BnPatchSide *new,
                          const BnPatchWriter *writer, BnPatchCounts *counts, GError **error)
{
    bool binary = !writer->as_text && (is_binary(old) || is_binary(new));

    counts->binary = counts->binary || binary;
    if (writer->line)
        write_hashes(old, new, binary && writer->binary, writer);
    if (binary && !(writer->line && writer->binary)) {
        if (writer->line)
            write_that_they_differ(old, new, writer);
        return true;
    }

    git_diff_options options;
    g_autoptr(git_patch) patch = NULL;
    size_t old_size = 0, new_size = 0, added = 0, removed = 0;
    const void *before = bytes_of(old, &old_size);
    const void *after = bytes_of(new, &new_size);

    bn_libgit2()->git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_INDENT_HEURISTIC |
                    (binary ? GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY : GIT_DIFF_FORCE_TEXT);
    int result = bn_libgit2()->git_patch_from_buffers(&patch, before, old_size, "a", after,
                                                      new_size, "b", &options);
    if (result == 0)
        result = bn_libgit2()->git_patch_line_stats(NULL, &added, &removed, patch);
    if (result == 0 && writer->line && added + removed > 0) {
        write_label("---", "a/", old, writer);
        write_label("+++", "b/", new, writer);
    }
    if (result == 0 && writer->line)
        result = bn_libgit2()->git_patch_print(patch, write_body, (void *)writer);

    counts->added += added;
    counts->removed += removed;
    return result == 0 || bn_fail(error, "cannot compare %s: %s", new->path, last_git_error());
}

static bool write_pair(const BnPatchSide *old, const BnPatchSide *new, const BnPatchWriter *writer,
                       BnPatchCounts *counts, GError **error)
{
    bool unread = (old->mode && !old->content) || (new->mode && !new->content);
    bool both = old->mode && new->mode;
    bool same = both && !unread && g_bytes_equal(old->content, new->content);

    if (old->mode == new->mode && (!new->mode || (same && g_str_equal(old->path, new->path))))
        return true;
    if (writer->line)
        write_names_and_modes(old, new, writer);
    if (unread && writer->line)
        write_that_they_differ(old, new, writer);
    counts->binary = counts->binary || unread;
    return same || unread || write_content(old, new, writer, counts, error);
}

bool bn_patch_write(const BnPatchSide *old, const BnPatchSide *new, const BnPatchWriter *writer,
                    BnPatchCounts *counts, GError **error)
{
    if (!old->mode || !new->mode || S_ISLNK(old->mode) == S_ISLNK(new->mode))
        return write_pair(old, new, writer, counts, error);

    /* git spells a change of type as a deletion and an addition. */
    return write_pair(old, &(BnPatchSide){.path = old->path}, writer, counts, error) &&
           write_pair(&(BnPatchSide){.path = new->path}, new, writer, counts, error);
}
