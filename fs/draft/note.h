/*
 * Notes: short strings that are equal when two things are the same, whatever their times, owners
 * and inode numbers. A ref's note is its value, loose or packed; a git index's leaves out the
 * status of its files. NULL is the note of nothing.
 */
#pragma once

#include "fs/repo/files.h"
#include "fs/store/overlay/overlay.h"

/*
 * The note of what `side` has at `path`; `stat` describes that, and is NULL for nothing. `host`
 * says which paths belong to a repository.
 */
int bn_note_take(BnStore *host, BnStore *side, const char *path, const BnStat *stat, char **note);
/* The note of what `host` has at `path` now. `stat` is filled in, with a mode of 0 for nothing. */
int bn_note_now(BnStore *host, const char *path, BnStat *stat, char **note);
/* The note of `path` in `store` if it had `role`, whatever repository is there or not. */
int bn_note_in_role(BnStore *store, const char *path, const BnStat *stat, BnGitRole role,
                    char **note);

bool bn_notes_equal(const char *one, const char *other);
/* Whether the content was too big to read, or unreadable, so that size and mtime stand for it. */
bool bn_note_is_rough(const char *note);

char *bn_note_of_ref(const char *value);
char *bn_note_of_packed(const char *text);
/* The value in a ref's note, or the text in the note of packed-refs; NULL for any other note. */
const char *bn_note_ref_value(const char *note);
const char *bn_note_packed_text(const char *note);

/* A BnRemember, for an overlay whose context is its BnBases. */
int bn_note_remember(BnStore *overlay, const char *path, const BnStat *stat, char **note);
