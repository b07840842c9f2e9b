#include "fs/mounts/table.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "fs/host/host.h"

enum {
    LONGEST_TABLE = 256 << 20,
    FIELD_DEVICE = 2,
    FIELD_POINT = 4,
};

/* Returns the mount point, or NULL. */
static char *parse_line(const char *line, BnMountLine *out)
{
    g_auto(GStrv) fields = g_strsplit(line, " ", FIELD_POINT + 2);
    if (g_strv_length(fields) < FIELD_POINT + 2)
        return NULL;

    char *end;
    unsigned major = (unsigned)strtoul(fields[FIELD_DEVICE], &end, 10);
    out->device = makedev(major, (unsigned)strtoul(end + 1, NULL, 10));
    out->is_beneath = strstr(fields[FIELD_POINT + 1], " - fuse.beneath ") != NULL;
    /* Blanks and backslashes in a path are written in octal. */
    return g_strcompress(fields[FIELD_POINT]);
}

static GStrv read_lines(void)
{
    g_autoptr(GBytes) table = NULL;
    int result = bn_host_read("/proc/self/mountinfo", LONGEST_TABLE, &table);

    return g_strsplit(result < 0 ? "" : g_bytes_get_data(table, NULL), "\n", -1);
}

bool bn_mount_table_find(const char *path, BnMountLine *out)
{
    g_auto(GStrv) lines = read_lines();
    bool found = false;

    for (GStrv line = lines; *line; line++) {
        BnMountLine mount;
        g_autofree char *point = parse_line(*line, &mount);

        if (point && g_str_equal(point, path)) {
            *out = mount;
            found = true;
        }
    }
    return found;
}

GStrv bn_mount_table_points(void)
{
    g_autoptr(GStrvBuilder) points = g_strv_builder_new();
    g_auto(GStrv) lines = read_lines();

    for (GStrv line = lines; *line; line++) {
        BnMountLine mount;
        g_autofree char *point = parse_line(*line, &mount);

        if (point && mount.is_beneath)
            g_strv_builder_add(points, point);
    }
    return g_strv_builder_end(points);
}

dev_t bn_mount_table_device(const char *path)
{
    BnMountLine line;

    return bn_mount_table_find(path, &line) && line.is_beneath ? line.device : 0;
}
