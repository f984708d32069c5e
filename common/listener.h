/* Listening sockets: the supervisor binds them, and daemons accept on them. */
#ifndef COMMON_LISTENER_H
#define COMMON_LISTENER_H

#include <event2/listener.h>

/* A TCP socket that does not listen yet; or -1, with errno set. */
int listener_bind(const char *address, long port);

/*
 * Accepts on the socket that this daemon started with. accepted may be NULL,
 * for evhttp to set. When descriptors run out the listener rests for a moment,
 * and connections wait in its backlog.
 */
struct evconnlistener *listener_inherit(evconnlistener_cb accepted);

/* The same for a socket that came in a message. Takes fd. */
struct evconnlistener *listener_adopt(int fd, evconnlistener_cb accepted);

/* Exempts one from listener_stop. */
void listener_keep(struct evconnlistener *);

/* Call this before one is freed. */
void listener_forget(struct evconnlistener *);

/* Leaves new connections, on all of them, to whoever else holds the sockets. */
void listener_stop(void);

#endif
