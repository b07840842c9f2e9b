/* What leads a sandbox's programs to the proxy. None of it is a wall: they have no other way. */
#pragma once

#include <stdint.h>

#include "fs/sandbox/map.h"

/* Adds the files for ssh and Node.js to a settled map, and the variables to *environment. */
void bn_signpost_proxy(uint16_t port, BnMap *map, GStrv *environment);
