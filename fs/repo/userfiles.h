/* The files that git's user config points to. It reads the host, so call it before serving. */
#pragma once

#include "fs/root/root.h"

/*
 * The regular files that git's user and system config point to, as they spell them: includes,
 * the excludes and attributes files, the commit template. The config files themselves come first.
 * Includes that lie in `workspace`, where they could have been rewritten, are not followed.
 * The array owns its strings, which are absolute paths.
 */
GPtrArray *bn_git_user_files(BnRoot *workspace);
