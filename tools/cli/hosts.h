/* The parts of `log` and `why` that are about hosts. Neither looks a name up. */
#pragma once

#include "fs/host/workspace.h"
#include "fs/log/records.h"
#include "tools/cli/cli.h"

/* Prints each host that the records name, and what became of it. */
void bn_cli_list_hosts(BnRecords *records, bool json, GError **error);

/* Whether the argument of `why`, which names no file, surely means a host. A doubt is printed. */
bool bn_cli_means_host(const BnCall *call, const BnWorkspace *workspace);

/* Returns the exit status. */
int bn_cli_explain_host(const BnCall *call, const BnWorkspace *workspace);
