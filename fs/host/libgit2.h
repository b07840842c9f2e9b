/*
 * libgit2, loaded at its first use. Linked in, it and the network libraries that it brings would
 * make every start of the program about 4 ms slower, and few starts need it.
 */
#pragma once

#include <git2.h>

#define BN_LIBGIT2_FUNCTIONS(F)                                                                    \
    F(git_config_foreach)                                                                          \
    F(git_config_free)                                                                             \
    F(git_config_open_ondisk)                                                                      \
    F(git_diff_options_init)                                                                       \
    F(git_error_last)                                                                              \
    F(git_libgit2_init)                                                                            \
    F(git_libgit2_shutdown)                                                                        \
    F(git_merge_file)                                                                              \
    F(git_merge_file_result_free)                                                                  \
    F(git_patch_free)                                                                              \
    F(git_patch_from_buffers)                                                                      \
    F(git_patch_line_stats)                                                                        \
    F(git_patch_print)

/* Each member is the function of its name. */
typedef struct {
#define BN_MEMBER(name) typeof(name) *(name);
    BN_LIBGIT2_FUNCTIONS(BN_MEMBER)
#undef BN_MEMBER
} BnLibgit2;

/* Safe from any thread. If the library cannot be loaded, that is said once, and this is NULL. */
const BnLibgit2 *bn_libgit2(void);

/*
 * A thread under Landlock cannot open a library. This leaves a thread that sleeps until one asks,
 * loads it, and ends.
 */
void bn_libgit2_stand_by(void);
