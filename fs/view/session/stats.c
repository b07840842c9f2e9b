#include "fs/view/session/stats.h"

#include <linux/fuse.h>
#include <string.h>
#include <sys/resource.h>

#include "fs/base/error.h"
#include "fs/base/json.h"
#include "fs/host/host.h"

#define NAMED(opcode) [FUSE_##opcode] = #opcode

static const char *const opcode_names[BN_OPCODES] = {
    NAMED(LOOKUP),    NAMED(FORGET),      NAMED(GETATTR),         NAMED(SETATTR),
    NAMED(READLINK),  NAMED(SYMLINK),     NAMED(MKNOD),           NAMED(MKDIR),
    NAMED(UNLINK),    NAMED(RMDIR),       NAMED(RENAME),          NAMED(LINK),
    NAMED(OPEN),      NAMED(READ),        NAMED(WRITE),           NAMED(STATFS),
    NAMED(RELEASE),   NAMED(FSYNC),       NAMED(SETXATTR),        NAMED(GETXATTR),
    NAMED(LISTXATTR), NAMED(FLUSH),       NAMED(REMOVEXATTR),     NAMED(INIT),
    NAMED(OPENDIR),   NAMED(FSYNCDIR),    NAMED(GETLK),           NAMED(SETLK),
    NAMED(SETLKW),    NAMED(CREATE),      NAMED(INTERRUPT),       NAMED(IOCTL),
    NAMED(POLL),      NAMED(LSEEK),       NAMED(BATCH_FORGET),    NAMED(FALLOCATE),
    NAMED(RENAME2),   NAMED(READDIRPLUS), NAMED(COPY_FILE_RANGE),
};

static void add_requests(JsonBuilder *json, const BnLoop *loop)
{
    uint64_t other = 0;

    json_builder_set_member_name(json, "requests");
    json_builder_begin_object(json);
    for (unsigned opcode = 0; opcode < BN_OPCODES; opcode++) {
        uint64_t count = bn_loop_served(loop, opcode);
        if (!opcode_names[opcode])
            other += count;
        else if (count > 0)
            bn_json_int(json, opcode_names[opcode], (gint64)count);
    }
    if (other > 0)
        bn_json_int(json, "OTHER", (gint64)other);
    json_builder_end_object(json);
}

static void add_memory(JsonBuilder *json, const char *key, GBytes *status, const char *label)
{
    const char *line = status ? strstr(g_bytes_get_data(status, NULL), label) : NULL;

    bn_json_int(json, key, line ? g_ascii_strtoll(line + strlen(label), NULL, 10) : 0);
}

void bn_stats_write(const BnLoop *loop, size_t nodes)
{
    const char *path = g_getenv("BENEATH_STATS");
    if (!path || !g_path_is_absolute(path))
        return;

    g_autoptr(JsonBuilder) json = json_builder_new();
    g_autoptr(GBytes) status = NULL;
    struct rusage used = {0};
    getrusage(RUSAGE_SELF, &used);
    bn_host_read("/proc/self/status", 1 << 20, &status);

    json_builder_begin_object(json);
    add_requests(json, loop);
    json_builder_set_member_name(json, "cpu_seconds");
    json_builder_add_double_value(
        json, (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                  (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / G_USEC_PER_SEC);
    add_memory(json, "peak_kib", status, "\nVmHWM:");
    add_memory(json, "rss_kib", status, "\nVmRSS:");
    bn_json_int(json, "nodes", (gint64)nodes);
    json_builder_end_object(json);

    g_autofree char *line = bn_json_line(json);
    int result = bn_host_write(path, line);
    if (result < 0)
        bn_say("cannot write the statistics to %s: %s", path, g_strerror(-result));
}
