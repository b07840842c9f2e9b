/* Any packet on the control socket is refused, or means the same when it is written again. */
#include "fs/log/closing.h"
#include "fs/mounts/packet.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(BnPacket) packet = {0};
    g_auto(BnPacket) again = {0};
    int result = bn_packet_parse((const char *)data, size, &packet);

    if (result < 0) {
        g_assert_true(result == -EBADMSG || result == -EMSGSIZE || result == -EPROTONOSUPPORT);
        return 0;
    }
    g_autoptr(GString) written = bn_packet_format(&packet);
    g_assert_cmpuint(written->len, <=, size);
    g_assert_cmpint(bn_packet_parse(written->str, written->len, &again), ==, 0);
    g_assert_cmpint(again.verb, ==, packet.verb);
    g_assert_cmpmem(again.numbers, sizeof again.numbers, packet.numbers, sizeof packet.numbers);
    g_assert_true(g_strv_equal((const char **)again.words, (const char **)packet.words));

    BnClosing *closing = bn_closing_new();
    bn_closing_import(closing, packet.words);
    g_free(bn_closing_message(closing));
    bn_closing_free(closing);
    return 0;
}
