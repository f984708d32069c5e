#include <event2/buffer.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "api/lobby.h"
#include "common/address.h"
#include "common/alloc.h"
#include "common/log.h"
#include "common/loop.h"

#define IPV6_NETWORK_BITS 64

struct load {
	size_t visitors, bytes;
};

/* Those who wait from one address, oldest first. */
struct party {
	LIST_ENTRY(party) entry;
	struct in6_addr address;
	TAILQ_HEAD(, visitor) members;
	struct load load;
};

struct visitor {
	LIST_ENTRY(visitor) entry;
	TAILQ_ENTRY(visitor) in_party;
	struct lobby *lobby;
	struct bufferevent *socket;
	struct evbuffer_cb_entry *counter;
	struct in6_addr address;
	struct party *party; /* while it waits */
	size_t bytes;	     /* received since it began to wait */
	int64_t extra_ms;    /* that those have earned, and it has had */
	struct timer *clock;
	bool tunnelled; /* its one address stands for many clients */
	bool admitted, dismissed;
};

struct lobby {
	size_t request_max, scale, admitted;
	void (*farewell)(struct bufferevent *);
	LIST_HEAD(, visitor) visitors, upgraded;
	LIST_HEAD(, party) parties;
	struct load load;
};

struct lobby *
lobby_new(
    size_t request_max, size_t scale, void (*farewell)(struct bufferevent *))
{
	struct lobby *l = xmalloc(sizeof(*l));

	*l = (struct lobby){
		.request_max = request_max, .scale = scale, .farewell = farewell
	};
	return l;
}

static struct party *
party_at(struct lobby *l, const struct in6_addr *address)
{
	bool short_form = IN6_IS_ADDR_V4MAPPED(address) ||
	    IN6_IS_ADDR_LOOPBACK(address);
	struct party *p;

	LIST_FOREACH (p, &l->parties, entry)
		if (address_is_within(&p->address, address,
			short_form ? ADDRESS_BITS : IPV6_NETWORK_BITS))
			return p;
	p = xmalloc(sizeof(*p));
	*p = (struct party){ .address = *address };
	TAILQ_INIT(&p->members);
	LIST_INSERT_HEAD(&l->parties, p, entry);
	return p;
}

/* Leaves it neither waiting nor admitted. */
static void
withdraw(struct visitor *v)
{
	struct party *p = v->party;

	timer_stop(v->clock);
	v->lobby->admitted -= v->admitted;
	v->admitted = false;
	if (p == NULL)
		return;
	v->party = NULL;
	TAILQ_REMOVE(&p->members, v, in_party);
	v->lobby->load.visitors--;
	v->lobby->load.bytes -= v->bytes;
	p->load.bytes -= v->bytes;
	if (--p->load.visitors > 0)
		return;
	LIST_REMOVE(p, entry);
	free(p);
}

/* Whatever has the connection then finds it closed, and frees it. */
static void
dismiss(struct visitor *v, const char *why)
{
	char_auto *address = address_text(&v->address);

	log_debug("cut a connection from %s: %s", address, why);
	withdraw(v);
	v->dismissed = true;
	shutdown(bufferevent_getfd(v->socket), SHUT_RDWR);
}

static struct party *
heaviest_party(const struct lobby *l, bool by_bytes)
{
	struct party *p, *most = LIST_FIRST(&l->parties);

	LIST_FOREACH (p, &l->parties, entry)
		if (by_bytes ? p->load.bytes >= most->load.bytes :
			       p->load.visitors >= most->load.visitors)
			most = p;
	return most;
}

static struct visitor *
heaviest_member(const struct party *p)
{
	struct visitor *v, *most = TAILQ_FIRST(&p->members);

	TAILQ_FOREACH (v, &p->members, in_party)
		if (v->bytes > most->bytes)
			most = v;
	return most;
}

static void
count_bytes(
    struct evbuffer *input, const struct evbuffer_cb_info *news, void *arg)
{
	struct visitor *v = arg;
	struct lobby *l = v->lobby;
	struct party *p = v->party;

	if (p == NULL)
		return;
	v->bytes += news->n_added;
	p->load.bytes += news->n_added;
	l->load.bytes += news->n_added;
	if (p->load.bytes > LOBBY_REQUESTS_PER_ADDRESS * l->request_max)
		dismiss(heaviest_member(p), "its address sends too much");
	else if (l->load.bytes > LOBBY_REQUESTS * l->scale * l->request_max)
		dismiss(heaviest_member(heaviest_party(l, true)),
		    "too much is being sent");
}

