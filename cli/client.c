#include <string.h>

#include "cli/client.h"
#include "cli/request.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

static char *
expand(const char *path, va_list ap)
{
	buffer_auto *out = evbuffer_new();

	for (const char *hole; (hole = strstr(path, "%s")) != NULL;) {
		char_auto *value = evhttp_encode_uri(va_arg(ap, const char *));

		evbuffer_add(out, path, (size_t)(hole - path));
		buffer_add_string(out, value);
		path = hole + 2;
	}
	buffer_add_string(out, path);
	return buffer_string(out);
}

char *
client_path(const char *path, ...)
{
	va_list ap;

	va_start(ap, path);
	char *expanded = expand(path, ap);
	va_end(ap);
	return expanded;
}

void
client_add_parameter(
    struct evbuffer *query, const char *name, const char *value)
{
	if (value == NULL)
		return;

	char_auto *pair = client_path("&%s=%s", name, value);
	buffer_add_string(query, pair);
}

static json_t *
call(enum evhttp_cmd_type method, const char *path, const json_t *body,
    const char *if_match, struct error *err)
{
	request_auto *r = request_start(method, path, body, if_match, err);
	int more = r != NULL ? 1 : -1;

	while (more > 0)
		more = request_wait(r, err);
	if (more < 0)
		return NULL;

	struct evbuffer *text = request_body(r);
	json_t *reply = json_parse(
	    buffer_bytes(text), evbuffer_get_length(text), err);
	if (reply == NULL)
		fail(err, ERR_UPSTREAM, "the reply to %s is not Muster's: %s",
		    path, err->msg);
	return reply;
}

json_t *
client_get(struct error *err, const char *path, ...)
{
	va_list ap;

	va_start(ap, path);
	char_auto *expanded = expand(path, ap);
	va_end(ap);
	return call(EVHTTP_REQ_GET, expanded, NULL, NULL, err);
}

json_t *
client_get_path(struct error *err, const char *path)
{
	return call(EVHTTP_REQ_GET, path, NULL, NULL, err);
}

json_t *
client_post(struct error *err, const json_t *body, const char *path, ...)
{
	va_list ap;

	va_start(ap, path);
	char_auto *expanded = expand(path, ap);
	va_end(ap);
	return call(EVHTTP_REQ_POST, expanded, body, NULL, err);
}

json_t *
client_put(struct error *err, const json_t *body, const char *path, ...)
{
	va_list ap;

	va_start(ap, path);
	char_auto *expanded = expand(path, ap);
	va_end(ap);
	return call(EVHTTP_REQ_PUT, expanded, body, NULL, err);
}

json_t *
client_patch(struct error *err, const json_t *body, const char *path, ...)
{
	va_list ap;

	va_start(ap, path);
	char_auto *expanded = expand(path, ap);
	va_end(ap);
	return call(EVHTTP_REQ_PATCH, expanded, body, NULL, err);
}

json_t *
client_delete(struct error *err, const char *if_match, const char *path, ...)
{
	va_list ap;

	va_start(ap, path);
	char_auto *expanded = expand(path, ap);
	va_end(ap);
	return call(EVHTTP_REQ_DELETE, expanded, NULL, if_match, err);
}
