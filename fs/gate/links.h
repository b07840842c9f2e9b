/* Where a symbolic link really leads, and what a caller may be told of it. Logs nothing. */
#pragma once

#include "fs/gate/ask.h"
#include "fs/store/store.h"

/* All of it is borrowed. */
typedef struct {
    BnStore *store;
    const char *view_path;      /* where callers see the store's root, or NULL */
    const char *const *aliases; /* other absolute paths that mean the store's root, or NULL */
    const char *const *follow;  /* canonical directories that links may lead into, or NULL */
    bool opaque;
    bool sandboxed;
    bool (*hidden)(void *data, const char *path, bool is_dir); /* or NULL */
    void *data;
} BnLinks;

typedef struct {
    bool outward;
    /*
     * Inside: the store's path that it ends at, free of links, whose last name may be missing.
     * Outward: an absolute path of the host from which the walk would go on.
     */
    char *path;
    int error;    /* inside: why a walk would fail before the last name, or 0 */
    bool detours; /* the link's own text leads round the mount, by an alias */
} BnLinkEnd;

void bn_link_end_clear(BnLinkEnd *end);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BnLinkEnd, bn_link_end_clear)

/*
 * Resolves `target`, step by step, as the text of a link at `path`; the link need not exist.
 * Past a missing directory it goes on by text, so a dangling link can be outward too.
 */
void bn_links_resolve(const BnLinks *links, const char *path, const char *target, BnLinkEnd *end);

typedef struct {
    const char *path;
    const char *text;
    char *const *paths; /* all that the link has */
} BnLinkAsked;

/* The caller, with the intent that it has for this link. Returns as bn_ask_inspect(). */
int bn_links_inspect(BnAsk *ask, const BnLinkAsked *link, BnCaller *out);

/*
 * The answer to BN_OP_READLINK; the caller is inspected only if it matters. A refusal is -EACCES
 * with *reason set; any other error is the walk's own.
 */
int bn_links_answer(const BnLinks *links, BnAsk *ask, const BnLinkAsked *link, char **answer,
                    BnReason *reason);
