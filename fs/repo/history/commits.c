#include "fs/repo/history/commits.h"

#include <string.h>

#include "fs/base/path.h"
#include "fs/base/text.h"

#define MAX_TAG_DEPTH 32
#define SHALLOW_LIMIT ((size_t)64 << 20)

typedef struct {
    BnCommit commit;
    /* Of the walk whose number is `walk`. */
    unsigned walk;
    bool known;
    bool queued;
} Node;

struct BnHistory {
    BnObjects *objects;
    GHashTable *nodes; /* by id */
    GHashTable *shallow;
    unsigned walks;
};

static void node_free(void *data)
{
    BnCommit *commit = data;

    g_free(commit->id);
    g_free(commit->tree);
    g_ptr_array_unref(commit->parents);
    g_free(commit->author);
    g_free(commit->subject);
    g_free(commit->change);
    g_free(commit);
}

BnHistory *bn_history_new(BnObjects *objects)
{
    BnHistory *history = g_new0(BnHistory, 1);

    history->objects = objects;
    history->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free);
    history->shallow = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return history;
}

void bn_history_free(BnHistory *history)
{
    if (!history)
        return;
    bn_objects_free(history->objects);
    g_hash_table_unref(history->nodes);
    g_hash_table_unref(history->shallow);
    g_free(history);
}

static char *text_of(GBytes *bytes)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);

    return g_strndup(size ? data : "", size);
}

void bn_history_add_shallow(BnHistory *history, BnStore *store, const char *git_dir)
{
    g_autofree char *path = bn_path_join(git_dir, "shallow");
    g_autoptr(GBytes) bytes = NULL;

    if (bn_store_read(store, path, SHALLOW_LIMIT, &bytes) < 0)
        return;
    g_autofree char *text = text_of(bytes);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        g_hash_table_add(history->shallow, g_strdup(line));
}

/* Cuts the time off "Name <address> TIME ZONE", and returns it. */
static int64_t cut_time(char *person)
{
    char *end = strrchr(person, '>');
    int64_t time = end ? g_ascii_strtoll(end + 1, NULL, 10) : 0;

    if (end)
        end[1] = '\0';
    return time;
}

static void parse_header(BnCommit *commit, const char *key, char *value)
{
    if (g_str_equal(key, "parent")) {
        g_ptr_array_add(commit->parents, g_strdup(value));
    } else if (g_str_equal(key, "committer")) {
        commit->time = cut_time(value);
    } else if (g_str_equal(key, "tree") && !commit->tree) {
        commit->tree = g_strdup(value);
    } else if (g_str_equal(key, "change-id") && !commit->change) {
        commit->change = g_strdup(value);
    } else if (g_str_equal(key, "author") && !commit->author) {
        cut_time(value);
        commit->author = g_strdup(value);
    }
}

static Node *add_node(BnHistory *history, const char *id, char *text)
{
    Node *node = g_new0(Node, 1);
    BnCommit *commit = &node->commit;

    commit->id = g_strdup(id);
    commit->parents = g_ptr_array_new_with_free_func(g_free);
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        const char *key = strsep(&line, " ");
        if (line)
            parse_header(commit, key, line);
    }
    text = text ? text + strspn(text, "\n") : NULL;
    commit->subject = g_strdup(text ? strsep(&text, "\n") : "");
    commit->author = commit->author ? commit->author : g_strdup("");
    commit->tree = commit->tree ? commit->tree : g_strdup(id);
    if (g_hash_table_contains(history->shallow, id))
        g_ptr_array_set_size(commit->parents, 0);
    g_hash_table_insert(history->nodes, commit->id, node);
    return node;
}

/* Follows tags from *id, and leaves there the last id. *type is 0 if that cannot be read. */
static Node *peel(BnHistory *history, char **id, BnObjectType *type)
{
    for (int depth = 0; depth < MAX_TAG_DEPTH; depth++) {
        Node *node = g_hash_table_lookup(history->nodes, *id);

        *type = BN_OBJECT_COMMIT;
        if (node)
            return node;
        g_autoptr(GBytes) content = bn_objects_read(history->objects, *id, type);
        if (!content)
            break;
        if (*type != BN_OBJECT_COMMIT && *type != BN_OBJECT_TAG)
            return NULL;
        g_autofree char *text = text_of(content);
        if (*type == BN_OBJECT_COMMIT)
            return add_node(history, *id, text);
        if (!g_str_has_prefix(text, "object "))
            break;
        g_free(*id);
        *id = g_strndup(text + strlen("object "), strcspn(text, "\n") - strlen("object "));
    }
    *type = 0;
    return NULL;
}

