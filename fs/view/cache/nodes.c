#include "fs/view/cache/nodes.h"

#include <string.h>

typedef struct BnName {
    BnNode *dir;
    BnNode *node;
    struct BnName *next; /* of the same node */
    bool looked_up;
    char text[];
} BnName;

struct BnNodes {
    GMutex lock;
    const GPtrArray *places;
    GHashTable *by_number; /* sets of BnNode */
    GHashTable *by_id;
    GHashTable *names; /* a set of BnName */
    uint64_t last_number;
    GSList *dead; /* out of the table, and to be freed once the lock is dropped */
    void (*dispose)(void *data, BnNode *node);
    void *data;
};

static guint number_hash(const void *node)
{
    return (guint)((const BnNode *)node)->number;
}

static gboolean number_equal(const void *a, const void *b)
{
    return ((const BnNode *)a)->number == ((const BnNode *)b)->number;
}

static guint id_hash(const void *node)
{
    uint64_t ino = ((const BnNode *)node)->id.ino;

    return (guint)(ino ^ (ino >> 32));
}

static gboolean id_equal(const void *a, const void *b)
{
    const BnNode *one = a;
    const BnNode *other = b;

    return one->gate == other->gate && bn_id_equal(&one->id, &other->id);
}

static guint name_hash(const void *data)
{
    const BnName *name = data;

    return g_str_hash(name->text) + (guint)name->dir->number * 2654435761U;
}

static gboolean name_equal(const void *a, const void *b)
{
    const BnName *one = a;
    const BnName *other = b;

    return one->dir == other->dir && strcmp(one->text, other->text) == 0;
}

static BnNode *node_new(BnNodes *nodes, BnGate *gate, mode_t mode)
{
    BnNode *node = g_new0(BnNode, 1);

    node->number = ++nodes->last_number;
    node->gate = gate;
    node->type = mode & S_IFMT;
    node->watch = BN_WATCH_UNTRIED;
    g_hash_table_add(nodes->by_number, node);
    return node;
}

BnNodes *bn_nodes_new(const GPtrArray *places, void (*dispose)(void *data, BnNode *node),
                      void *data)
{
    BnNodes *nodes = g_new0(BnNodes, 1);

    g_mutex_init(&nodes->lock);
    nodes->places = places;
    nodes->by_number = g_hash_table_new(number_hash, number_equal);
    nodes->by_id = g_hash_table_new(id_hash, id_equal);
    nodes->names = g_hash_table_new_full(name_hash, name_equal, g_free, NULL);
    nodes->dispose = dispose;
    nodes->data = data;
    for (guint i = 0; i < places->len; i++) {
        const BnFixed *place = places->pdata[i];
        bool is_dir = place->kind != BN_FIXED_FILE && place->kind != BN_FIXED_LINK;
        node_new(nodes, place->gate, is_dir ? S_IFDIR : 0)->holds = 1;
    }
    return nodes;
}

void bn_nodes_free(BnNodes *nodes)
{
    GHashTableIter iter;

    if (!nodes)
        return;
    g_hash_table_unref(nodes->names);
    g_hash_table_unref(nodes->by_id);
    g_hash_table_iter_init(&iter, nodes->by_number);
    for (void *node; g_hash_table_iter_next(&iter, &node, NULL);)
        g_free(node);
    g_hash_table_unref(nodes->by_number);
    g_mutex_clear(&nodes->lock);
    g_free(nodes);
}

const BnFixed *bn_nodes_fixed(const BnNodes *nodes, uint64_t number)
{
    return number - 1 < nodes->places->len ? nodes->places->pdata[number - 1] : NULL;
}

static BnNode *hold(BnNode *node)
{
    if (node)
        node->holds++;
    return node;
}

/* Takes a node out of by_id, where another may have replaced it already. */
static void retire(BnNodes *nodes, BnNode *node)
{
    if (g_hash_table_lookup(nodes->by_id, node) == node)
        g_hash_table_remove(nodes->by_id, node);
}

static void bury_if_unused(BnNodes *nodes, BnNode *node)
{
    if (node->holds > 0 || node->lookups > 0)
        return;
    g_hash_table_remove(nodes->by_number, node);
    retire(nodes, node);
    nodes->dead = g_slist_prepend(nodes->dead, node);
}

static void drop_name(BnNodes *nodes, BnName *name)
{
    BnNode *dir = name->dir;
    BnName **link = &name->node->names;

    while (*link != name)
        link = &(*link)->next;
    *link = name->next;
    g_hash_table_remove(nodes->names, name);
    dir->holds--;
    bury_if_unused(nodes, dir);
}

static void unlock(BnNodes *nodes)
{
    GSList *freed = NULL;

    /* A loop and no recursion: the last file of a deep tree takes all its ancestors along. */
    while (nodes->dead) {
        GSList *link = nodes->dead;
        BnNode *node = link->data;
        nodes->dead = link->next;
        link->next = freed;
        freed = link;
        while (node->names)
            drop_name(nodes, node->names);
    }
    g_mutex_unlock(&nodes->lock);

    for (GSList *link = freed; link; link = link->next)
        nodes->dispose(nodes->data, link->data);
    g_slist_free_full(freed, g_free);
}

