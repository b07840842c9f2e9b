/* A line of a history's log that is still being written is not one that was cut short. */
#include <glib/gstdio.h>
#include <stdatomic.h>

#include "fs/store/record/log.h"

enum {
    WRITES = 50,
    LINES_A_WRITE = 20000,
};

typedef struct {
    char *path;
    BnRoot *dir;
    BnLog *log;
    atomic_bool written;
} History;

static void add_lines(const History *history, int count)
{
    for (int i = 0; i < count; i++)
        bn_log_add(history->log, (BnLogEntry){.kind = BN_LOG_IDLE});
    g_assert_cmpint(bn_log_flush(history->log), ==, 0);
}

static void set_up(History *history, const void *data G_GNUC_UNUSED)
{
    history->path = g_dir_make_tmp("beneath-test-XXXXXX", NULL);
    g_assert_cmpint(bn_root_new(history->path, &history->dir), ==, 0);
    history->log = bn_log_new(history->dir, BN_NO_LIMITS);
    add_lines(history, 1);
}

static void tear_down(History *history, const void *data G_GNUC_UNUSED)
{
    bn_log_free(history->log);
    g_assert_cmpint(bn_root_remove(history->dir, BN_LOG_FILE, false), ==, 0);
    g_assert_cmpint(bn_root_remove(history->dir, "writers", true), ==, 0);
    bn_root_unref(history->dir);
    g_assert_cmpint(g_rmdir(history->path), ==, 0);
    g_free(history->path);
}

static void count_gap(const BnLogEntry *entry, void *gaps)
{
    *(int *)gaps += entry->kind == BN_LOG_GAP;
}

static int gaps_in(const History *history)
{
    g_autoptr(GBytes) lines = NULL;
    bool marked = false;
    int gaps = 0;

    g_assert_cmpint(bn_log_read(history->dir, &lines, &marked), ==, 0);
    bn_log_entries_read(g_bytes_get_data(lines, NULL), g_bytes_get_size(lines), count_gap, &gaps);
    return gaps + marked;
}

static void *write_much(void *data)
{
    History *history = data;

    for (int i = 0; i < WRITES; i++)
        add_lines(history, LINES_A_WRITE);
    history->written = true;
    return NULL;
}

static void test_being_written(History *history, const void *data G_GNUC_UNUSED)
{
    GThread *writer = g_thread_new("writer", write_much, history);

    while (!history->written)
        g_assert_cmpint(bn_log_tidy(history->dir, BN_NO_LIMITS), ==, 0);
    g_thread_join(writer);
    g_assert_cmpint(gaps_in(history), ==, 0);
}

static void test_cut_short(History *history, const void *data G_GNUC_UNUSED)
{
    g_auto(BnHandle) file = BN_NO_HANDLE;
    BnStat stat;

    g_assert_cmpint(bn_root_open(history->dir, BN_LOG_FILE, BN_OPEN_WRITE, &file, &stat), ==, 0);
    g_assert_cmpint(ftruncate(file.fd, stat.st.st_size - 2), ==, 0);
    g_assert_cmpint(bn_log_tidy(history->dir, BN_NO_LIMITS), ==, 0);
    g_assert_cmpint(gaps_in(history), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/log/being-written", History, NULL, set_up, test_being_written, tear_down);
    g_test_add("/log/cut-short", History, NULL, set_up, test_cut_short, tear_down);
    return g_test_run();
}
