#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/relay/frames.h"

/* A frame is long only for its chunk. As values, that length would be
 * gigabytes. */
#define COMMAS_MAX 8192

static const char *const names[] = {
	[TUNNEL_OPEN] = "open",
	[TUNNEL_HEAD] = "head",
	[TUNNEL_DATA] = "data",
	[TUNNEL_END] = "end",
	[TUNNEL_CLOSE] = "close",
	[TUNNEL_CREDIT] = "credit",
	[TUNNEL_PING] = "ping",
	[TUNNEL_PONG] = "pong",
	[TUNNEL_LEAVING] = "leaving",
};

static bool
has_stream(enum tunnel_frame_type type)
{
	return type <= TUNNEL_CREDIT;
}

static bool
has_few_values(const char *text, size_t size)
{
	const char *end = text + size;

	for (int commas = 0; commas <= COMMAS_MAX; commas++, text++)
		if ((text = memchr(text, ',', (size_t)(end - text))) == NULL)
			return true;
	return false;
}

bool
tunnel_frame_parse(const char *text, size_t size, struct tunnel_frame *f)
{
	error_auto ignored = { 0 };

	if (!has_few_values(text, size))
		return false;
	f->members = json_parse(text, size, &ignored);
	for (f->type = 0; f->type < nitems(names); f->type++)
		if (json_get_equals(f->members, "t", names[f->type]))
			break;
	if (f->type == nitems(names) ||
	    (has_stream(f->type) &&
		json_unpack(f->members, "{s:I}", "streamId", &f->stream) < 0))
		return false;
	if (f->type != TUNNEL_DATA)
		return true;

	const char *chunk = json_get_string(f->members, "chunk");
	if (chunk != NULL)
		f->bytes = base64_decode(
		    chunk, sodium_base64_VARIANT_ORIGINAL, &f->size);
	return f->bytes != NULL;
}

void
tunnel_frame_clear(struct tunnel_frame *f)
{
	json_decref(f->members);
	free(f->bytes);
}

void
tunnel_send_take(struct websocket *tunnel, enum tunnel_frame_type type,
    json_int_t stream, json_t *members)
{
	json_auto_t *frame = json_pack("{s:s,s:o*}", "t", names[type],
	    "streamId", has_stream(type) ? json_integer(stream) : NULL);

	json_object_update_new(frame, members);

	char_auto *text = json_text(frame);
	websocket_send(tunnel, text, strlen(text));
}

void
tunnel_send_data(struct websocket *tunnel, json_int_t stream, const char *bytes,
    size_t size, bool binary)
{
	char_auto *chunk = base64_encode(
	    bytes, size, sodium_base64_VARIANT_ORIGINAL);
	char_auto *text = xasprintf(
	    "{\"t\":\"data\",\"streamId\":%lld,%s\"chunk\":\"%s\"}", stream,
	    binary ? "\"binary\":true," : "", chunk);

	websocket_send(tunnel, text, strlen(text));
}

/* RFC 6455 keeps the others off the wire. */
static bool
is_sendable(json_int_t code)
{
	return (code >= 1000 && code <= 1003) ||
	    (code >= 1007 && code <= 1014) || (code >= 3000 && code <= 4999);
}

void
tunnel_deliver(struct websocket *socket, const struct tunnel_frame *f)
{
	json_int_t code = json_get_integer(f->members, "code");

	if (f->type != TUNNEL_DATA)
		websocket_close(socket,
		    is_sendable(code) ? (int)code : CLOSE_NORMAL,
		    json_get_string(f->members, "reason") ?: "");
	else if (json_get_bool(f->members, "binary"))
		websocket_send_binary(socket, f->bytes, f->size);
	else
		websocket_send(socket, f->bytes, f->size);
}
