#include "fs/mounts/table.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "fs/host/host.h"

enum {
    LONGEST_TABLE = 256 << 20,
    FIELD_DEVICE = 2,
    FIELD_POINT = 4,
};

static bool parse_line(const char *line, const char *path, BnMountLine *out)
{
    g_auto(GStrv) fields = g_strsplit(line, " ", FIELD_POINT + 2);
    if (g_strv_length(fields) < FIELD_POINT + 2)
        return false;

    /* Blanks and backslashes in a path are written in octal. */
    g_autofree char *point = g_strcompress(fields[FIELD_POINT]);
    if (!g_str_equal(point, path))
        return false;

    char *end;
    unsigned major = (unsigned)strtoul(fields[FIELD_DEVICE], &end, 10);
    out->device = makedev(major, (unsigned)strtoul(end + 1, NULL, 10));
    out->is_beneath = strstr(fields[FIELD_POINT + 1], " - fuse.beneath ") != NULL;
    return true;
}

bool bn_mount_table_find(const char *path, BnMountLine *out)
{
    g_autoptr(GBytes) table = NULL;
    bool found = false;

    if (bn_host_read("/proc/self/mountinfo", LONGEST_TABLE, &table) < 0)
        return false;
    g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(table, NULL), "\n", -1);
    for (GStrv line = lines; *line; line++)
        found |= parse_line(*line, path, out);
    return found;
}

dev_t bn_mount_table_device(const char *path)
{
    BnMountLine line;

    return bn_mount_table_find(path, &line) && line.is_beneath ? line.device : 0;
}
