#include "fs/gate/caller.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fs/base/path.h"
#include "fs/host/host.h"
#include "fs/host/limits.h"

enum {
    /* The caller has sent its request and is about to sleep, but may have to wait for a core. */
    EAGER_TRIES = 64,
    PATIENCE_MICROSECONDS = 2 * G_USEC_PER_SEC,
    PIECE = 512, /* divides every page size */
};

typedef struct {
    long number;
    uint64_t args[6];
    uint64_t stack;
} Call;

/* A file of /proc/TID. It stays open, as the same thread tends to call again. */
typedef struct {
    const char *name;
    pid_t tid;
    int fd;
} Entry;

struct BnCallerReader {
    Entry call;
    Entry command;
    char *own_mounts; /* names our mount namespace */
};

BnCallerReader *bn_caller_reader_new(void)
{
    BnCallerReader *reader = g_new(BnCallerReader, 1);

    *reader = (BnCallerReader){.call = {"syscall", 0, -1}, .command = {"comm", 0, -1}};
    bn_host_readlink("/proc/self/ns/mnt", &reader->own_mounts);
    return reader;
}

void bn_caller_reader_free(BnCallerReader *reader)
{
    bn_close(&reader->call.fd);
    bn_close(&reader->command.fd);
    g_free(reader->own_mounts);
    g_free(reader);
}

static int open_entry(pid_t tid, const char *name)
{
    char path[64];

    g_snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    return bn_host_open(path, O_RDONLY, 0);
}

static bool read_text(int fd, char *text, size_t size)
{
    ssize_t length = fd < 0 ? -1 : pread(fd, text, size - 1, 0);

    text[MAX(length, 0)] = '\0';
    return length > 0;
}

/* A descriptor stays with its thread, and fails once another has that thread's number. */
static bool read_entry(Entry *entry, pid_t tid, char *text, size_t size)
{
    if (entry->tid == tid && read_text(entry->fd, text, size))
        return true;
    bn_close(&entry->fd);
    entry->tid = tid;
    entry->fd = open_entry(tid, entry->name);
    return read_text(entry->fd, text, size);
}

/* The line holds the call's number, six arguments, the stack pointer and the program counter. */
static bool parse_call(const char *line, Call *call)
{
    char *end;

    call->number = strtol(line, &end, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(call->args); i++)
        call->args[i] = g_ascii_strtoull(end, &end, 16);
    /* An io_uring worker shows the registers of whoever started it, but has no stack. */
    call->stack = g_ascii_strtoull(end, NULL, 16);
    return g_ascii_isdigit(line[0]) && call->stack != 0;
}

static bool read_call(BnCallerReader *reader, pid_t tid, Call *call)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE_MICROSECONDS;
    char line[256];

    for (unsigned try = 0; read_entry(&reader->call, tid, line, sizeof line); try++) {
        if (!g_str_has_prefix(line, "running"))
            return parse_call(line, call);
        if (g_get_monotonic_time() > deadline)
            break;
        if (try < EAGER_TRIES)
            sched_yield();
        else
            g_usleep(200);
    }
    return false;
}

static BnIntent intent_of_open(uint64_t flags)
{
    return flags & (O_ACCMODE | O_CREAT | O_TRUNC) ? BN_INTENT_WRITE : BN_INTENT_READ;
}

/*
 * Numbers are those of this program's architecture. A 32-bit caller's mean other calls, and /proc
 * does not say which kind a caller is; but a 32-bit one has its stack in the first 4 GiB. Numbers
 * that would walk a path there (i386's mount; arm's creat, link and chdir) are then not believed.
 */
BnIntent bn_call_intent(long number, const uint64_t *args, uint64_t stack)
{
    bool may_be_32_bit = sizeof(long) > sizeof(uint32_t) && stack <= UINT32_MAX;

    switch (number) {
#ifdef SYS_open
    case SYS_open:
        return intent_of_open(args[1]);
    case SYS_readlink:
        return BN_INTENT_READLINK;
    case SYS_stat:
    case SYS_lstat:
        return BN_INTENT_INSPECT;
    case SYS_access:
#endif
    case SYS_getxattr:
    case SYS_lgetxattr:
    case SYS_listxattr:
    case SYS_llistxattr:
        return may_be_32_bit ? BN_INTENT_WRITE : BN_INTENT_INSPECT;
    case SYS_openat:
        return intent_of_open(args[2]);
    case SYS_readlinkat:
        return BN_INTENT_READLINK;
#ifdef SYS_newfstatat
    case SYS_newfstatat:
#else
    case SYS_fstatat64:
    case SYS_stat64:
    case SYS_lstat64:
#endif
    case SYS_statx:
    case SYS_statfs:
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_execve:
    case SYS_execveat:
        return BN_INTENT_INSPECT;
    case SYS_chdir:
    case SYS_connect:
    case SYS_inotify_add_watch:
        return BN_INTENT_READ;
    default:
        return BN_INTENT_WRITE;
    }
}

static BnPathUse path_use_of(const Call *call)
{
    switch (call->stack > UINT32_MAX || sizeof(long) == sizeof(uint32_t) ? call->number : -1) {
    case SYS_getdents64:
    case SYS_fstat:
    case SYS_fchmod:
    case SYS_fchown:
        return BN_PATH_NONE;
#ifdef SYS_open
    case SYS_open:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_unlink:
    case SYS_rename:
    case SYS_renameat:
    case SYS_link:
    case SYS_symlink:
#endif
    case SYS_openat:
    case SYS_mkdirat:
    case SYS_unlinkat:
    case SYS_renameat2:
    case SYS_linkat:
    case SYS_symlinkat:
        return BN_PATH_RETRIED;
    default:
        return BN_PATH_UNKNOWN;
    }
}