static Node *node_of(BnHistory *history, const char *id)
{
    g_autofree char *last = g_strdup(id);
    BnObjectType type;

    return peel(history, &last, &type);
}

const BnCommit *bn_history_commit(BnHistory *history, const char *id)
{
    return (const BnCommit *)node_of(history, id);
}

typedef struct {
    BnHistory *history;
    GSequence *queue; /* Node, newest first */
    unsigned unknown; /* how many of those are not `known` */
} Walk;

static int newest_first(const void *a, const void *b, void *unused)
{
    const BnCommit *one = a;
    const BnCommit *other = b;

    (void)unused;
    return (one->time < other->time) - (one->time > other->time);
}

/* A commit that turns out to be known is queued again, to pass that on to its parents. */
static void reach(Walk *walk, const char *id, bool known)
{
    Node *node = node_of(walk->history, id);

    if (!node || (node->walk == walk->history->walks && (node->known || !known)))
        return;
    if (node->walk != walk->history->walks)
        node->queued = false;
    walk->unknown += !known;
    walk->unknown -= node->queued;
    node->walk = walk->history->walks;
    node->known = known;
    if (!node->queued)
        g_sequence_insert_sorted(walk->queue, node, newest_first, NULL);
    node->queued = true;
}

GPtrArray *bn_history_between(BnHistory *history, const GPtrArray *tips, const GPtrArray *known)
{
    g_autoptr(GSequence) queue = g_sequence_new(NULL);
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    Walk walk = {history, queue, 0};
    int64_t oldest = INT64_MAX;

    history->walks++;
    for (guint i = 0; i < tips->len; i++)
        reach(&walk, tips->pdata[i], false);
    for (guint i = 0; walk.unknown > 0 && i < known->len; i++)
        reach(&walk, known->pdata[i], true);
    while (!g_sequence_is_empty(queue)) {
        Node *node = g_sequence_get(g_sequence_get_begin_iter(queue));

        /* What is older than all that was found cannot lead to any of it. */
        if (walk.unknown == 0 && node->commit.time < oldest)
            break;
        g_sequence_remove(g_sequence_get_begin_iter(queue));
        node->queued = false;
        if (!node->known) {
            walk.unknown--;
            oldest = MIN(oldest, node->commit.time);
            g_ptr_array_add(seen, node);
        }
        for (guint i = 0; i < node->commit.parents->len; i++)
            reach(&walk, node->commit.parents->pdata[i], node->known);
    }

    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < seen->len; i++) {
        if (!((Node *)seen->pdata[i])->known)
            g_ptr_array_add(found, seen->pdata[i]);
    }
    return found;
}

typedef struct {
    char *id;
    bool is_tree;
} TreeEntry;

static void tree_entry_free(void *data)
{
    g_free(((TreeEntry *)data)->id);
    g_free(data);
}

/* TreeEntry by name, less the submodules; NULL if the tree cannot be read. */
static GHashTable *read_tree(BnObjects *objects, const char *id)
{
    g_autoptr(GHashTable) entries =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, tree_entry_free);
    size_t id_size = strlen(id) / 2;
    g_autofree char *empty = g_compute_checksum_for_data(
        id_size == 20 ? G_CHECKSUM_SHA1 : G_CHECKSUM_SHA256, (const uint8_t *)"tree 0", 7);
    BnObjectType type;
    size_t left;

    /* git knows the empty tree without having it. */
    if (g_str_equal(id, empty))
        return g_steal_pointer(&entries);
    g_autoptr(GBytes) content = bn_objects_read(objects, id, &type);
    if (!content || type != BN_OBJECT_TREE)
        return NULL;
    for (const char *at = g_bytes_get_data(content, &left); left > 0;) {
        size_t size = strnlen(at, left) + 1 + id_size;
        char *name;

        if (size > left)
            return NULL;
        uint64_t mode = g_ascii_strtoull(at, &name, 8);
        if ((mode & S_IFMT) != (S_IFDIR | S_IFLNK)) {
            TreeEntry entry = {bn_text_hex(at + size - id_size, id_size), S_ISDIR(mode)};
            g_hash_table_insert(entries, g_strdup(name), g_memdup2(&entry, sizeof entry));
        }
        at += size;
        left -= size;
    }
    return g_steal_pointer(&entries);
}

