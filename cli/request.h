/* One HTTP request to the admin port, whose reply may be read as it comes. */
#ifndef CLI_REQUEST_H
#define CLI_REQUEST_H

#include <event2/buffer.h>
#include <event2/http.h>
#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

/* Longer than the gap between the keepalives of /events. */
#define REQUEST_SILENCE_SECONDS 60

/* Of a reply, how much may lie unread. */
#define REQUEST_UNREAD_MAX ((size_t)256 * 1024 * 1024)

struct request;
#define request_auto __attribute__((cleanup(request_free))) struct request

/* Lets later requests wait as long as the rehearsal of an upgrade may take. */
void request_be_patient(void);

/* body and if_match may be NULL. A body that is a string goes as its bytes. */
struct request *request_start(enum evhttp_cmd_type, const char *path,
    const json_t *body, const char *if_match, struct error *);

/* A GET on the other port, with the chat token. */
struct request *request_chat_port(const char *path, struct error *);

/*
 * Runs the loop until there is news. Returns 1 once the server has agreed
 * and again when more has come, 0 at the reply's end, and -1 on failure, with
 * the server's own sentence if it refused. ERR_UNAVAILABLE is worth a retry.
 */
int request_wait(struct request *, struct error *);

/* Whether request_wait would return at once. */
bool request_has_news(const struct request *);

/* What has come of the reply's body. The caller may drain it. */
struct evbuffer *request_body(struct request *);

/* Nulls *rp. */
void request_free(struct request **rp);

#endif
