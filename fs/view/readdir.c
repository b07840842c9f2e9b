/* READDIRPLUS: a listing that also looks up every name in it. The kernel never asks for less. */
#include "fs/base/path.h"
#include "fs/view/entry.h"
#include "fs/view/handlers.h"

typedef struct {
    fuse_req_t req;
    char *buffer;
    size_t room;
    size_t used;
    GArray *counted; /* the nodes whose lookups the reply stands for */
} Reply;

/* The directory that is read. A guard has no store, and so no dentry. */
typedef struct {
    BnRequest *request;
    const BnFixed *place;
    BnDentry dentry;
} Source;

static size_t size_of(const Reply *reply, const char *name)
{
    return fuse_add_direntry_plus(reply->req, NULL, 0, name, NULL, 0);
}

static void add(Reply *reply, const char *name, const struct fuse_entry_param *entry, off_t offset)
{
    reply->used += fuse_add_direntry_plus(reply->req, reply->buffer + reply->used,
                                          reply->room - reply->used, name, entry, offset);
    if (entry->ino != 0)
        g_array_append_val(reply->counted, entry->ino);
}

static int list(const Source *source, fuse_ino_t ino, BnListing **out)
{
    BnListings *listings = source->request->view->listings;
    uint64_t serial = bn_listings_serial(listings);
    g_autoptr(GPtrArray) entries = NULL;
    BnGate *gate = source->dentry.gate;

    if (gate) {
        bn_ahead_forgo(source->dentry.dir);
        int result = bn_gate_list(gate, source->dentry.path, &entries);
        if (result < 0)
            return result == -ENOENT ? -ESTALE : bn_path_error(result);
    } else {
        entries = g_ptr_array_new_with_free_func(g_free);
    }
    for (guint i = source->place ? entries->len : 0; i-- > 0;) {
        if (!bn_fixed_passes(source->place, ((const BnEntry *)entries->pdata[i])->name))
            g_ptr_array_remove_index_fast(entries, i);
    }
    for (guint i = 0; source->place && i < source->place->children->len; i++) {
        const BnFixed *child = source->place->children->pdata[i];
        g_ptr_array_add(entries, bn_entry_new(child->name, 0, 0));
    }
    *out = bn_listings_add(listings, ino, serial, entries);
    return 0;
}

/* An entry that only lists the name. The kernel sends a LOOKUP if it needs more. */
static struct fuse_entry_param name_alone(const BnEntry *listed)
{
    return (struct fuse_entry_param){.attr = {.st_ino = listed->ino, .st_mode = listed->type}};
}

/* Returns false for a name that has gone since the listing was made. */
static bool look_up(const Source *source, const BnEntry *listed, const BnChild *child,
                    struct fuse_entry_param *entry)
{
    BnView *view = source->request->view;
    const BnFixed *place = source->place ? bn_fixed_child(source->place, listed->name) : NULL;

    if (place)
        return bn_tell_fixed(view, place, entry) == 0;
    if (child->error == -ENOENT)
        return false;

    /* Left to LOOKUP: what cannot be read, and what has changed type since the gate saw it. */
    if (child->error < 0 || (child->stat.st.st_mode & S_IFMT) != listed->type)
        return true;
    g_autofree char *path =
        S_ISDIR(listed->type) ? bn_path_join(source->dentry.path, listed->name) : NULL;
    bn_nodes_release(view->nodes,
                     bn_tell_found(view, &source->dentry, listed->name, path, &child->stat, entry));
    return true;
}

static int stat_children(const Source *source, BnChild *children, size_t count)
{
    BnGate *gate = source->dentry.gate;
    int result = 0;

    if (gate && count > 0)
        result = bn_gate_stat_children(gate, source->dentry.path, children, count);
    if (result != -EACCES)
        return result == -ENOENT ? -ESTALE : bn_path_error(result);
    for (size_t i = 0; i < count; i++)
        children[i].error = result;
    return 0;
}

