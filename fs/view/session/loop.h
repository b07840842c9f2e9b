/*
 * The workers that read requests and run their handlers.
 *
 * Waking a thread costs more than most requests do. So one worker serves them all, and polls for a
 * moment before it sleeps. A second stands by and joins in when requests are kept waiting, because
 * the first is held up or cannot keep pace; it then starts the next that stands by.
 */
#pragma once

#include <fuse_lowlevel.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct BnLoop BnLoop;

/* NULL, with errno, on failure. */
BnLoop *bn_loop_new(struct fuse_session *session, unsigned poll_microseconds);
void bn_loop_free(BnLoop *loop);

/* Starts the first worker, from which all others descend. Returns 0 or a negative errno. */
int bn_loop_start(BnLoop *loop);
/* Becomes readable once the kernel has ended the connection. */
int bn_loop_end_fd(const BnLoop *loop);
/* Waits for the workers to finish what they are serving. */
void bn_loop_stop(BnLoop *loop);

#define BN_OPCODES 64
uint64_t bn_loop_served(const BnLoop *loop, unsigned opcode);