static BnName *find_name(BnNodes *nodes, BnNode *dir, const char *text)
{
    union {
        BnName name;
        char room[sizeof(BnName) + NAME_MAX + 1];
    } key;

    key.name.dir = dir;
    if (g_strlcpy(key.room + offsetof(BnName, text), text, NAME_MAX + 1) > NAME_MAX)
        return NULL;
    return g_hash_table_lookup(nodes->names, &key.name);
}

static bool is_within(const BnNode *node, const BnNode *top)
{
    while (node && node != top)
        node = node->names ? node->names->dir : NULL;
    return node != NULL;
}

/* The name must be free. Fails where a directory would come to lie beneath itself. */
static bool add_name(BnNodes *nodes, BnNode *dir, const char *text, BnNode *node)
{
    if (S_ISDIR(node->type)) {
        if (is_within(dir, node))
            return false;
        if (node->names)
            drop_name(nodes, node->names);
    }

    size_t size = strlen(text) + 1;
    BnName *name = g_malloc(sizeof *name + size);
    name->dir = hold(dir);
    name->node = node;
    name->next = node->names;
    name->looked_up = true;
    memcpy(name->text, text, size);
    node->names = name;
    g_hash_table_add(nodes->names, name);
    return true;
}

/* Frees a name, and returns the node that had it. */
static BnNode *take_name(BnNodes *nodes, BnNode *dir, const char *text)
{
    BnName *name = find_name(nodes, dir, text);
    BnNode *node = name ? name->node : NULL;

    if (name)
        drop_name(nodes, name);
    return node;
}

size_t bn_nodes_count(BnNodes *nodes)
{
    g_mutex_lock(&nodes->lock);
    size_t count = g_hash_table_size(nodes->by_number);
    g_mutex_unlock(&nodes->lock);
    return count;
}

BnNode *bn_nodes_get(BnNodes *nodes, uint64_t number)
{
    g_mutex_lock(&nodes->lock);
    BnNode *node = hold(g_hash_table_lookup(nodes->by_number, &(BnNode){.number = number}));
    g_mutex_unlock(&nodes->lock);
    return node;
}

BnNode *bn_nodes_by_id(BnNodes *nodes, BnGate *gate, const BnId *id)
{
    g_mutex_lock(&nodes->lock);
    BnNode *node = hold(g_hash_table_lookup(nodes->by_id, &(BnNode){.gate = gate, .id = *id}));
    g_mutex_unlock(&nodes->lock);
    return node;
}

BnNode *bn_nodes_child(BnNodes *nodes, BnNode *dir, const char *name)
{
    g_mutex_lock(&nodes->lock);
    const BnName *found = find_name(nodes, dir, name);
    BnNode *node = found ? hold(found->node) : NULL;
    g_mutex_unlock(&nodes->lock);
    return node;
}

BnNode *bn_nodes_parent(BnNodes *nodes, BnNode *node, char **name)
{
    g_mutex_lock(&nodes->lock);
    BnNode *dir = node->names ? hold(node->names->dir) : NULL;
    if (dir && name)
        *name = g_strdup(node->names->text);
    g_mutex_unlock(&nodes->lock);
    return dir;
}

void bn_nodes_release(BnNodes *nodes, BnNode *node)
{
    if (!node)
        return;
    g_mutex_lock(&nodes->lock);
    node->holds--;
    bury_if_unused(nodes, node);
    unlock(nodes);
}

void bn_nodes_forget(BnNodes *nodes, uint64_t number, uint64_t lookups)
{
    g_mutex_lock(&nodes->lock);
    BnNode *node = g_hash_table_lookup(nodes->by_number, &(BnNode){.number = number});
    if (node) {
        node->lookups -= MIN(lookups, node->lookups);
        bury_if_unused(nodes, node);
    }
    unlock(nodes);
}

/*
 * Whether `node` is the file that `stat` describes, and not an earlier one with its inode number.
 * Where no time of birth is kept, a node that has lost its names cannot be told from one.
 */
static bool is_same_file(const BnNode *node, const BnStat *stat)
{
    return node->type == (stat->st.st_mode & S_IFMT) && (node->names || node->id.birth != 0);
}

BnNode *bn_nodes_bind(BnNodes *nodes, BnNode *dir, const char *name, const BnStat *stat)
{
    g_mutex_lock(&nodes->lock);
    BnNode *node = g_hash_table_lookup(nodes->by_id, &(BnNode){.gate = dir->gate, .id = stat->id});
    if (!node || !is_same_file(node, stat)) {
        node = node_new(nodes, dir->gate, stat->st.st_mode);
        node->id = stat->id;
        g_hash_table_add(nodes->by_id, node);
    }

    BnName *old = find_name(nodes, dir, name);
    bool bound = old && old->node == node;
    if (bound) {
        old->looked_up = true;
    } else {
        if (old)
            drop_name(nodes, old);
        bound = add_name(nodes, dir, name, node);
    }
    if (bound)
        hold(node)->lookups++;
    unlock(nodes);
    return bound ? node : NULL;
}

