/* The records of an overlay's journal, as beneath-draft(5) has them. Pure. */
#pragma once

#include "fs/base/line.h"
#include "fs/root/handle.h"

typedef enum {
    BN_RECORD_NODE, /* defines or redefines node `number` */
    BN_RECORD_NAME, /* `name` in directory `dir` means node `number`; 0 for nothing */
    BN_RECORD_TIME, /* the entries of directory `dir` last changed at `time` */
    BN_RECORD_NOTE, /* what is known of the baseline's `path` */
    BN_RECORD_NEXT, /* numbers below `number` are used up */
} BnRecordKind;

typedef enum {
    BN_NODE_STORED = 1 << 0,  /* it has a file of its own, named by its number */
    BN_NODE_MADE = 1 << 1,    /* a directory that was made in the overlay */
    BN_NODE_OPAQUE = 1 << 2,  /* a directory through which nothing shows */
    BN_NODE_ORIGIN = 1 << 3,  /* it stands for the baseline's file `origin` */
    BN_NODE_FOREIGN = 1 << 4, /* `uid` and `gid` own it, though its stored file is ours */
} BnNodeFlags;

/* A record uses the fields that its kind needs. */
typedef struct {
    BnRecordKind kind;
    uint64_t number;

    uint64_t mode;
    uint64_t flags;
    const char *source;
    BnId origin;
    uint64_t links;
    uint64_t uid;
    uint64_t gid;

    uint64_t dir;
    const char *name;
    uint64_t covers; /* the baseline's thing of that name, or at `path`, no longer shows */
    uint64_t time;

    const char *path;
    const char *note;
} BnRecord;

/* Adds a record to a line that has been begun. */
void bn_record_format(GString *line, const BnRecord *record);

/* Takes the next record from a line's fields, as bn_line_take_word() does. */
bool bn_record_parse(char **fields, BnRecord *out);
