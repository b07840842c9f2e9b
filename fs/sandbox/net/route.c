#include "fs/sandbox/net/route.h"

#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/socket.h>

#include "fs/base/fd.h"

/* The interfaces' addresses would not do: a local route makes a whole range this machine's. */
bool bn_route_is_own(const struct in6_addr *address)
{
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(address);
    size_t size = is_ipv4 ? 4 : sizeof *address;
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr attribute;
        uint8_t destination[sizeof *address];
    } question = {
        .header = {.nlmsg_len = NLMSG_LENGTH(sizeof question.route) + RTA_LENGTH(size),
                   .nlmsg_type = RTM_GETROUTE,
                   .nlmsg_flags = NLM_F_REQUEST},
        .route = {.rtm_family = is_ipv4 ? AF_INET : AF_INET6, .rtm_dst_len = size * 8},
        .attribute = {.rta_len = RTA_LENGTH(size), .rta_type = RTA_DST},
    };
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
    } answer;
    bn_autofd int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_ROUTE);

    memcpy(question.destination, address->s6_addr + sizeof *address - size, size);
    if (fd < 0 || send(fd, &question, question.header.nlmsg_len, 0) < 0 ||
        recv(fd, &answer, sizeof answer, 0) != sizeof answer)
        return true;
    /* An error says that there is no route, so nothing will be reached. */
    return answer.header.nlmsg_type == RTM_NEWROUTE && answer.route.rtm_type != RTN_UNICAST;
}
