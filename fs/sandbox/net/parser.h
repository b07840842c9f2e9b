/* The shape of the proxy's parsers. They are pure, and are called again as more bytes come. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* No head of a request or a response may be longer. */
#define BN_MAX_HEAD (32 * 1024)

/*
 * Returns how many bytes the item at the start of `data` takes, 0 if it is not whole yet, or -1
 * with *error set. It never returns 0 for BN_MAX_HEAD bytes or more.
 */
typedef ssize_t (*BnParser)(const char *data, size_t size, void *out, GError **error);