static void
wait_for(struct visitor *v, int64_t ms)
{
	struct lobby *l = v->lobby;

	withdraw(v);
	if (v->dismissed)
		return;

	struct party *p = v->party = party_at(l, &v->address);
	TAILQ_INSERT_TAIL(&p->members, v, in_party);
	p->load.visitors++;
	l->load.visitors++;
	v->extra_ms = 0;
	v->bytes = evbuffer_get_length(bufferevent_get_input(v->socket));
	p->load.bytes += v->bytes;
	l->load.bytes += v->bytes;
	timer_start(v->clock, ms);
	if (p->load.visitors > LOBBY_WAITING_PER_ADDRESS && !v->tunnelled)
		dismiss(TAILQ_FIRST(&p->members), "its address has too many");
	else if (l->load.visitors > LOBBY_WAITING * l->scale)
		dismiss(TAILQ_FIRST(&heaviest_party(l, false)->members),
		    "too many are waiting");
}

static void
time_is_up(void *arg)
{
	struct visitor *v = arg;
	int64_t earned = MIN(
	    (int64_t)v->bytes / LOBBY_BYTES_PER_MS, LOBBY_EXTRA_MS);

	if (earned == v->extra_ms) {
		dismiss(v, "it is too slow");
		return;
	}
	timer_start(v->clock, earned - v->extra_ms);
	v->extra_ms = earned;
}

/* evhttp 2.1 shows a new connection only as its own callbacks' argument. */
static void
arrived(void *arg)
{
	struct visitor *v = arg;
	void *connection;

	timer_free(&v->clock);
	bufferevent_getcb(v->socket, NULL, NULL, NULL, &connection);
	bufferevent_decref(v->socket);
	if (connection == NULL) {
		free(v);
		return;
	}

	struct sockaddr_storage peer = { .ss_family = AF_INET };
	getpeername(bufferevent_getfd(v->socket), (struct sockaddr *)&peer,
	    &(socklen_t){ sizeof(peer) });
	v->address = address_of_socket((struct sockaddr *)&peer);
	v->tunnelled = peer.ss_family == AF_UNIX;
	v->clock = timer_new(time_is_up, v);
	v->counter = evbuffer_add_cb(
	    bufferevent_get_input(v->socket), count_bytes, v);
	evhttp_connection_set_closecb(connection, visitor_left, v);
	LIST_INSERT_HEAD(&v->lobby->visitors, v, entry);
	wait_for(v, LOBBY_FIRST_MS);
}

void
lobby_enter(struct lobby *l, struct bufferevent *socket)
{
	struct visitor *v = xmalloc(sizeof(*v));

	*v = (struct visitor){
		.lobby = l, .socket = socket, .clock = timer_new(arrived, v)
	};
	bufferevent_incref(socket);
	timer_start(v->clock, 0);
}

struct visitor *
lobby_serve(struct lobby *l, struct evhttp_request *req)
{
	const struct bufferevent *socket = evhttp_connection_get_bufferevent(
	    evhttp_request_get_connection(req));
	struct visitor *v = LIST_FIRST(&l->visitors);

	while (v->socket != socket)
		v = LIST_NEXT(v, entry);
	timer_stop(v->clock);
	return v;
}

bool
visitor_admit(struct visitor *v)
{
	if (v->lobby->admitted - v->admitted >=
	    LOBBY_ADMITTED * v->lobby->scale)
		return false;
	withdraw(v);
	v->admitted = true;
	v->lobby->admitted++;
	return true;
}

void
visitor_answered(struct visitor *v)
{
	wait_for(v, v->admitted ? LOBBY_KEPT_MS : LOBBY_FIRST_MS);
}

void
visitor_upgraded(struct visitor *v)
{
	/* So that lobby_serve need not pass it. */
	LIST_REMOVE(v, entry);
	LIST_INSERT_HEAD(&v->lobby->upgraded, v, entry);
	if (!v->admitted)
		wait_for(v, LOBBY_FIRST_MS);
}

void
visitor_left(struct evhttp_connection *connection, void *arg)
{
	struct visitor *v = arg;

	v->lobby->farewell(v->socket);
	withdraw(v);
	evbuffer_remove_cb_entry(bufferevent_get_input(v->socket), v->counter);
	timer_free(&v->clock);
	LIST_REMOVE(v, entry);
	free(v);
}
