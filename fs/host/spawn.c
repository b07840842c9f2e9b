#include "fs/host/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "fs/base/fd.h"
#include "fs/host/parking.h"
#include "fs/host/process.h"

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

/* As arrange(), in the child itself. *report moves out of the way. Returns only with a failure. */
static int execute(char *const *argv, const int *fds, int count, int *report)
{
    char *const no_environment[] = {NULL};
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int spare = MAX(MAX(count, null), *report) + 1;

    for (int i = 0; i < count; i++)
        spare = MAX(spare, fds[i] + 1);
    if (null < 0 || dup2(*report, spare + count) < 0)
        return bn_errno();
    *report = spare + count;
    for (int i = 0; i < count; i++)
        if (dup2(fds[i] < 0 ? null : fds[i], spare + i) < 0)
            return bn_errno();
    for (int i = 0; i < count; i++)
        if (dup2(spare + i, i) < 0)
            return bn_errno();
    if (dup3(*report, count, O_CLOEXEC) < 0)
        return bn_errno();
    *report = count;
    closefrom(count + 1);
    if (chdir("/") == 0)
        execve(argv[0], argv, no_environment);
    return bn_errno();
}

typedef struct {
    char *const *argv;
    const int *fds;
    size_t count;
    const char *dir;
    const int *clones;
    size_t clone_count;
    int report;
} Launch;

static void launch(const void *data)
{
    const Launch *job = data;
    int report = job->report;
    int result = bn_attach_clones(job->dir, job->clones, job->clone_count);

    if (result == 0)
        result = execute(job->argv, job->fds, (int)job->count, &report);
    bn_write_all(report, &result, sizeof result);
}

pid_t bn_spawn_with_mounts(char *const *argv, const int *fds, size_t count, const char *dir,
                           const int *clones, size_t clone_count)
{
    int result = 0;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return bn_errno();
    bn_autofd int near = ends[0];
    bn_autofd int far = ends[1];
    pid_t pid = bn_vfork(launch, &(Launch){argv, fds, count, dir, clones, clone_count, far});
    if (pid < 0)
        return pid;
    bn_close(&far);
    if (TEMP_FAILURE_RETRY(read(near, &result, sizeof result)) <= 0)
        return pid;
    waitpid(pid, NULL, 0);
    return result;
}
