/* Long output for people goes through $BENEATH_PAGER, or $PAGER, or less. */
#pragma once

/* If stdout is a terminal, it leads to the pager from now on; so does stderr, if it is one too. */
void bn_pager_start(void);

/* Closes those streams and waits until the pager is left. It does nothing if there is none. */
void bn_pager_finish(void);