static void read_link_name(pid_t tid, const Call *call, BnCaller *out)
{
    bn_autofd int fd = open_entry(tid, "mem");
    uint64_t address = call->args[call->number == SYS_readlinkat ? 1 : 0];
    char path[PATH_MAX];
    size_t length = 0;

    /* A piece at a time: the page after the text may be missing, or be a file's in this mount. */
    while (!memchr(path, '\0', length)) {
        size_t piece = MIN(PIECE - (address + length) % PIECE, sizeof path - length);
        if (fd < 0 || piece == 0 ||
            pread(fd, path + length, piece, (off_t)(address + length)) != (ssize_t)piece)
            return;
        length += piece;
    }
    g_strlcpy(out->link_name, g_str_has_suffix(path, "/") ? "." : bn_path_name(path),
              sizeof out->link_name);
}

/* openat2 keeps its flags in memory. Returns whether it may be given an absolute path. */
static bool read_openat2(pid_t tid, const Call *call, BnCaller *out)
{
    bn_autofd int fd = open_entry(tid, "mem");
    struct open_how how;

    if (fd < 0 || pread(fd, &how, sizeof how, (off_t)call->args[2]) != sizeof how)
        return true;
    out->intent = intent_of_open(how.flags);
    return !(how.resolve & (RESOLVE_BENEATH | RESOLVE_IN_ROOT | RESOLVE_NO_XDEV));
}

static bool link_reads(pid_t tid, const char *name, const char *text)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    g_autofree char *found = NULL;

    return bn_host_readlink(path, &found) == 0 && g_strcmp0(found, text) == 0;
}

void bn_caller_read_name(BnCallerReader *reader, pid_t tid, BnCaller *out)
{
    *out = (BnCaller){.intent = BN_INTENT_UNKNOWN};
    if (tid <= 0)
        return;

    read_entry(&reader->command, tid, out->command, sizeof out->command);
    if (g_str_has_suffix(out->command, "\n"))
        out->command[strlen(out->command) - 1] = '\0';
}

void bn_caller_read(BnCallerReader *reader, pid_t tid, BnCaller *out)
{
    Call call;

    bn_caller_read_name(reader, tid, out);
    if (tid <= 0 || !read_call(reader, tid, &call))
        return;

    out->intent = bn_call_intent(call.number, call.args, call.stack);
    out->path_use = path_use_of(&call);
    if (out->intent == BN_INTENT_READLINK)
        read_link_name(tid, &call, out);
    bool unconfined = call.number != SYS_openat2 || read_openat2(tid, &call, out);
    out->takes_absolute = out->intent != BN_INTENT_READLINK && unconfined &&
                          link_reads(tid, "ns/mnt", reader->own_mounts) &&
                          link_reads(tid, "root", "/");
}

BnBorrowed bn_caller_borrow(BnCallerReader *reader, pid_t tid, dev_t device)
{
    Call call;
    int process = tid > 0 && read_call(reader, tid, &call) ? bn_host_open_process(tid) : -1;

    if (process < 0)
        return (BnBorrowed){-1, -1};
    BnBorrowed borrowed = {(int)syscall(SYS_pidfd_getfd, process, (int)call.args[0], 0), process};
    unsigned command = (unsigned)call.args[1];
    /* The number may mean something else in the process's first thread, or by now. */
    if (bn_host_device_of(borrowed.file) != device)
        bn_close(&borrowed.file);
    if (command == F_OFD_SETLK || command == F_OFD_SETLKW)
        bn_close(&borrowed.process);
    return borrowed;
}

bool bn_caller_proc_is_ours(void)
{
    g_autofree char *self = NULL;

    return bn_host_readlink("/proc/self", &self) == 0 && strtol(self, NULL, 10) == getpid();
}

/* A child reads its parent: Yama allows the other way round even where it forbids this. */
static bool parent_is_readable(void)
{
    pid_t parent = getpid();
    pid_t child = fork();
    int status = 1;

    if (child == 0) {
        Call call;
        _exit(read_call(bn_caller_reader_new(), parent, &call) ? 0 : 1);
    }
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

bool bn_caller_readable_in_sandbox(void)
{
    return bn_caller_proc_is_ours() && bn_sysctl("kernel/yama/ptrace_scope") < 3;
}

bool bn_caller_readable(const char **remedy)
{
    if (!bn_caller_proc_is_ours())
        *remedy = "/proc is missing, or belongs to another pid namespace; mount this one's there";
    else if (!bn_caller_readable_in_sandbox())
        *remedy =
            "Yama's scope 3 lets nobody read /proc/PID/syscall of other processes, under "
            "`beneath run` either; lower kernel.yama.ptrace_scope in /etc/sysctl.d, and reboot";
    else if (parent_is_readable())
        return true;
    else if (bn_limits_task_shortage())
        *remedy = "no process could be started to try it";
    else
        *remedy = "this user may not read /proc/PID/syscall of other processes; `beneath run` and "
                  "rootless containers do not need to, and under Yama `sysctl "
                  "kernel.yama.ptrace_scope=0` allows it";
    return false;
}
