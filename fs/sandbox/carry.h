/*
 * The `carry` setting. Some programs keep the user's settings in one JSON file with their login and
 * history, and write to it. So that file is the private home's, and the settings are copied in.
 */
#pragma once

#include "fs/host/workspace.h"
#include "fs/policy/settings.h"

/*
 * `home` is the private home's directory. What cannot be carried is named on stderr. Keep the
 * result open while the sandbox runs: it is a lock that keeps other runs from rewriting a file.
 */
BnHandle bn_carry_into(BnRoot *home, const BnWorkspace *workspace, const BnSettings *settings);
