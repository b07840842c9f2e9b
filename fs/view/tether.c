#include "fs/view/tether.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "fs/base/fd.h"
#include "fs/host/host.h"

bool bn_tether_is_possible(void)
{
    bn_autofd int self = bn_host_open_process(getpid());
    bn_autofd int copy = (int)syscall(SYS_pidfd_getfd, self, self, 0);

    return copy >= 0 && bn_caller_readable_in_sandbox();
}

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
    /* A file is always ready for writing, so the set is ready for as long as it has one. */
    struct epoll_event ready = {.events = EPOLLOUT};
    if (borrowed->file < 0 || epoll_ctl(tether->set, EPOLL_CTL_MOD, borrowed->file, &ready) == 0)
        return 0;

    /* An older file may be one that the process has closed already, and only its child has open. */
    bn_autofd int set = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(set, EPOLL_CTL_ADD, borrowed->file, &ready) < 0)
        return -ENOLCK;
    bn_close(&tether->set);
    tether->set = g_steal_fd(&set);
    return 0;
}

bool bn_tether_is_cut(const BnTether *tether)
{
    if (tether->set >= 0 && epoll_wait(tether->set, &(struct epoll_event){0}, 1, 0) == 0)
        return true;
    return tether->process >= 0 && poll(&(struct pollfd){tether->process, POLLIN, 0}, 1, 0) > 0;
}

void bn_tether_clear(BnTether *tether)
{
    bn_close(&tether->set);
    bn_close(&tether->process);
}
