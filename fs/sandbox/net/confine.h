/* Keeps the proxy from every file but the log and those of the system that a resolver reads. */
#pragma once

#include "fs/log/audit.h"

/* Call it before any thread is started. On a kernel without Landlock it does nothing. */
bool bn_proxy_confine(const char *workspace, const BnAudit *audit, GError **error);
