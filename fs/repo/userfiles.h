/* The files that git's user config points to. It reads the host, so call it before serving. */
#pragma once

#include "fs/root/root.h"

/*
 * What git's user and system config point to, as they spell it: includes, the excludes and
 * attributes files, the commit template, the directories of hooks and templates, and with `signs`
 * the public half of an SSH signing key. The config files themselves come first.
 * Includes that lie in `workspace`, where they could have been rewritten, are not followed.
 * The array owns its strings, which are absolute paths.
 */
GPtrArray *bn_git_user_files(BnRoot *workspace, bool signs);
