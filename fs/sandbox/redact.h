/* Takes credentials out of a tool's configuration. It goes by their look, and so can miss. */
#pragma once

#include "fs/base/json.h"

/*
 * `text` without private keys, without lines that set a token, password or authorization header,
 * and without the logins in URLs. NULL if it has none of these.
 */
char *bn_redact(const char *text);

/* The same for text in which a line may say more: REDACTED stands for the secret alone. */
char *bn_redact_prose(const char *text);

/* A copy without the members that hold such things, and with REDACTED for any in other strings. */
JsonNode *bn_redact_json(JsonNode *node);
