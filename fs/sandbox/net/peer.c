#include "fs/sandbox/net/peer.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "fs/base/fd.h"

enum {
    BUFFER_BYTES = 2 * BN_MAX_HEAD,
    /* A user's pipes share one allowance, so a pipe is given back when its stream pauses. */
    PIPE_BYTES = 1 << 20,
    PIPE_IDLE_MICROSECONDS = 50 * 1000,
    LINGER_MICROSECONDS = G_USEC_PER_SEC,
    KEEPALIVE_SECONDS = 60,
};

struct BnPeer {
    int fd;
    unsigned patience; /* 0: endless */
    bool stalled;
    size_t start, end; /* of what is unread in `buffer` */
    char *buffer;
};

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

BnPeer *bn_peer_new(int fd, unsigned patience)
{
    BnPeer *peer = g_new(BnPeer, 1);

    *peer = (BnPeer){.fd = fd, .patience = patience, .buffer = g_malloc(BUFFER_BYTES)};
    fcntl(fd, F_SETFL, O_NONBLOCK);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, true);
    /* An idle connection may last for ever, but not one whose other end is gone. */
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, true);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    return peer;
}

void bn_peer_free(BnPeer *peer)
{
    bn_close(&peer->fd);
    g_free(peer->buffer);
    g_free(peer);
}

bool bn_peer_stalled(const BnPeer *peer)
{
    return peer->stalled;
}

static int await(const BnPeer *peer, short events, const BnPeer *partner, gint64 deadline)
{
    struct pollfd fds[] = {{.fd = peer->fd, .events = events}, {.fd = partner ? partner->fd : -1}};
    gint64 left = deadline ? (deadline - g_get_monotonic_time() + 999) / 1000 : -1;

    if (deadline && left <= 0)
        return -ETIME;
    int ready = TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), (int)left));
    if (ready <= 0)
        return ready < 0 ? bn_errno() : -ETIME;
    return fds[0].revents ? 0 : -EPIPE;
}

/* After a write that moved nothing. */
static int await_room(BnPeer *peer)
{
    if (errno != EAGAIN)
        return -EPIPE;

    gint64 deadline = g_get_monotonic_time() + (gint64)peer->patience * G_USEC_PER_SEC;
    int result = await(peer, POLLOUT, NULL, peer->patience ? deadline : BN_NO_DEADLINE);
    peer->stalled |= result == -ETIME;
    return result;
}

static int fill(BnPeer *peer, const BnPeer *partner, gint64 deadline)
{
    memmove(peer->buffer, peer->buffer + peer->start, peer->end - peer->start);
    peer->end -= peer->start;
    peer->start = 0;

    for (;;) {
        int result = await(peer, POLLIN, partner, deadline);
        if (result < 0)
            return result;
        ssize_t count = recv(peer->fd, peer->buffer + peer->end, BUFFER_BYTES - peer->end, 0);
        if (count > 0) {
            peer->end += (size_t)count;
            return 0;
        }
        if (count == 0 || errno != EAGAIN)
            return count == 0 ? -ENODATA : -ECONNRESET;
    }
}

int bn_peer_peek(BnPeer *peer, gint64 deadline)
{
    int result = peer->start < peer->end ? 0 : fill(peer, NULL, deadline);

    return result < 0 ? result : (unsigned char)peer->buffer[peer->start];
}

int bn_peer_parse(BnPeer *peer, const BnPeer *partner, gint64 deadline, BnParser parser, void *out,
                  GError **error)
{
    for (;;) {
        ssize_t taken = parser(peer->buffer + peer->start, peer->end - peer->start, out, error);

        if (taken < 0)
            return -EBADMSG;
        peer->start += (size_t)taken;
        int result = taken > 0 ? 0 : fill(peer, partner, deadline);
        if (taken > 0 || result < 0)
            return result;
    }
}

