#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/json.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/pump.h"
#include "common/refusals.h"
#include "egressd/keyless/connection.h"
#include "egressd/keyless/dial.h"
#include "egressd/keyless/networks.h"
#include "egressd/keyless/relay.h"
#include "egressd/keyless/verdict.h"
#include "egressd/referral.h"

#define CONNECTIONS_MAX 512 /* of one conversation */
#define HEAD_MS 30000
#define LINGER_MS 2000

struct connection {
	LIST_ENTRY(connection) entry;
	struct origin from;
	int fd;
	struct head head;
	json_t *grant;
	struct timer *deadline;

	/* The steps, in their order. */
	struct pump *reader;
	struct verdict *verdict;
	char *unanswered; /* while the user is asked: why it is not through */
	struct event *hangup;
	struct dial *dial;
	struct relay *relay;
};

static LIST_HEAD(, connection) connections;

static void
stop_asking(struct connection *c)
{
	verdict_free(&c->verdict);
	timer_stop(c->deadline);
	if (c->hangup != NULL)
		event_free(c->hangup);
	free(c->unanswered);
	c->hangup = NULL;
	c->unanswered = NULL;
}

static void
stop_steps(struct connection *c)
{
	stop_asking(c);
	relay_free(&c->relay);
	dial_free(&c->dial);
}

static void
connection_free(struct connection *c)
{
	stop_steps(c);
	LIST_REMOVE(c, entry);
	pump_free(&c->reader);
	timer_free(&c->deadline);
	head_clear(&c->head);
	json_decref(c->grant);
	close(c->fd);
	free(c);
}

static void
on_lingered(bool whole, void *arg)
{
	connection_free(arg);
}

/* It always fits, for nothing else is on its way. */
static void
send_refusal(int fd, int status, const char *why)
{
	char_auto *response = head_refusal(status, why);

	send(fd, response, strlen(response), 0);
}

/* Closing on unread bytes would reset the connection, and lose the response. */
static void
refuse_take(struct connection *c, int status, char *why)
{
	log_debug("refused conversation=%lld: %s",
	    (long long)c->from.conversation, why);
	networks_notify(c->from.toolbox, &c->head.to, why);
	if (!c->head.unspoken)
		send_refusal(c->fd, status, why);
	shutdown(c->fd, SHUT_WR);
	free(why);
	stop_steps(c);
	pump_move(c->reader, -1, "", PUMP_TO_END, on_lingered);
	timer_start(c->deadline, LINGER_MS);
}

static void
on_refused(const char *why, void *arg)
{
	struct connection *c = arg;

	/* After the cause come the user's own words, and the remedy. */
	refusal_report_take(json_pack("{s:I,s:s,s:o,s:s%}", "conversation",
	    (json_int_t)c->from.conversation, "action", "connect", "subject",
	    json_sprintf("%s:%d", c->head.to.host, c->head.to.port), "detail",
	    why, strcspn(why, ".:")));
	refuse_take(c, 403,
	    xasprintf("Muster refused the connection to %s:%d: %s",
		c->head.to.host, c->head.to.port, why));
}

static void
on_failed(const char *why, void *arg)
{
	struct connection *c = arg;

	refuse_take(c, 502,
	    xasprintf("Muster could not reach %s:%d: %s", c->head.to.host,
		c->head.to.port, why));
}

static void
on_forbidden(const struct endpoint *address, void *arg)
{
	struct connection *c = arg;
	const char *agent = json_get_string(c->grant, "agent");
	char_auto *why = xasprintf(
	    "its address is not public. The user can allow it with: "
	    "muster %s%s --allow-host '%s:%d'",
	    agent != NULL ? "agent edit " : "terminal open", agent ?: "",
	    address->host, address->port);

	on_refused(why, c);
}

