#include "fs/view/tether.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include "fs/base/fd.h"

enum {
    MOST_FILES = 64,
};

void bn_borrowed_clear(BnBorrowed *borrowed)
{
    bn_close(&borrowed->file);
    bn_close(&borrowed->process);
}

int bn_tether_tie(BnTether *tether, const BnBorrowed *borrowed)
{
    if (tether->process < 0 && borrowed->process >= 0) {
        tether->process = fcntl(borrowed->process, F_DUPFD_CLOEXEC, 0);
        if (tether->process < 0)
            return -ENOLCK;
    }
    if (borrowed->file < 0 || tether->count == MOST_FILES)
        return 0;
    if (tether->set < 0)
        tether->set = epoll_create1(EPOLL_CLOEXEC);
    /* A file is always ready for writing, so each that is left in the set can be counted. */
    if (epoll_ctl(tether->set, EPOLL_CTL_ADD, borrowed->file,
                  &(struct epoll_event){.events = EPOLLOUT}) < 0)
        return errno == EEXIST ? 0 : -ENOLCK;
    tether->count++;
    return 0;
}

bool bn_tether_is_cut(const BnTether *tether)
{
    struct epoll_event ready[MOST_FILES];
    int left = tether->count > 0 ? epoll_wait(tether->set, ready, MOST_FILES, 0) : 0;

    if (left >= 0 && left < tether->count)
        return true;
    return tether->process >= 0 && poll(&(struct pollfd){tether->process, POLLIN, 0}, 1, 0) > 0;
}

void bn_tether_clear(BnTether *tether)
{
    bn_close(&tether->set);
    bn_close(&tether->process);
}