/* Adds to `pending` each subtree of `id` that differs from the whole tree `old`, and its own old.
 */
static char *check_tree(BnObjects *objects, const char *id, const char *old, GPtrArray *pending)
{
    g_autoptr(GHashTable) entries = read_tree(objects, id);
    g_autoptr(GHashTable) before = old ? read_tree(objects, old) : NULL;
    GHashTableIter each;
    void *name;
    void *value;

    if (!entries)
        return g_strdup(id);
    g_hash_table_iter_init(&each, entries);
    while (g_hash_table_iter_next(&each, &name, &value)) {
        const TreeEntry *entry = value;
        const TreeEntry *was = before ? g_hash_table_lookup(before, name) : NULL;

        if (was && g_str_equal(was->id, entry->id))
            continue;
        if (!entry->is_tree && !bn_objects_has(objects, entry->id))
            return g_strdup(entry->id);
        if (entry->is_tree) {
            g_ptr_array_add(pending, g_strdup(entry->id));
            g_ptr_array_add(pending, was && was->is_tree ? g_strdup(was->id) : NULL);
        }
    }
    return NULL;
}

/* `checked` has the trees that need no second look. */
static char *find_gap_in_tree(BnObjects *objects, const char *top, const char *old_top,
                              GHashTable *checked)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);
    char *gap = NULL;

    g_ptr_array_add(pending, g_strdup(top));
    g_ptr_array_add(pending, g_strdup(old_top));
    while (!gap && pending->len > 0 && !bn_objects_are_partial(objects)) {
        g_autofree char *old = g_ptr_array_steal_index(pending, pending->len - 1);
        g_autofree char *id = g_ptr_array_steal_index(pending, pending->len - 1);
        char *key = g_strconcat(id, old, NULL);

        if (g_hash_table_add(checked, key) && g_strcmp0(id, old) != 0)
            gap = check_tree(objects, id, old, pending);
    }
    return gap;
}

/* A parent is itself checked or known, so only what differs from its tree is looked at. */
static char *find_gap_in_commit(BnHistory *history, const BnCommit *commit, GHashTable *checked)
{
    const BnCommit *parent = NULL;

    for (guint i = commit->parents->len; i-- > 0;) {
        parent = bn_history_commit(history, commit->parents->pdata[i]);
        if (!parent)
            return g_strdup(commit->parents->pdata[i]);
    }
    return find_gap_in_tree(history->objects, commit->tree, parent ? parent->tree : NULL, checked);
}

char *bn_history_find_gap(BnHistory *history, const GPtrArray *tips, const GPtrArray *known)
{
    g_autoptr(GHashTable) checked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) commits = bn_history_between(history, tips, known);
    char *gap = NULL;

    for (guint i = 0; !gap && i < tips->len; i++) {
        g_autofree char *id = g_strdup(tips->pdata[i]);
        BnObjectType type;

        peel(history, &id, &type);
        if (type == BN_OBJECT_TREE)
            gap = find_gap_in_tree(history->objects, id, NULL, checked);
        else if (!type)
            gap = g_steal_pointer(&id);
    }
    for (guint i = 0; !gap && i < commits->len; i++)
        gap = find_gap_in_commit(history, commits->pdata[i], checked);
    return gap;
}

bool bn_history_reaches(BnHistory *history, const char *tip, const char *older)
{
    g_autoptr(GPtrArray) tips = g_ptr_array_new();
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    g_ptr_array_add(tips, (char *)older);
    g_ptr_array_add(known, (char *)tip);

    g_autoptr(GPtrArray) beyond = bn_history_between(history, tips, known);
    return bn_history_commit(history, older) && beyond->len == 0;
}