static void
on_relayed(enum relay_end end, void *arg)
{
	const struct linger reset = { .l_onoff = 1 };
	struct connection *c = arg;
	int unsent = 0;

	if (end == RELAY_UNANSWERED) {
		on_failed("it sent no HTTP response", c);
		return;
	}
	/* So that a stream that was cut does not look whole, if it loses
	 * nothing. */
	if (end == RELAY_CUT && ioctl(c->fd, TIOCOUTQ, &unsent) == 0 &&
	    unsent == 0)
		setsockopt(c->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	connection_free(c);
}

static void
on_connected(int fd, const char *proxy_fields, void *arg)
{
	struct connection *c = arg;

	c->relay = relay_start(
	    c->fd, fd, &c->head, proxy_fields, on_relayed, c);
}

static void
on_allowed(json_t *grant, void *arg)
{
	static const struct dial_handlers handlers = { on_connected,
		on_forbidden, on_failed };
	struct connection *c = arg;

	networks_notify(c->from.toolbox, &c->head.to, "");
	c->grant = json_incref(grant);
	stop_asking(c);
	c->dial = dial_start(&c->head.to, c->head.tunnel,
	    json_object_get(c->grant, "rules"), &handlers, c);
}

/* What a client has given up must not be sent when the user says yes. */
static void
on_hangup(evutil_socket_t fd, short what, void *arg)
{
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLRDHUP }, 1, 0) > 0)
		connection_free(arg);
}

/* The toolbox is told now, as the client may give up before we do. */
static void
on_asking(const char *why, void *arg)
{
	struct connection *c = arg;
	char_auto *notice = xasprintf("Muster held the connection to %s:%d: %s",
	    c->head.to.host, c->head.to.port, why);

	networks_notify(c->from.toolbox, &c->head.to, notice);
	c->unanswered = xstrdup(why);
	/* EV_CLOSED misses a reset. A body may lie unread, hence the edges. */
	c->hangup = event_new(
	    loop, c->fd, EV_READ | EV_ET | EV_PERSIST, on_hangup, c);
	event_add(c->hangup, NULL);
	timer_start(c->deadline, settings.host_wait_seconds * 1000);
}

static void
on_deadline(void *arg)
{
	struct connection *c = arg;

	if (c->unanswered != NULL)
		on_refused(c->unanswered, c);
	else
		connection_free(c);
}

static void
seek_verdict(struct connection *c)
{
	static const struct verdict_handlers handlers = { on_asking, on_allowed,
		on_refused };

	c->verdict = verdict_seek(
	    c->from.conversation, &c->head.to, &handlers, c);
}

static void
refer(struct connection *c, const char *head)
{
	if (referral_send(c->fd, c->from.conversation, head) == 0)
		connection_free(c);
	else
		refuse_take(c, 503,
		    xasprintf("Muster's egressd is too busy to serve %s",
			c->head.to.host));
}

static void
on_head(const char *written, void *arg)
{
	struct connection *c = arg;
	int cause = errno;
	char_auto *text = written != NULL ? head_spell_service(written) : NULL;
	error_auto err = { 0 };

	timer_stop(c->deadline);
	if (text == NULL && cause == EMSGSIZE)
		refuse_take(c, 431,
		    xasprintf("Muster's proxy takes request heads of up to "
			      "%d KiB",
			PUMP_TEXT_MAX / 1024));
	else if (text == NULL)
		connection_free(c);
	else if (head_parse(text, &c->head, &err) < 0)
		refuse_take(c, 400,
		    xasprintf("Muster's proxy refused a request: %s", err.msg));
	else if (referral_is_due(c->head.to.host))
		refer(c, text);
	else
		seek_verdict(c);
}

static bool
has_room(int64_t conversation)
{
	const struct connection *c;
	int count = 0;

	LIST_FOREACH (c, &connections, entry)
		count += c->from.conversation == conversation;
	return count < CONNECTIONS_MAX;
}

void
connection_accept(int fd, struct origin from, int port)
{
	if (!has_room(from.conversation)) {
		char_auto *why = xasprintf("Muster refused a connection: a "
					   "conversation may have %d at once",
		    CONNECTIONS_MAX);

		networks_notify(from.toolbox, &(struct endpoint){ 0 }, why);
		if (port == 0)
			send_refusal(fd, 503, why);
		close(fd);
		return;
	}

	struct connection *c = xmalloc(sizeof(*c));
	*c = (struct connection){
		.from = from,
		.fd = fd,
		.deadline = timer_new(on_deadline, c),
		.reader = pump_new(fd, c),
	};
	LIST_INSERT_HEAD(&connections, c, entry);
	if (port != 0) {
		c->head = (struct head){ .tunnel = true,
			.unspoken = true,
			.to = { "localhost", port } };
		seek_verdict(c);
		return;
	}
	timer_start(c->deadline, HEAD_MS);
	pump_read_head(c->reader, on_head);
}

bool
connections_exist(void)
{
	return !LIST_EMPTY(&connections);
}
