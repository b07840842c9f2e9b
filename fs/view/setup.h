/* What a mount is made from. */
#pragma once

#include "fs/policy/settings.h"
#include "fs/view/cache/tree.h"

typedef struct BnView BnView;

/* Is told which commands change the workspace. */
typedef struct {
    struct BnRecorder *recorder; /* NULL for none */
    bool (*meets)(struct BnRecorder *recorder, pid_t pid);
    void (*add_command)(struct BnRecorder *recorder, const char *command);
} BnWitness;

/* All of it is borrowed, and outlives the view. */
typedef struct {
    BnTree *tree;
    const BnSettings *settings;
    BnAudit *audit;
    const char *mount_point; /* canonical; an empty directory */
    const char *workspace;   /* canonical; shown as the mount's source */
    const char *view_at;     /* where the workspace is grafted in the tree */
    bool sandboxed;          /* the tree is a sandbox's "/" */
    bool private;            /* the host does not work in it, so locks stay in the kernel */
    BnWitness witness;
} BnViewSetup;
