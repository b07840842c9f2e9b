/* A 32-bit caller's call is never taken for the harmless one that has its number here. */
#include <glib.h>
#include <seccomp.h>

#include "fs/gate/caller.h"

static void test_32_bit_numbers(void)
{
    static const char *const writers[] = {
        "open",        "openat",       "creat",     "link",       "linkat",   "unlink",
        "unlinkat",    "mknod",        "mknodat",   "chmod",      "fchmodat", "chown",
        "lchown",      "chown32",      "lchown32",  "fchownat",   "utimes",   "utimensat",
        "rename",      "renameat",     "renameat2", "mkdir",      "mkdirat",  "rmdir",
        "symlink",     "symlinkat",    "truncate",  "truncate64", "setxattr", "lsetxattr",
        "removexattr", "lremovexattr", "mount",     "chroot",     "chdir",
    };
    const uint64_t args[6] = {-1, -1, -1, -1, -1, -1};
    uint32_t native = seccomp_arch_native();

    if (native != SCMP_ARCH_X86_64 && native != SCMP_ARCH_AARCH64) {
        g_test_skip("no 32-bit twin of this architecture is known");
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        int number = seccomp_syscall_resolve_name_arch(
            native == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : SCMP_ARCH_ARM, writers[i]);
        g_test_message("%s is %d", writers[i], number);
        g_assert_cmpint(number, >=, 0);
        g_assert_cmpint(bn_call_intent(number, args, 0xffff0000), ==, BN_INTENT_WRITE);
    }
    g_assert_cmpint(bn_call_intent(SCMP_SYS(getxattr), args, 1ULL << 40), ==, BN_INTENT_INSPECT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/caller/32-bit-numbers", test_32_bit_numbers);
    return g_test_run();
}