/* Adds as many entries as fit, from *next on, and moves *next past them. */
static int add_entries(const Source *source, const BnListing *listing, size_t *next, Reply *reply)
{
    const BnListed *listed = listing->sorted + *next;
    size_t count = 0;

    for (size_t used = reply->used; *next + count < listing->count; count++) {
        used += size_of(reply, listed[count].entry->name);
        if (used > reply->room)
            break;
    }

    g_autofree BnChild *children = g_new0(BnChild, count + 1);
    for (size_t i = 0; i < count; i++)
        children[i].name = listed[i].entry->name;
    int result = stat_children(source, children, count);
    if (result < 0)
        return result;

    for (size_t i = 0; i < count; i++) {
        struct fuse_entry_param entry = name_alone(listed[i].entry);
        bool last = ++*next == listing->count;
        if (look_up(source, listed[i].entry, &children[i], &entry))
            add(reply, children[i].name, &entry, last ? BN_OFFSET_END : listed[i].offset);
    }
    return count > 0 ? 0 : -ERANGE;
}

static ino_t inode_of(BnView *view, const BnNode *node, const BnFixed *place)
{
    struct fuse_entry_param entry = {0};

    if (!place)
        return bn_tell_inode(view, node, node->id.ino);
    bn_tell_fixed(view, place, &entry);
    return entry.attr.st_ino;
}

static void add_dots(const Source *source, off_t offset, bool empty, Reply *reply)
{
    BnView *view = source->request->view;
    struct fuse_entry_param entry = {.attr.st_mode = S_IFDIR};
    const BnFixed *place = source->place;
    BnNode *dir = source->dentry.dir;

    entry.attr.st_ino = inode_of(view, dir, place);
    if (offset < 1)
        add(reply, ".", &entry, 1);

    BnNode *parent = place ? NULL : bn_nodes_parent(view->nodes, dir, NULL);
    if (bn_request_hold(source->request, parent))
        entry.attr.st_ino = inode_of(view, parent, bn_nodes_fixed(view->nodes, parent->number));
    else if (place && place->parent)
        entry.attr.st_ino = inode_of(view, NULL, place->parent);
    add(reply, "..", &entry, empty ? BN_OFFSET_END : BN_OFFSET_DOTS);
}

static int fill(const Source *source, fuse_ino_t ino, off_t offset, Reply *reply)
{
    BnListings *listings = source->request->view->listings;
    g_autoptr(BnListing) listing = offset > 0 ? bn_listings_find(listings, ino) : NULL;
    int result = listing ? 0 : list(source, ino, &listing);
    if (result < 0)
        return result;

    if (offset < BN_OFFSET_DOTS)
        add_dots(source, offset, listing->count == 0, reply);
    /* An empty reply means the end, so go on past entries that have all gone. */
    size_t next = bn_listing_seek(listing, offset);
    while (result == 0 && next < listing->count) {
        result = add_entries(source, listing, &next, reply);
        if (reply->used > 0)
            break;
    }
    if (next == listing->count)
        bn_listings_drop(listings, listing);
    return reply->used > 0 ? 0 : result;
}

static int read_dir(BnRequest *request, fuse_ino_t ino, off_t offset, Reply *reply)
{
    Source source = {.request = request, .place = bn_nodes_fixed(request->view->nodes, ino)};
    int result = 0;

    if (!source.place || source.place->gate)
        result = bn_request_dentry(request, ino, "", &source.dentry);
    if (result == 0)
        result = fill(&source, ino, offset, reply);
    bn_dentry_clear(&source.dentry);
    return result;
}

static void on_readdirplus(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
                           struct fuse_file_info *fi G_GNUC_UNUSED)
{
    BnView *view = fuse_req_userdata(req);

    if (offset == BN_OFFSET_END) {
        fuse_reply_buf(req, NULL, 0);
        return;
    }

    g_autofree char *buffer = g_malloc(size);
    g_autoptr(GArray) counted = g_array_new(FALSE, FALSE, sizeof(fuse_ino_t));
    Reply reply = {.req = req, .buffer = buffer, .room = size, .counted = counted};
    BnRequest request = bn_request(req, "readdir");
    int result = BN_SERVE(&request, read_dir(&request, ino, offset, &reply));
    if (result < 0) {
        fuse_reply_err(req, -result);
    } else if (fuse_reply_buf(req, buffer, reply.used) != 0) {
        for (guint i = 0; i < counted->len; i++)
            bn_nodes_forget(view->nodes, g_array_index(counted, fuse_ino_t, i), 1);
    }
}

void bn_serve_listings(struct fuse_lowlevel_ops *ops)
{
    ops->readdirplus = on_readdirplus;
}
