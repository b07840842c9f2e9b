/* Other processes: waiting for them with an end to the wait, and telling where they live. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/types.h>

/* How long a process that should answer at once is waited for. */
#define BN_PATIENCE (10 * G_TIME_SPAN_SECOND)

/* What to say of one that has used that up. */
#define BN_NO_ANSWER                                                                               \
    "does not answer. If it is stopped, continue it with SIGCONT; if it is stuck, kill it."

/* Whether `fd` became readable, or hung up, before the monotonic time `deadline`. */
bool bn_await_readable(int fd, gint64 deadline);

/* Takes a flock, LOCK_EX or LOCK_SH, whose holder may be stopped: 0, -ETIMEDOUT or another errno.
 */
int bn_await_lock(int fd, int kind, gint64 patience);

/* Reaps a child, if it ends before `deadline`. `status` may be NULL. */
bool bn_await_child(pid_t child, gint64 deadline, int *status);

/*
 * Runs `child` in a process with a session of its own, and returns its pid, or a negative errno,
 * once it has ended or called exec. That spares copying our memory, which the child borrows: it may
 * make only system calls, and none that could wait for another process. Unlike the child of
 * posix_spawn(), it can enter a namespace.
 */
typedef void (*BnChildMain)(const void *data);
pid_t bn_vfork(BnChildMain child, const void *data);

/* As the patience for an errand that is fit for bn_vfork(). */
#define BN_NEVER_WAITS (-BN_PATIENCE)

/*
 * Runs `errand` in a child that has none of our descriptors but the two of `given`, and is killed
 * after `patience`. It may make only system calls. Returns its result, 0 or a negative errno, or
 * -ETIMEDOUT; and in `found` the descriptors that it left there. Both arrays have two places, with
 * -1 for none, or are NULL.
 */
typedef int (*BnErrand)(const void *data, int *found);
int bn_run_errand(BnErrand errand, const void *data, const int *given, gint64 patience, int *found);

/* Closes every descriptor from 3 on, but for these. */
void bn_close_all_but(const int *kept, size_t count);

/* A number for the namespace of `kind` ("mnt", "pid", ...) of a process, or ours for 0; else 0. */
ino_t bn_namespace_of(pid_t pid, const char *kind);

/* The same for the pid namespace directly below ours that holds the process, at any depth. */
ino_t bn_sandbox_namespace_of(pid_t pid);
