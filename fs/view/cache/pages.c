#include "fs/view/cache/pages.h"

enum {
    SEVERAL = -1,
};

static bool has_pages(const BnNode *node)
{
    return node && S_ISREG(node->type);
}

void bn_pages_note_read(BnNode *node, pid_t thread)
{
    int before = 0;

    /* All threads of a foreign pid namespace come as 0. */
    if (has_pages(node) &&
        (thread == 0 ||
         (!atomic_compare_exchange_strong(&node->reader, &before, thread) && before != thread)))
        node->reader = SEVERAL;
}

void bn_pages_note_end(BnNode *node, off_t end)
{
    if (has_pages(node))
        node->cached_end = (unsigned)end;
}

void bn_pages_note_write(BnNode *node, pid_t thread, bool left_to_kernel)
{
    int reader = has_pages(node) ? atomic_exchange(&node->reader, 0) : 0;

    if (reader != 0 && reader != thread && !left_to_kernel)
        node->overtaken++;
}

bool bn_pages_read_by_another(const BnNode *node, pid_t thread)
{
    int reader = has_pages(node) ? node->reader : 0;

    return reader != 0 && reader != thread;
}

bool bn_pages_end_elsewhere(const BnNode *node, off_t size)
{
    unsigned end = has_pages(node) ? node->cached_end : 0;

    return end != 0 && end != (unsigned)size;
}

bool bn_pages_may_lack_a_write(const BnNode *node)
{
    return has_pages(node) && node->overtaken != 0;
}

bool bn_pages_drop(struct fuse_session *session, BnNode *node)
{
    if (!has_pages(node))
        return !node || bn_notify_node(session, node->number, true);

    unsigned overtaken = node->overtaken;
    node->reader = 0;
    bool reached = bn_notify_node(session, node->number, true);
    /* Afterwards, since that waits for the READs that are under way. */
    node->cached_end = 0;
    atomic_compare_exchange_strong(&node->overtaken, &overtaken, 0);
    return reached;
}
