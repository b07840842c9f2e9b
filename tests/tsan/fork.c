/*
 * Only a process with one thread may enter a user or mount namespace, and ThreadSanitizer starts a
 * thread of its own in the child of one that had no other. Such a fork needs none of its care.
 */
#include <sys/single_threaded.h>
#include <unistd.h>

pid_t __real_fork(void);
pid_t __wrap_fork(void);
pid_t __wrap_vfork(void);

pid_t __wrap_fork(void)
{
    return __libc_single_threaded ? _Fork() : __real_fork();
}

/* ThreadSanitizer would turn it into its own fork. */
pid_t __wrap_vfork(void)
{
    return __wrap_fork();
}