void bn_nodes_rebind(BnNodes *nodes, BnNode *dir, const char *name, BnNode *node)
{
    g_mutex_lock(&nodes->lock);
    if (!find_name(nodes, dir, name) && add_name(nodes, dir, name, node))
        node->names->looked_up = false;
    unlock(nodes);
}

void bn_nodes_unbind(BnNodes *nodes, BnNode *dir, const char *name, const BnNode *only)
{
    g_mutex_lock(&nodes->lock);
    BnName *found = find_name(nodes, dir, name);
    if (found && (!only || found->node == only))
        drop_name(nodes, found);
    unlock(nodes);
}

void bn_nodes_rename(BnNodes *nodes, BnNode *from_dir, const char *from, BnNode *to_dir,
                     const char *to, bool exchange)
{
    g_mutex_lock(&nodes->lock);
    BnNode *moved = take_name(nodes, from_dir, from);
    BnNode *replaced = take_name(nodes, to_dir, to);
    if (moved)
        add_name(nodes, to_dir, to, moved);
    if (replaced && exchange)
        add_name(nodes, from_dir, from, replaced);
    unlock(nodes);
}

bool bn_nodes_was_looked_up(BnNodes *nodes, uint64_t dir, const char *name)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&nodes->lock);
    BnNode *node = g_hash_table_lookup(nodes->by_number, &(BnNode){.number = dir});
    const BnName *found = node ? find_name(nodes, node, name) : NULL;

    return found && found->looked_up;
}

unsigned bn_nodes_name_count(BnNodes *nodes, const BnNode *node)
{
    unsigned count = 0;

    g_mutex_lock(&nodes->lock);
    for (const BnName *name = node->names; name; name = name->next)
        count++;
    g_mutex_unlock(&nodes->lock);
    return count;
}

/* Writes `text` so that it ends at `end`, after a slash unless it comes first. */
static char *put_before(const char *start, char *end, const char *text)
{
    size_t length = strlen(text);

    if (length == 0)
        return end;
    end = memcpy(end - length, text, length);
    if (end > start)
        *--end = '/';
    return end;
}

static char *path_of(const BnNodes *nodes, const BnNode *node, const char *last)
{
    size_t size = *last ? strlen(last) + 1 : 0;
    const BnNode *top = node;

    for (; top->names; top = top->names->dir)
        size += strlen(top->names->text) + 1;
    const BnFixed *place = bn_nodes_fixed(nodes, top->number);
    if (!place || !place->store_path)
        return NULL;
    if (*place->store_path || size == 0)
        size += strlen(place->store_path) + 1;

    char *path = g_malloc(size);
    path[size - 1] = '\0';
    char *end = put_before(path, path + size - 1, last);
    for (; node->names; node = node->names->dir)
        end = put_before(path, end, node->names->text);
    put_before(path, end, place->store_path);
    return path;
}

char *bn_nodes_path(BnNodes *nodes, const BnNode *node, const char *name)
{
    g_mutex_lock(&nodes->lock);
    char *path = path_of(nodes, node, name);
    g_mutex_unlock(&nodes->lock);
    return path;
}

GStrv bn_nodes_paths(BnNodes *nodes, const BnNode *node, size_t most)
{
    size_t count = 0;

    g_mutex_lock(&nodes->lock);
    for (const BnName *name = node->names; name && count < most; name = name->next)
        count++;
    GStrv paths = g_new0(char *, count + 2);
    count = 0;
    for (const BnName *name = node->names; name && count < most; name = name->next) {
        paths[count] = path_of(nodes, name->dir, name->text);
        count += paths[count] != NULL;
    }
    if (!node->names)
        paths[0] = path_of(nodes, node, "");
    g_mutex_unlock(&nodes->lock);
    return paths;
}

static bool is_within_any(const BnNode *node, GHashTable *tops)
{
    while (node && !g_hash_table_contains(tops, node))
        node = node->names ? node->names->dir : NULL;
    return node != NULL;
}

void bn_nodes_visit(BnNodes *nodes, GHashTable *tops, BnNameVisit visit, void *data)
{
    GHashTableIter iter;

    g_mutex_lock(&nodes->lock);
    g_hash_table_iter_init(&iter, nodes->names);
    for (void *key; g_hash_table_iter_next(&iter, &key, NULL);) {
        const BnName *name = key;
        if (!tops || is_within_any(name->dir, tops))
            visit(data, name->dir, name->text, name->node);
    }
    g_mutex_unlock(&nodes->lock);
}