int bn_peer_send(BnPeer *peer, const void *data, size_t size)
{
    int result = 0;

    for (size_t sent = 0; sent < size && result == 0;) {
        ssize_t count = send(peer->fd, (const char *)data + sent, size - sent, MSG_NOSIGNAL);

        if (count < 0)
            result = await_room(peer);
        else
            sent += (size_t)count;
    }
    return result;
}

static int empty_pipe(int pipe, size_t size, BnPeer *to)
{
    int result = 0;

    while (size > 0 && result == 0) {
        ssize_t count = splice(pipe, NULL, to->fd, NULL, size, SPLICE_F_NONBLOCK);

        if (count < 0)
            result = await_room(to);
        else
            size -= (size_t)count;
    }
    return result;
}

/* Moves bytes with no copy for as long as they keep coming, and lowers *count by as many. */
static int splice_burst(const BnPeer *from, BnPeer *to, uint64_t *count)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return 0;
    bn_autofd int reading = ends[0];
    bn_autofd int writing = ends[1];
    if (fcntl(writing, F_SETPIPE_SZ, PIPE_BYTES) < 0)
        return 0;

    while (*count > 0 &&
           await(from, POLLIN, to, g_get_monotonic_time() + PIPE_IDLE_MICROSECONDS) == 0) {
        ssize_t size =
            splice(from->fd, NULL, writing, NULL, MIN(*count, PIPE_BYTES), SPLICE_F_NONBLOCK);

        if (size <= 0)
            return size == 0 || errno == EAGAIN ? 0 : -ECONNRESET;
        *count -= (uint64_t)size;
        int result = empty_pipe(reading, (size_t)size, to);
        if (result < 0)
            return result;
    }
    return 0;
}

int bn_peer_copy(BnPeer *from, BnPeer *to, uint64_t count)
{
    bool until_end = count == BN_UNTIL_END;
    int result = 0;

    while (count > 0 && result == 0) {
        if (from->start == from->end && (result = fill(from, to, BN_NO_DEADLINE)) < 0)
            break;

        size_t size = MIN(count, from->end - from->start);
        result = bn_peer_send(to, from->buffer + from->start, size);
        from->start += size;
        count -= size;
        if (result == 0 && size == BUFFER_BYTES && count > BUFFER_BYTES)
            result = splice_burst(from, to, &count);
    }
    return until_end && result == -ENODATA ? 0 : result;
}

void bn_peer_cut_off(const BnPeer *peer)
{
    shutdown(peer->fd, SHUT_RDWR);
}

void bn_peer_reset(const BnPeer *peer)
{
    /* Connecting to no address resets a connection, and leaves the descriptor to its owner. */
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};

    if (connect(peer->fd, &nowhere, sizeof nowhere) < 0)
        bn_peer_cut_off(peer);
}

void bn_peer_linger(BnPeer *peer)
{
    gint64 deadline = g_get_monotonic_time() + LINGER_MICROSECONDS;

    shutdown(peer->fd, SHUT_WR);
    do
        peer->start = peer->end;
    while (fill(peer, NULL, deadline) == 0);
}

typedef struct {
    BnPeer *from;
    BnPeer *to;
} Direction;

/* Where `to` takes no more, the other direction still passes on what it sent, and then ends. */
static void *run_direction(void *data)
{
    const Direction *direction = data;
    int result = bn_peer_copy(direction->from, direction->to, BN_UNTIL_END);

    if (result == 0) {
        shutdown(direction->to->fd, SHUT_WR);
    } else if (result != -EPIPE) {
        bn_peer_reset(direction->to);
        bn_peer_reset(direction->from);
    }
    return NULL;
}

void bn_peer_tunnel(BnPeer *inside, BnPeer *outside, int *outbound)
{
    Direction inward = {outside, inside};
    GThread *thread = g_thread_try_new("inward", run_direction, &inward, NULL);

    if (thread)
        run_direction(&(Direction){inside, outside});
    g_atomic_int_add(outbound, -1);
    if (thread)
        g_thread_join(thread);
    else
        bn_peer_reset(inside);
}
