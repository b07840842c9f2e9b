/* ssh knows no proxy, but can speak through a command. This is that command. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/init/init.h"

#define GRANTED "HTTP/1.1 200 "

/* Whatever the proxy sent after its head belongs to the tunnel, so no more is read. */
static void read_head(int proxy, char *head, size_t size)
{
    size_t length = 0;

    while (length < size - 1 && read(proxy, head + length, 1) == 1) {
        length++;
        if (length >= 4 && memcmp(head + length - 4, "\r\n\r\n", 4) == 0)
            break;
    }
    head[length] = '\0';
}

static void copy(int from, int to)
{
    static char buffer[1 << 16];

    for (ssize_t size; (size = read(from, buffer, sizeof buffer)) > 0;)
        for (ssize_t written = 0, count; written < size; written += count)
            if ((count = write(to, buffer + written, (size_t)(size - written))) < 0)
                return;
}

int bn_init_tunnel(const char *proxy_port, const char *host, const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(proxy_port, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    bool is_ipv6 = strchr(host, ':');
    char head[4096];
    int proxy = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (proxy < 0 || connect(proxy, (struct sockaddr *)&address, sizeof address) < 0)
        bn_init_die("beneath: cannot reach the sandbox's proxy");
    dprintf(proxy, "CONNECT %s%s%s:%s HTTP/1.1\r\n\r\n", is_ipv6 ? "[" : "", host,
            is_ipv6 ? "]" : "", port);
    read_head(proxy, head, sizeof head);
    if (strncmp(head, GRANTED, strlen(GRANTED)) != 0) {
        copy(proxy, STDERR_FILENO);
        return EXIT_FAILURE;
    }

    pid_t sender = fork();
    if (sender < 0)
        bn_init_die("beneath: cannot start the tunnel");
    if (sender == 0) {
        close(STDOUT_FILENO);
        copy(STDIN_FILENO, proxy);
        shutdown(proxy, SHUT_WR);
        return EXIT_SUCCESS;
    }
    copy(proxy, STDOUT_FILENO);
    kill(sender, SIGKILL);
    return EXIT_SUCCESS;
}
