#include "fs/store/snapshot/writer.h"

#include <stdatomic.h>

enum {
    WRITTEN_AT_ONCE = 100,
    MOST_WAITING = 1000,
    PAUSE = G_USEC_PER_SEC / 500,
};

typedef struct {
    char *name;
    GBytes *content;
} Job;

struct BnWriter {
    BnRoot *dir;
    unsigned count;
    GThread *thread;
    GAsyncQueue *jobs; /* the writer itself ends them */
    atomic_int result;
};

BnWriter *bn_writer_new(BnRoot *dir)
{
    BnWriter *writer = g_new0(BnWriter, 1);

    writer->dir = dir;
    writer->jobs = g_async_queue_new();
    return writer;
}

static void write_file(BnWriter *writer, const char *name, GBytes *content)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    int result = writer->result;

    if (result == 0)
        result = bn_root_make(writer->dir, name, &(BnMake){.mode = S_IFREG | S_IRUSR}, &file, NULL);
    if (result == 0)
        result = bn_write_all(file.fd, g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    if (result < 0 && file.fd >= 0)
        bn_root_remove(writer->dir, name, false);
    writer->result = result;
}

static void *work(void *data)
{
    BnWriter *writer = data;

    for (Job *job; (job = g_async_queue_pop(writer->jobs)) != data; g_free(job)) {
        write_file(writer, job->name, job->content);
        g_bytes_unref(job->content);
        g_free(job->name);
    }
    return NULL;
}

int bn_writer_add(BnWriter *writer, const char *name, GBytes *content)
{
    if (++writer->count == WRITTEN_AT_ONCE)
        writer->thread = g_thread_try_new("writer", work, writer, NULL);
    if (!writer->thread) {
        write_file(writer, name, content);
        return writer->result;
    }
    while (g_async_queue_length(writer->jobs) > MOST_WAITING)
        g_usleep(PAUSE);
    g_async_queue_push(writer->jobs,
                       g_memdup2(&(Job){g_strdup(name), g_bytes_ref(content)}, sizeof(Job)));
    return writer->result;
}

int bn_writer_finish(BnWriter *writer)
{
    if (writer->thread) {
        g_async_queue_push(writer->jobs, writer);
        g_thread_join(writer->thread);
    }
    int result = writer->result;
    g_async_queue_unref(writer->jobs);
    g_free(writer);
    return result;
}
