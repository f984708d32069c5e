/* IP addresses, and which of them belong to the public internet. No I/O. */
#ifndef COMMON_ADDRESS_H
#define COMMON_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

/* An IPv4 address is held in its mapped form, ::ffff:A.B.C.D. */
#define ADDRESS_BITS 128
#define ADDRESS_IPV4_PREFIX 96

/* Takes every spelling that a resolver does, such as 0x7f.1; no brackets. */
bool address_parse(const char *, struct in6_addr *);
struct in6_addr address_of_socket(const struct sockaddr *);

/* Returns the size of what it fills. */
socklen_t address_to_socket(
    const struct in6_addr *, uint16_t port, struct sockaddr_storage *);

/* The usual spelling, for the caller to free. */
char *address_text(const struct in6_addr *);

bool address_is_within(
    const struct in6_addr *, const struct in6_addr *network, int bits);
bool address_is_loopback(const struct in6_addr *);
bool address_is_public(const struct in6_addr *);

#endif
