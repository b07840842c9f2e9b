#include "fs/host/limits.h"

#include <sys/wait.h>

#include "fs/base/error.h"
#include "fs/host/host.h"

/* Those of two daemons, bubblewrap and the proxy, and a few to spare. */
#define OWN_TASKS 32
#define TASK_REMEDY                                                                                \
    "Raise `ulimit -u`, systemd's TasksMax or the container's --pids-limit: beneath itself "       \
    "takes about " G_STRINGIFY(OWN_TASKS) "."

/* The rest of the line that begins with `start`, or NULL. */
static char *read_field(const char *path, const char *start)
{
    g_autoptr(GBytes) text = NULL;

    if (bn_host_read(path, 1 << 16, &text) < 0 || g_bytes_get_size(text) == 0)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(text, NULL), "\n", -1);
    for (GStrv line = lines; *line; line++)
        if (g_str_has_prefix(*line, start))
            return g_strdup(*line + strlen(start));
    return NULL;
}

static guint64 count_events(const char *group, const char *file, const char *start)
{
    g_autofree char *path = g_build_filename("/sys/fs/cgroup", group, file, NULL);
    g_autofree char *count = read_field(path, start);

    return count ? g_ascii_strtoull(count, NULL, 10) : 0;
}

BnLimitHits bn_limits_hits(void)
{
    g_autofree char *group = read_field("/proc/self/cgroup", "0::");

    if (!group)
        return (BnLimitHits){0};
    return (BnLimitHits){count_events(group, "memory.events", "oom_kill "),
                         count_events(group, "pids.events", "max ")};
}

bool bn_limits_say_hits(BnLimitHits before)
{
    BnLimitHits now = bn_limits_hits();
    bool memory = now.memory_kills > before.memory_kills;
    bool tasks = now.refused_tasks > before.refused_tasks;

    if (memory)
        bn_say("memory ran out, and the kernel killed a process in this run's cgroup. Raise "
               "systemd's MemoryMax or the container's --memory, if one is set; files in the "
               "sandbox's /tmp count too.");
    if (tasks)
        bn_say("the limit on processes and threads was reached. " TASK_REMEDY);
    return memory || tasks;
}

const char *bn_limits_task_shortage(void)
{
    pid_t children[OWN_TASKS];
    size_t count = 0;

    /* A child that has ended counts against every limit until it is waited for. */
    while (count < OWN_TASKS && (children[count] = fork()) > 0)
        count++;
    if (count < OWN_TASKS && children[count] == 0)
        _exit(0);
    bool refused = count < OWN_TASKS && errno == EAGAIN;
    while (count > 0)
        waitpid(children[--count], NULL, 0);
    return refused ? "too few processes and threads can be started. " TASK_REMEDY : NULL;
}

void bn_limits_explain_failure(BnLimitHits before)
{
    const char *shortage = bn_limits_say_hits(before) ? NULL : bn_limits_task_shortage();

    if (shortage)
        bn_say("%s", shortage);
}
