#include "fs/gate/inspector.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "fs/host/host.h"

enum {
    /* An answer takes less time than falling asleep and being woken. */
    EAGER_MICROSECONDS = 200,
};

typedef struct {
    pid_t pid;
    bool with_intent;
    BnBorrowed *borrowed; /* if that is what is asked for */
    BnCaller caller;
    atomic_bool answered; /* from then on the question is its asker's again */
} Question;

struct BnInspector {
    const char *mount_point;
    dev_t device;
    BnCallerReader *reader;
    int wake_fd;
    GMutex lock;
    GCond answered;
    GQueue questions;
    bool closed;
};

BnInspector *bn_inspector_new(const char *mount_point, dev_t device)
{
    int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return NULL;

    BnInspector *inspector = g_new0(BnInspector, 1);
    inspector->mount_point = mount_point;
    inspector->device = device;
    inspector->reader = bn_caller_reader_new();
    inspector->wake_fd = wake_fd;
    /* Another namespace's /proc would describe some other process under the caller's number. */
    inspector->closed = !bn_caller_proc_is_ours();
    g_mutex_init(&inspector->lock);
    g_cond_init(&inspector->answered);
    return inspector;
}

void bn_inspector_free(BnInspector *inspector)
{
    if (!inspector)
        return;
    bn_caller_reader_free(inspector->reader);
    bn_close(&inspector->wake_fd);
    g_cond_clear(&inspector->answered);
    g_mutex_clear(&inspector->lock);
    g_free(inspector);
}

static void await_answer(BnInspector *inspector, Question *question)
{
    gint64 deadline = g_get_monotonic_time() + EAGER_MICROSECONDS;

    while (!question->answered && g_get_monotonic_time() < deadline)
        sched_yield();
    if (question->answered)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&inspector->lock);
    while (!question->answered)
        g_cond_wait(&inspector->answered, &inspector->lock);
}

static BnCaller ask(BnInspector *inspector, Question question)
{
    g_mutex_lock(&inspector->lock);
    bool heard = !inspector->closed;
    if (heard)
        g_queue_push_tail(&inspector->questions, &question);
    g_mutex_unlock(&inspector->lock);

    if (heard) {
        eventfd_write(inspector->wake_fd, 1);
        await_answer(inspector, &question);
    }
    return question.caller;
}

BnCaller bn_inspector_ask(BnInspector *inspector, pid_t pid, bool with_intent)
{
    return ask(inspector, (Question){pid, .with_intent = with_intent});
}

BnBorrowed bn_inspector_borrow(BnInspector *inspector, pid_t pid)
{
    BnBorrowed borrowed = {-1, -1};

    ask(inspector, (Question){pid, .borrowed = &borrowed});
    return borrowed;
}

static void look_into(const BnInspector *inspector, Question *question)
{
    BnCaller *caller = &question->caller;

    if (question->borrowed)
        *question->borrowed = bn_caller_borrow(inspector->reader, question->pid, inspector->device);
    else if (question->with_intent)
        bn_caller_read(inspector->reader, question->pid, caller);
    else
        bn_caller_read_name(inspector->reader, question->pid, caller);
    /* After a lazy unmount the view's path leads to the host, or into another view. */
    if (caller->takes_absolute)
        caller->takes_absolute = bn_host_device(inspector->mount_point) == inspector->device;
}

int bn_inspector_fd(const BnInspector *inspector)
{
    return inspector->wake_fd;
}

void bn_inspector_answer(BnInspector *inspector)
{
    eventfd_t count;

    eventfd_read(inspector->wake_fd, &count);
    g_mutex_lock(&inspector->lock);
    for (Question *question; (question = g_queue_pop_head(&inspector->questions));) {
        g_mutex_unlock(&inspector->lock);
        look_into(inspector, question);
        g_mutex_lock(&inspector->lock);
        question->answered = true;
        g_cond_broadcast(&inspector->answered);
    }
    g_mutex_unlock(&inspector->lock);
}

void bn_inspector_close(BnInspector *inspector)
{
    g_mutex_lock(&inspector->lock);
    inspector->closed = true;
    g_mutex_unlock(&inspector->lock);
    bn_inspector_answer(inspector);
}
