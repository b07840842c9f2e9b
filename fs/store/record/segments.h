/*
 * The content that a history keeps: files one after another in *segments*. A segment has one writer
 * and one kind of content, and is dropped as a whole when the history is too large or too old.
 */
#pragma once

#include "fs/root/root.h"

typedef struct {
    uint64_t bytes;
    uint64_t days; /* 0 for no limit */
} BnHistoryLimits;

#define BN_NO_LIMITS ((BnHistoryLimits){.bytes = G_MAXUINT64})

/* The time, in nanoseconds since the epoch, before which history has expired; or 0. */
uint64_t bn_history_expiry(BnHistoryLimits limits);

typedef enum {
    BN_SEGMENT_IGNORED = 1 << 0, /* goes before any other, and makes no other go */
    BN_SEGMENT_PINNED =
        1 << 1, /* what a run found at its start: nobody drops it while that lasts */
    BN_SEGMENT_KINDS = 1 << 2,
} BnSegmentKind;

typedef struct {
    char name[32];
} BnSegmentName;

/* A place for one file's content. The descriptor is lent until the next call. */
typedef struct {
    BnSegmentName segment;
    uint64_t offset;
    BnHandle file;
} BnRoom;

/* One thread at a time. */
typedef struct BnSegments BnSegments;

BnSegments *bn_segments_new(BnRoot *dir, BnHistoryLimits limits);
void bn_segments_free(BnSegments *segments);
void bn_segments_unpin(BnSegments *segments);

/* Drops older segments if it has to. -EDQUOT if the limit leaves no room, -ENOSPC if the disk does.
 */
int bn_segments_reserve(BnSegments *segments, BnSegmentKind kind, uint64_t size, BnRoom *out);
/* Whether pinned content of ignored files has had to go since the last call. */
bool bn_segments_gave_way(BnSegments *segments);

/* Copies `size` bytes, by a reflink where that works, and leaves holes alone. */
int bn_room_fill(const BnRoom *room, BnHandle from, uint64_t size);

bool bn_segment_exists(BnRoot *dir, const char *name);
int bn_segment_open(BnRoot *dir, const char *name, BnHandle *out);

/* Drops the segments that are beyond the limits, and returns the bytes that the history then takes.
 */
uint64_t bn_segments_trim(BnRoot *dir, BnHistoryLimits limits);
