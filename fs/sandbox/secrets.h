/* The host's files, as far as they hold credentials. Paths are canonical. */
#pragma once

#include "fs/policy/settings.h"

/*
 * Sets *text to a config file less its credentials, if it has any. Behind an allow-list the user's
 * own proxy goes too, as it would come before ours. -EINVAL if it is no regular file, and -EBADMSG
 * if it is UTF-16, or its `name` promises JSON that cannot be read from it.
 */
int bn_secrets_take_out(const BnSettings *settings, const char *path, const char *name,
                        char **text);

/* Whether the path, or a name directly in it, is on the `credentials` list. */
bool bn_secrets_listed(const BnSettings *settings, const char *path);

/* The same, or it is a file whose text looks like one. */
bool bn_secrets_suspected(const BnSettings *settings, const char *path);
