/*
 * The connections of a listener that strangers can reach. Until a request has
 * shown a token, its connection waits in the lobby, against a deadline that
 * dripped bytes do not move. A full lobby makes room at the expense of the
 * address that takes the most, so that it never keeps a newcomer out.
 */
#ifndef API_LOBBY_H
#define API_LOBBY_H

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <stdbool.h>

/* An IPv6 network of 64 bits counts as one address. */
#define LOBBY_WAITING 512
#define LOBBY_WAITING_PER_ADDRESS 128
#define LOBBY_ADMITTED 2048

/* The bytes that those who wait may have sent, in requests of the full size. */
#define LOBBY_REQUESTS 16
#define LOBBY_REQUESTS_PER_ADDRESS 8

/* For the handshake and a request; a large one gets the time that it needs. */
#define LOBBY_FIRST_MS 10000
#define LOBBY_KEPT_MS 60000 /* after a request that was admitted */
#define LOBBY_BYTES_PER_MS 32
#define LOBBY_EXTRA_MS 100000

struct lobby;
struct visitor;

/*
 * scale multiplies the limits on all addresses together. farewell runs just
 * before a connection is closed.
 */
struct lobby *lobby_new(
    size_t request_max, size_t scale, void (*farewell)(struct bufferevent *));

/* For the bufferevent that evhttp is about to use for a new connection. */
void lobby_enter(struct lobby *, struct bufferevent *);

/* A whole request has come, which stops its visitor's clock. */
struct visitor *lobby_serve(struct lobby *, struct evhttp_request *);

/* It has shown a token. False if too many have. */
bool visitor_admit(struct visitor *);

/* Its reply has been made, so it waits again. */
void visitor_answered(struct visitor *);

/* It has left HTTP. If it was admitted, that lasts. */
void visitor_upgraded(struct visitor *);

/* The connection's close callback. Whoever replaces that must call this. */
void visitor_left(struct evhttp_connection *, void *visitor);

#endif
