#include <arpa/inet.h>
#include <string.h>

#include "common/address.h"
#include "common/alloc.h"

#define IPV4_AT 12

struct range {
	const char *network;
	int bits;
};

/* Of IPv6, only 2000::/3 is public to begin with. */
static const struct range not_public[] = { { "0.0.0.0", 8 }, { "10.0.0.0", 8 },
	{ "100.64.0.0", 10 }, { "127.0.0.0", 8 }, { "169.254.0.0", 16 },
	{ "172.16.0.0", 12 }, { "192.0.0.0", 24 }, { "192.168.0.0", 16 },
	{ "198.18.0.0", 15 }, { "224.0.0.0", 3 },
	{ "168.63.129.16", 32 }, /* Azure's services for the machine itself */
	{ "2001::", 32 } };	 /* Teredo, which hides an IPv4 address */

/* NAT64 and 6to4 lead to the IPv4 address that follows the prefix. */
static const struct range translated[] = { { "64:ff9b::", 96 },
	{ "2002::", 16 } };

static struct in6_addr
mapped(const void *ipv4)
{
	struct in6_addr a = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	memcpy(a.s6_addr + IPV4_AT, ipv4, sizeof(struct in_addr));
	return a;
}

bool
address_parse(const char *text, struct in6_addr *a)
{
	struct in_addr ipv4;

	/* inet_aton ignores whatever follows a space. */
	if (strpbrk(text, " \t\n\v\f\r") != NULL || !inet_aton(text, &ipv4))
		return inet_pton(AF_INET6, text, a) == 1;
	*a = mapped(&ipv4);
	return true;
}

struct in6_addr
address_of_socket(const struct sockaddr *s)
{
	return s->sa_family == AF_INET ?
	    mapped(&((const struct sockaddr_in *)s)->sin_addr) :
	    ((const struct sockaddr_in6 *)s)->sin6_addr;
}

socklen_t
address_to_socket(
    const struct in6_addr *a, uint16_t port, struct sockaddr_storage *s)
{
	struct sockaddr_in v4 = { AF_INET, htons(port), { 0 }, { 0 } };
	struct sockaddr_in6 v6 = { AF_INET6, htons(port), 0, *a, 0 };

	if (!IN6_IS_ADDR_V4MAPPED(a)) {
		memcpy(s, &v6, sizeof(v6));
		return sizeof(v6);
	}
	memcpy(&v4.sin_addr, a->s6_addr + IPV4_AT, sizeof(v4.sin_addr));
	memcpy(s, &v4, sizeof(v4));
	return sizeof(v4);
}

char *
address_text(const struct in6_addr *a)
{
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(a))
		inet_ntop(AF_INET, a->s6_addr + IPV4_AT, text, sizeof(text));
	else
		inet_ntop(AF_INET6, a, text, sizeof(text));
	return xstrdup(text);
}

bool
address_is_within(
    const struct in6_addr *a, const struct in6_addr *network, int bits)
{
	for (int i = 0; i < bits; i++)
		if ((a->s6_addr[i / 8] ^ network->s6_addr[i / 8]) &
		    0x80 >> i % 8)
			return false;
	return true;
}

static bool
is_in(const struct in6_addr *a, struct range r)
{
	struct in6_addr network;

	return address_parse(r.network, &network) &&
	    address_is_within(a, &network,
		r.bits +
		    (IN6_IS_ADDR_V4MAPPED(&network) ? ADDRESS_IPV4_PREFIX : 0));
}

bool
address_is_loopback(const struct in6_addr *a)
{
	return IN6_IS_ADDR_LOOPBACK(a) ||
	    is_in(a, (struct range){ "127.0.0.0", 8 });
}

bool
address_is_public(const struct in6_addr *given)
{
	struct in6_addr a = *given;

	for (size_t i = 0; i < nitems(translated); i++)
		if (is_in(given, translated[i]))
			a = mapped(given->s6_addr + translated[i].bits / 8);
	for (size_t i = 0; i < nitems(not_public); i++)
		if (is_in(&a, not_public[i]))
			return false;
	return IN6_IS_ADDR_V4MAPPED(&a) ||
	    is_in(&a, (struct range){ "2000::", 3 });
}
