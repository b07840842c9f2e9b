/* Files, and changes to them, as plain values. Nothing here can reach a filesystem. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

/* Only fs/root and fs/store, in turn, have the calls that use these. */
typedef struct BnRoot BnRoot;
typedef struct BnStore BnStore;

/* Which inode. Numbers are reused, so the time of birth is part of it. */
typedef struct {
    uint64_t dev;
    uint64_t ino;
    uint64_t birth; /* nanoseconds since the epoch; else a stand-in; else 0 */
} BnId;

/* A stand-in tells files apart as a time would, but says nothing of their age. */
#define BN_FIRST_STAND_IN (UINT64_C(1) << 32)

static inline bool bn_birth_is_time(uint64_t birth)
{
    return birth != 0 && birth >> 32 != 1;
}

/* One that is not known matches any: a stored id may be older than its stand-in. */
static inline bool bn_births_match(uint64_t a, uint64_t b)
{
    return a == b || a == 0 || b == 0;
}

static inline bool bn_id_equal(const BnId *a, const BnId *b)
{
    return a->ino == b->ino && a->dev == b->dev && bn_births_match(a->birth, b->birth);
}

typedef struct {
    struct stat st;
    BnId id;
    uint64_t copy_birth; /* on kernel overlayfs: the time of birth, which a copy-up changes */
    bool pinned; /* of a snapshot: it never changes, and is not the status of the file's handle */
} BnStat;

typedef struct {
    uint64_t ino;
    mode_t type; /* the S_IFMT bits; never unknown */
    char name[];
} BnEntry;

static inline BnEntry *bn_entry_new(const char *name, uint64_t ino, mode_t type)
{
    size_t size = strlen(name) + 1;
    BnEntry *entry = g_malloc(sizeof *entry + size);

    entry->ino = ino;
    entry->type = type;
    memcpy(entry->name, name, size);
    return entry;
}

/* By name, as g_ptr_array_sort() takes it. */
static inline int bn_entry_compare(const void *one, const void *other)
{
    return strcmp((*(BnEntry *const *)one)->name, (*(BnEntry *const *)other)->name);
}

typedef struct {
    const char *name; /* given */
    int error;        /* found: 0 or a negative errno */
    BnStat stat;      /* found */
} BnChild;

typedef struct {
    mode_t mode;        /* type and permissions; the process's umask applies */
    dev_t device;       /* for a device node */
    const char *target; /* for a link */
    bool nameless;      /* a regular file for the directory, without the name yet */
    bool give_away;     /* chown to `uid`, and to `gid` unless the directory is setgid */
    uid_t uid;
    gid_t gid;
} BnMake;

typedef enum {
    BN_ALTER_WRITE = 1 << 0,    /* `data` and `length`, at `offset`; `flags` are pwritev2's */
    BN_ALTER_ALLOCATE = 1 << 1, /* `length` bytes at `offset`; `flags` are fallocate's */
    BN_ALTER_COPY = 1 << 2,     /* `length` bytes from another file's `from`, to `offset` */
    BN_ALTER_XATTR = 1 << 3,    /* `name` gets `data`, or goes if that is NULL */
    /* These can be combined, and take effect in this order. */
    BN_ALTER_SIZE = 1 << 4, /* to `offset` */
    BN_ALTER_OWNER = 1 << 5,
    BN_ALTER_MODE = 1 << 6,
    BN_ALTER_TIMES = 1 << 7,

    BN_ALTER_CONTENT = BN_ALTER_WRITE | BN_ALTER_ALLOCATE | BN_ALTER_COPY | BN_ALTER_SIZE,
} BnAlterKind;

/* A change to one file that leaves its names alone. */
typedef struct {
    BnAlterKind kinds;
    const void *data;
    off_t offset;
    off_t length;
    off_t from;
    int flags;
    const char *name;
    uid_t uid;
    gid_t gid;
    mode_t mode;
    struct timespec times[2];
    const char *path; /* one that the file has now, for a store that records; NULL if it has none */
} BnAlter;

/* 'A'dded, 'D'eleted, 'M'odified, or 'T' for another type. A mode of 0 stands for nothing. */
static inline char bn_status_letter(uint64_t old_mode, uint64_t new_mode)
{
    if (!old_mode || !new_mode)
        return new_mode ? 'A' : 'D';
    return (old_mode ^ new_mode) & S_IFMT ? 'T' : 'M';
}

/* What a write or a chown leaves of a file's mode. */
static inline mode_t bn_unprivileged_mode(mode_t mode)
{
    return mode & ~(mode & S_IXGRP ? S_ISUID | S_ISGID : S_ISUID);
}

/* A result of watching: the host cannot change this directory, so there is nothing to watch. */
#define BN_WATCH_NEEDLESS 0
