/* The part of session.h by which a thread outside the wall brings the caches up to date. */
#include "fs/base/path.h"
#include "fs/view/kernel/libfuse.h"
#include "fs/view/session/session.h"
#include "fs/view/view.h"

void bn_view_catch_up(BnView *view)
{
    bn_watcher_catch_up(view->watcher);
}

void bn_view_forget_name(BnView *view, const char *graft, const char *path)
{
    g_autofree char *parent = bn_path_parent(path);
    g_auto(GStrv) names = g_strsplit(parent, "/", -1);
    BnNode *dir = NULL;

    for (guint i = 0; !dir && i < view->places->len; i++) {
        const BnFixed *place = view->places->pdata[i];
        if (g_str_equal(place->path, graft))
            dir = bn_nodes_get(view->nodes, place->number);
    }
    for (GStrv name = names; dir && *name; name++) {
        BnNode *child = bn_nodes_child(view->nodes, dir, *name);
        bn_nodes_release(view->nodes, dir);
        dir = child;
    }
    if (!dir)
        return;
    bn_notify_drop_name(view->session, dir->number, bn_path_name(path), 0);
    bn_notify_node(view->session, dir->number, true);
    bn_nodes_release(view->nodes, dir);
}
