#include "fs/host/spawn.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "fs/base/fd.h"
#include "fs/host/parking.h"
#include "fs/host/process.h"

/*
 * Goes by way of numbers above all that are in play, so that no move overwrites a later source, or
 * *report. Returns only with a failure.
 */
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
    int result = job->dir ? bn_attach_clones(job->dir, job->clones, job->clone_count) : 0;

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

pid_t bn_spawn(char *const *argv, const int *fds, size_t count)
{
    return bn_spawn_with_mounts(argv, fds, count, NULL, NULL, 0);
}
