/* TCP ports on a loopback interface: the host's, or the sandbox's. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Asks the sandbox's first process for a new TCP socket. Returns that, or a negative errno. */
typedef int (*BnMakeSocket)(int init, int family);

/* A socket stays in the namespace that it was made in, so the first process makes ours for us. */
typedef struct {
    int init;
    BnMakeSocket make_socket;
    GMutex lock;
} BnInside;

/* Below, an `inside` of NULL means the host. */

/*
 * Listens on 127.0.0.1 and, where there is IPv6, on ::1. Returns 0 or a negative errno. The
 * sockets do not block; one that is missing is negative.
 */
int bn_port_listen(BnInside *inside, uint16_t port, int fds[2]);

/* Returns a socket that is connected to the port at either address, or a negative errno. */
int bn_port_connect(BnInside *inside, uint16_t port, unsigned timeout);

/* bn_port_listen() on the host, with an error for whoever asked for --publish. */
bool bn_port_publish(uint16_t port, int fds[2], GError **error);

/* An entry of a setting's list of ports. */
uint16_t bn_port_at(const GPtrArray *ports, guint index);
