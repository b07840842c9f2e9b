#include "fs/mounts/packet.h"

#include <string.h>

enum {
    ANY = -1
};

static const struct {
    const char *name;
    int numbers;
    int words;
} verbs[] = {
    [BN_PACKET_JOIN] = {"join", 0, ANY},
    [BN_PACKET_BUILT] = {"built", 1, 0},
    [BN_PACKET_LEAVE] = {"leave", 1, 0},
    [BN_PACKET_HOLD] = {"hold", 0, 0},
    [BN_PACKET_STATUS] = {"status", 0, 0},
    [BN_PACKET_STOP] = {"stop", 0, 0},
    [BN_PACKET_CHECKPOINT] = {"checkpoint", 0, 1},
    [BN_PACKET_VISIT] = {"visit", 0, 0},
    [BN_PACKET_MOUNTING] = {"mounting", 0, 1},
    [BN_PACKET_WELCOME] = {"welcome", 1, 1},
    [BN_PACKET_DONE] = {"done", 0, 0},
    [BN_PACKET_FAREWELL] = {"farewell", 1, ANY},
    [BN_PACKET_STATE] = {"state", 3, 0},
    [BN_PACKET_REFUSED] = {"refused", 1, 1},
};

void bn_packet_clear(BnPacket *packet)
{
    g_clear_pointer(&packet->words, g_strfreev);
}

static void put(GString *data, const char *word)
{
    g_string_append_len(data, word, (gssize)strlen(word) + 1);
}

GString *bn_packet_format(const BnPacket *packet)
{
    GString *data = g_string_new(NULL);

    put(data, BN_PROTOCOL);
    put(data, verbs[packet->verb].name);
    for (int i = 0; i < verbs[packet->verb].numbers; i++) {
        g_string_append_printf(data, "%d", packet->numbers[i]);
        put(data, "");
    }
    for (GStrv word = packet->words; word && *word; word++)
        put(data, *word);
    return data;
}

/* The word at *at, or NULL at the end. The last byte is known to be NUL. */
static const char *take(const char **at, const char *end)
{
    const char *word = *at;

    if (word == end)
        return NULL;
    *at += strlen(word) + 1;
    return word;
}

int bn_packet_parse(const char *data, size_t size, BnPacket *out)
{
    const char *end = data + size;
    BnPacket packet = {0};

    if (size > BN_MAX_PACKET)
        return -EMSGSIZE;
    if (size == 0 || end[-1] != '\0')
        return -EBADMSG;
    const char *protocol = take(&data, end);
    if (!g_str_equal(protocol, BN_PROTOCOL))
        return g_str_has_prefix(protocol, "beneath-control ") ? -EPROTONOSUPPORT : -EBADMSG;

    const char *name = take(&data, end);
    while (g_strcmp0(name, verbs[packet.verb].name) != 0)
        if (++packet.verb == G_N_ELEMENTS(verbs))
            return -EBADMSG;
    for (int i = 0; i < verbs[packet.verb].numbers; i++) {
        const char *word = take(&data, end);
        guint64 number;

        if (!word || !g_ascii_string_to_unsigned(word, 10, 0, G_MAXINT, &number, NULL))
            return -EBADMSG;
        packet.numbers[i] = (int)number;
    }

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    int count = 0;
    for (const char *word; (word = take(&data, end)); count++)
        g_strv_builder_add(words, word);
    if (verbs[packet.verb].words != ANY && verbs[packet.verb].words != count)
        return -EBADMSG;
    packet.words = g_strv_builder_end(words);
    *out = packet;
    return 0;
}

int bn_packet_send(int socket, const BnPacket *packet, const int *fds)
{
    g_autoptr(GString) data = bn_packet_format(packet);

    return data->len > BN_MAX_PACKET ? -EMSGSIZE
                                     : bn_socket_send(socket, data->str, data->len, fds);
}

int bn_packet_receive(int socket, BnPacket *out, int *fds)
{
    g_autofree char *data = g_malloc(BN_MAX_PACKET);
    int came[BN_SOCKET_MAX_FDS];
    ssize_t size = bn_socket_receive(socket, data, BN_MAX_PACKET, came);
    int result = size < 0    ? (int)size
                 : size == 0 ? -ECONNRESET
                             : bn_packet_parse(data, (size_t)size, out);

    for (int i = 0; i < BN_SOCKET_MAX_FDS; i++) {
        if (fds)
            fds[i] = result == 0 ? g_steal_fd(&came[i]) : -1;
        bn_close(&came[i]);
    }
    return result;
}

void bn_packet_refuse(int socket, BnRefusal cause, const char *text)
{
    g_autofree char *start = g_strndup(text, BN_MAX_PACKET / 2);

    bn_packet_send(socket, &(BnPacket){BN_PACKET_REFUSED, {cause}, (char *[]){start, NULL}}, NULL);
}
