/* Tells whether a failure came of a limit on memory or processes, which no errno says. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* How often this process's own cgroup has met its limits. All 0 without cgroup v2. */
typedef struct {
    guint64 memory_kills;
    guint64 refused_tasks;
} BnLimitHits;

BnLimitHits bn_limits_hits(void);

/* Says which limits have been met since `before`, and returns whether any has. */
bool bn_limits_say_hits(BnLimitHits before);

/* The same after a failure of beneath's own; failing that, it says if processes are short. */
void bn_limits_explain_failure(BnLimitHits before);

/* Cause and remedy if too few processes can be started for a run, found by trying; else NULL. */
const char *bn_limits_task_shortage(void);
