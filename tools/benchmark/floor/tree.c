#include "tools/benchmark/floor/tree.h"

#include <err.h>
#include <fcntl.h>
#include <string.h>

/* Splicing from the page cache is faster than copying from our own memory, but takes a descriptor.
 */
#define LARGE (4 << 20)

static Node *node_new(const char *name, const struct stat *st)
{
    Node *node = g_new0(Node, 1);

    node->name = g_strdup(name);
    node->st = *st;
    node->fd = -1;
    if (S_ISDIR(st->st_mode)) {
        node->by_name = g_hash_table_new(g_str_hash, g_str_equal);
        node->in_order = g_ptr_array_new();
    }
    return node;
}

static Node *adopt(Node *dir, Node *child)
{
    g_hash_table_insert(dir->by_name, child->name, child);
    g_ptr_array_add(dir->in_order, child);
    return child;
}

Node *tree_add(Node *dir, const char *name, const struct stat *st)
{
    return adopt(dir, node_new(name, st));
}

Node *tree_load(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    GError *error = NULL;
    struct stat st;

    if (lstat(path, &st) < 0)
        err(1, "%s", path);
    Node *node = node_new(name, &st);
    if (S_ISREG(st.st_mode) && st.st_size >= LARGE) {
        node->fd = open(path, O_RDONLY | O_CLOEXEC);
        if (node->fd < 0)
            err(1, "%s", path);
    } else if (S_ISREG(st.st_mode)) {
        g_file_get_contents(path, &node->content, &node->room, &error);
    } else if (S_ISLNK(st.st_mode)) {
        node->content = g_file_read_link(path, &error);
    } else if (S_ISDIR(st.st_mode)) {
        g_autoptr(GDir) dir = g_dir_open(path, 0, &error);
        for (const char *child; dir && (child = g_dir_read_name(dir));) {
            g_autofree char *below = g_build_filename(path, child, NULL);
            adopt(node, tree_load(below));
        }
    }
    if (error)
        errx(1, "%s", error->message);
    return node;
}

void tree_resize(Node *file, off_t size)
{
    if (file->fd >= 0)
        errx(1, "%s is too large to be changed", file->name);
    if ((size_t)size > file->room) {
        file->room = MAX((size_t)size, 2 * file->room);
        file->content = g_realloc(file->content, file->room);
    }
    if (size > file->st.st_size)
        memset(file->content + file->st.st_size, 0, size - file->st.st_size);
    file->st.st_size = size;
    file->st.st_blocks = (size + 511) / 512;
}
