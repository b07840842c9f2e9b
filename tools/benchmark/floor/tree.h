/* A directory tree in memory. Nothing is ever freed, so a node's address can be its id. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    char *name;
    struct stat st;
    char *content;       /* of a file, or a link's text */
    int fd;              /* stands in for the content of a large file, which is read-only; or -1 */
    size_t room;         /* allocated for the content */
    GHashTable *by_name; /* a directory's children */
    GPtrArray *in_order; /* the same, and those that were removed, which have no links */
    atomic_bool fresh;   /* looked up since it was last listed */
} Node;

/* Reads all that lies at `path`, and ends the program if it cannot. */
Node *tree_load(const char *path);
Node *tree_add(Node *dir, const char *name, const struct stat *st);
/* What is added to a file reads as zeros. */
void tree_resize(Node *file, off_t size);
