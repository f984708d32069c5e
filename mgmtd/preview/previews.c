#include <ctype.h>
#include <string.h>

#include "api/http.h"
#include "common/alloc.h"
#include "common/previews.h"
#include "mgmtd/preview/passage.h"
#include "mgmtd/preview/previews.h"

#define NAME_LENGTH ((size_t)2 * PREVIEW_NAME_BYTES)

static void
ask(struct exchange *x, const char *method, json_t *params, answer_fn *answered)
{
	exchange_set_header(x, "Cache-Control", "no-store");
	exchange_ask_take(x, method, params, answered);
}

static void
opened(struct exchange *x, const struct record *reply)
{
	const char *evicted = json_get_string(reply->head, "evicted");

	if (evicted != NULL)
		passages_end(evicted, 0);
	exchange_reply_take(
	    x, 201, json_incref(json_object_get(reply->head, "preview")));
}

void
previews_open(struct exchange *x)
{
	json_t *params = preview_params(NULL);

	json_object_set(params, "body", x->body);
	ask(x, "preview.open", params, opened);
}

void
previews_list(struct exchange *x)
{
	ask(x, "preview.list", preview_params(NULL), exchange_reply_head);
}

static void
probe(struct exchange *x, const struct record *reply)
{
	x->state = json_incref(reply->head);
	passage_probe(x);
}

void
previews_get(struct exchange *x)
{
	ask(x, "preview.get", preview_params(x->args[0]), probe);
}

static void
closed(struct exchange *x, const struct record *reply)
{
	passages_end(x->args[0], 0);
	exchange_reply_ok(x, reply);
}

void
previews_close(struct exchange *x)
{
	ask(x, "preview.close", preview_params(x->args[0]), closed);
}

/* NULL unless the host is NAME.localhost, with or without a port. */
static char *
name_in(const char *host)
{
	if (host == NULL ||
	    strspn(host, "0123456789abcdefABCDEF") != NAME_LENGTH ||
	    strncasecmp(host + NAME_LENGTH, PREVIEW_DOMAIN,
		strlen(PREVIEW_DOMAIN)) != 0)
		return NULL;

	const char *rest = host + NAME_LENGTH + strlen(PREVIEW_DOMAIN);
	if (*rest == ':')
		rest += 1 + strspn(rest + 1, "0123456789");
	if (*rest != '\0')
		return NULL;

	char *name = xstrndup(host, NAME_LENGTH);
	for (char *c = name; *c != '\0'; c++)
		*c = (char)tolower((unsigned char)*c);
	return name;
}

static void
carry(struct exchange *x, const struct record *reply)
{
	x->state = json_incref(reply->head);
	passage_carry(x);
}

bool
previews_serve(struct exchange *x)
{
	char_auto *name = name_in(exchange_header(x, "Host"));

	if (name == NULL)
		return false;
	x->plain_errors = true;
	if (*evhttp_request_get_uri(x->req) != '/')
		passage_refuse(x, HTTP_BADREQUEST, "Ask for a path.");
	else
		exchange_ask_take(
		    x, "preview.get", preview_params(name), carry);
	return true;
}
