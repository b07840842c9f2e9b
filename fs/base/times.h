/* Comparing and converting the times of files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define BN_NS_PER_SECOND 1000000000

static inline bool bn_time_equal(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* Nanoseconds since the epoch; 0 for a time before it. */
static inline uint64_t bn_time_to_ns(struct timespec time)
{
    return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * BN_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* For this many nanoseconds after a change at `ctime`, another may leave the ctime as it is. */
static inline int64_t bn_time_tick(struct timespec ctime)
{
    return ctime.tv_nsec ? BN_NS_PER_SECOND / 50 : (int64_t)2 * BN_NS_PER_SECOND;
}

/* For comparing a file's time with the clock's: whole seconds may have been rounded down. */
static inline uint64_t bn_time_at_latest(struct timespec time)
{
    return bn_time_to_ns(time) + (time.tv_nsec ? 0 : (uint64_t)bn_time_tick(time));
}

static inline struct timespec bn_time_from_ns(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / BN_NS_PER_SECOND),
                             .tv_nsec = (long)(ns % BN_NS_PER_SECOND)};
}
