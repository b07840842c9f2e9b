/* What the daemon has done and used so far, for benchmarks. */
#pragma once

#include "fs/view/session/loop.h"

/* Writes one line of JSON to the file that BENEATH_STATS names, if it names one. */
void bn_stats_write(const BnLoop *loop, size_t nodes);
