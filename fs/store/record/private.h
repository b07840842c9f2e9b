/* The inside of a recorder. */
#pragma once

#include <pthread.h>

#include "fs/store/record/recorder.h"

/* A file as we last left it. Once somebody else has written it, a new record takes over. */
typedef struct BnInode {
    BnState state;
    BnSegmentName segment; /* that has its version; "" for none */
    unsigned written;      /* the step in which we last changed its content, or made it */
    unsigned altered;      /* the spell in which we last changed it in any way */
    unsigned users;        /* changes that are under way */
    bool keeping;          /* its content is being copied */
} BnInode;

/* A path whose `before` line has no `after` line yet. */
typedef struct BnPending {
    BnState before;
    BnInode *inode; /* what we have left there; NULL for nothing */
    unsigned users;
    bool borrowed; /* the inode is the baseline's, so `before` needs none of its content */
    char path[];
} BnPending;

struct BnRecorder {
    BnRecorderSetup setup;
    int timer;
    /* Held shared by each change, and alone by a checkpoint. */
    pthread_rwlock_t stepping;

    GMutex lock; /* for all that follows */
    GCond kept;
    BnLog *log;
    BnSegments *segments;
    GTree *pending; /* BnPending, by path */
    GHashTable *inodes;
    GHashTable *callers; /* the pids and the commands that this step has met */
    GHashTable *commands;
    uint64_t last_version;
    unsigned step;
    unsigned spell;      /* ends with a step, and with the move of a directory */
    unsigned first_step; /* of the latest run */
    unsigned runs;
    unsigned results;   /* how many this step has kept */
    gint64 last_change; /* 0 if this step has had none */
    bool changed;
    const char *owed; /* the cause of a checkpoint that has to come before any new change */
    bool owes_start;  /* a run has begun since */

    unsigned lost;
    char *first_lost;
    int lost_because;
    int unlogged_because;
};

/* Takes both locks for a change. The second call writes its lines, and lets go of `lock`. */
void bn_recorder_enter(BnRecorder *recorder);
void bn_recorder_let_change(BnRecorder *recorder);

/* The rest are called under `lock`. */

void bn_inode_unref(void *inode);
/* Adds its `after` line, and frees it. */
void bn_pending_close(BnRecorder *recorder, BnPending *pending);

bool bn_recorder_is_ignored(const BnRecorder *recorder, const char *path);
/* Keeps content that is about to be lost, or notes that it could not. May let go of the lock. */
void bn_keep_old(BnRecorder *recorder, const BnTouched *touched);
/* Keeps what a step has written: if the host edits it next, nothing else tells the two apart. */
void bn_keep_result(BnRecorder *recorder, const BnPending *pending);
