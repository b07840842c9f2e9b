/* Dropping the oldest part of a history's log. */
#pragma once

#include "fs/store/record/segments.h"

/*
 * Replaces the log, which is open as `file` and has no writer, if it is beyond the limits. The last
 * checkpoint that goes stays as the earliest that can be reached.
 */
int bn_log_shorten(BnRoot *dir, BnHandle file, BnHistoryLimits limits);
