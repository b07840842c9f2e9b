/* Packet sockets that have a name in a directory. All are non-blocking; results are as read(2)'s.
 */
#pragma once

#include "fs/root/root.h"

enum {
    BN_SOCKET_MAX_FDS = 2,
};

/* Each returns the descriptor, or a negative errno. The directory's path may be of any length. */
int bn_socket_listen(BnRoot *dir, const char *name);
int bn_socket_connect(BnRoot *dir, const char *name);

/* The descriptors of `fds`, up to the first that is negative, go along. It may be NULL. */
int bn_socket_send(int socket, const void *data, size_t size, const int *fds);

/*
 * One packet; 0 at the end, -EMSGSIZE if it does not fit. `fds` has BN_SOCKET_MAX_FDS places, and
 * -1 stands in those that nothing came for.
 */
ssize_t bn_socket_receive(int socket, void *data, size_t size, int *fds);
