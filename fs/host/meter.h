/* Shows on a terminal how much this process has written, once a copy takes long. */
#pragma once

#include <glib.h>

typedef struct BnMeter BnMeter;

/* `what` must outlive it. NULL if stderr is no terminal; else it has a thread until it is freed. */
BnMeter *bn_meter_start(const char *what);

/* Wipes its line. */
void bn_meter_free(BnMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnMeter, bn_meter_free)
