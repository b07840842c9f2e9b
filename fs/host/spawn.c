#include "fs/host/spawn.h"

#include <fcntl.h>
#include <spawn.h>

#include "fs/base/fd.h"

/* Goes by way of numbers above all that are in play, so that no move overwrites a later source. */
static int arrange(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
    int spare = count;
    int cause = 0;

    for (int i = 0; i < count; i++)
        spare = MAX(spare, fds[i] + 1);
    for (int i = 0; i < count && !cause; i++)
        cause = fds[i] < 0
                    ? posix_spawn_file_actions_addopen(actions, spare + i, "/dev/null", O_RDWR, 0)
                    : posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
    for (int i = 0; i < count && !cause; i++)
        cause = posix_spawn_file_actions_adddup2(actions, spare + i, i);
    return cause ? cause : posix_spawn_file_actions_addclosefrom_np(actions, count);
}

pid_t bn_spawn(char *const *argv, const int *fds, size_t count)
{
    char *const no_environment[] = {NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    pid_t pid = -1;

    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int cause = arrange(&actions, fds, (int)count);
    if (!cause)
        cause = posix_spawn_file_actions_addchdir_np(&actions, "/");
    if (!cause)
        cause = posix_spawn(&pid, argv[0], &actions, &attributes, argv, no_environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause ? -cause : pid;
}
