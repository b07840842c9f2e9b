/* Asks the kernel where packets to an address would go. None is sent. */
#pragma once

#include "fs/policy/address.h"

/* A BnIsOwnAddress. If the kernel cannot be asked, the answer is yes. */
bool bn_route_is_own(const struct in6_addr *address);
