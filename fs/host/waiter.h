/* Reads from /proc which path a thread is waiting for. It is the thread's word, and only a hint. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Either is NULL if it cannot be read. */
typedef struct {
    char *path; /* absolute, as the thread sees it; it may hold "." and ".." */
    char *command;
} BnWaiter;

void bn_waiter_read(pid_t tid, BnWaiter *out);
void bn_waiter_clear(BnWaiter *waiter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnWaiter, bn_waiter_clear)
