/* Chooses what outlives a part of the log, so that a flood of refusals cannot push the rest out. */
#pragma once

#include <glib.h>

/*
 * Lines of `part`, in their order, of `room` bytes at most. The reasons get equal shares. Within
 * one the earliest records are taken, but only a few of a burst of like ones, and none that is over
 * a week older than the wall-clock time `now`.
 */
GString *bn_log_rescue(GBytes *part, size_t room, gint64 now);
