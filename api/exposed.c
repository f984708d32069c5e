#include "api/exposed.h"
#include "api/http.h"
#include "api/lobby.h"
#include "api/tls.h"
#include "common/listener.h"
#include "common/loop.h"

static struct bufferevent *
on_connection(struct event_base *base, void *arg)
{
	struct exposed *e = arg;
	struct bufferevent *socket = e->tls != NULL ?
	    tls_accept(e->tls) :
	    bufferevent_socket_new(loop, -1, 0);

	lobby_enter(e->lobby, socket);
	return socket;
}

static void
on_request(struct evhttp_request *req, void *arg)
{
	struct exposed *e = arg;
	struct exchange *x = http_begin(req);

	x->visitor = lobby_serve(e->lobby, req);
	e->handle(x);
}

void
exposed_listen(struct exposed *e, int fd)
{
	if (e->bound != NULL) {
		listener_forget(evhttp_bound_socket_get_listener(e->bound));
		evhttp_del_accept_socket(e->http, e->bound);
		e->bound = NULL;
	}
	if (fd < 0)
		return;
	if (e->http == NULL) {
		e->http = http_server_new(e->body_max);
		e->lobby = lobby_new(
		    e->body_max, e->scale ?: 1, tls_say_goodbye);
		evhttp_set_bevcb(e->http, on_connection, e);
		evhttp_set_gencb(e->http, on_request, e);
	}

	struct evconnlistener *listener = listener_adopt(fd, NULL);
	if (e->unshared)
		listener_keep(listener);
	e->bound = evhttp_bind_listener(e->http, listener);
}
