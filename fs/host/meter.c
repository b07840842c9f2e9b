#include "fs/host/meter.h"

#include <stdio.h>

#include "fs/host/host.h"

enum {
    FIRST_AFTER = G_USEC_PER_SEC / 2,
    THEN_EVERY = G_USEC_PER_SEC / 5,
};

struct BnMeter {
    const char *what;
    guint64 before;
    GAsyncQueue *ended;
    GThread *thread;
};

/* The kernel's count moves within one large file too, and needs no word from whoever copies. */
static guint64 bytes_written(void)
{
    g_autoptr(GBytes) io = NULL;
    const char *field = bn_host_read("/proc/self/io", 4096, &io) == 0 && g_bytes_get_size(io) > 0
                            ? strstr(g_bytes_get_data(io, NULL), "\nwrite_bytes:")
                            : NULL;

    return field ? g_ascii_strtoull(strchr(field, ':') + 1, NULL, 10) : 0;
}

static void *show(void *data)
{
    const BnMeter *meter = data;
    guint64 wait = FIRST_AFTER;

    for (; !g_async_queue_timeout_pop(meter->ended, wait); wait = THEN_EVERY) {
        g_autofree char *size =
            g_format_size_full(bytes_written() - meter->before, G_FORMAT_SIZE_IEC_UNITS);
        /* A message that comes meanwhile writes over it. */
        fprintf(stderr, "\r%s: %s\033[K\r", meter->what, size);
    }
    if (wait != FIRST_AFTER)
        fputs("\r\033[K", stderr);
    return NULL;
}

BnMeter *bn_meter_start(const char *what)
{
    if (!isatty(STDERR_FILENO))
        return NULL;

    BnMeter *meter = g_new(BnMeter, 1);
    *meter = (BnMeter){what, bytes_written(), g_async_queue_new(), NULL};
    meter->thread = g_thread_try_new("meter", show, meter, NULL);
    return meter;
}

void bn_meter_free(BnMeter *meter)
{
    g_async_queue_push(meter->ended, meter);
    if (meter->thread)
        g_thread_join(meter->thread);
    g_async_queue_unref(meter->ended);
    g_free(meter);
}
