/*
 * What either end of a tunnel checks, with "%%" between: a frame, whose path
 * and headers also meet the rules for them; a path; and a signed token.
 */
#include <ctype.h>
#include <event2/http.h>
#include <sodium.h>

#include "common/relay/claims.h"
#include "common/relay/surface.h"
#include "tests/fuzz/support/tunnel.h"

static const struct tunnel_frame *original;
static int copies;

static void
on_copy(const struct tunnel_frame *f)
{
	require(f->type == original->type && f->stream == original->stream);
	if (f->type == TUNNEL_DATA)
		require(same_bytes((struct part){ f->bytes, .size = f->size },
		    (struct part){ original->bytes, .size = original->size }));
	else
		require(json_equal(f->members, original->members));
	copies++;
}

static void
check_round_trip(const struct tunnel_frame *f)
{
	struct websocket *tunnel = fake_tunnel(on_copy);

	original = f;
	copies = 0;
	if (f->type == TUNNEL_DATA)
		tunnel_send_data(tunnel, f->stream, f->bytes, f->size, draw(2));
	else
		tunnel_send_take(
		    tunnel, f->type, f->stream, json_incref(f->members));
	require(copies == 1);
}

/* As a server that takes a backslash for a slash would read it. */
static bool
climbs(const char *path)
{
	for (const char *c = path; *c != '\0'; c += *c != '\0') {
		size_t size = strcspn(c, "/\\");

		if (size == 2 && strncmp(c, "..", 2) == 0)
			return true;
		c += size;
	}
	return false;
}

static void
check_target(const char *target)
{
	char_auto *path = xstrndup(target, strcspn(target, "?#"));
	char_auto *once = evhttp_uridecode(path, 0, NULL);
	char_auto *twice = evhttp_uridecode(once, 0, NULL);
	bool socket = surface_holds(target, true);
	bool request = surface_holds(target, false);

	if (socket || request)
		require(is_one_line(target) && strchr(target, ' ') == NULL);
	if (socket)
		require(!request && strcmp(twice, "/ws/chat") == 0);
	if (request)
		require(strstr(path, "/mobile/v1/") == path && !climbs(path) &&
		    !climbs(once) && !climbs(twice));
}

static void
check_headers(json_t *given)
{
	static const char *const framing[] = { "connection", "content-length",
		"cookie", "host", "set-cookie", "transfer-encoding", "upgrade",
		RELAY_CREDENTIAL_HEADER };
	json_auto_t *kept = surface_headers(given);
	json_auto_t *again = surface_headers(kept);
	const char *name;
	json_t *value;

	require(is_json(kept) && json_equal(kept, again));
	for (size_t i = 0; i < nitems(framing); i++)
		require(json_object_get(kept, framing[i]) == NULL);
	json_object_foreach (kept, name, value) {
		require(*name != '\0');
		for (const char *c = name; *c != '\0'; c++)
			require(isgraph(*c) && !isupper(*c) && *c != ':');
		for (const char *c = json_string_value(value); *c != '\0'; c++)
			require(!iscntrl((unsigned char)*c) || *c == '\t');
	}
}

/* No other spelling passes, or a proof could be spent twice. */
static void
check_token(const char *token)
{
	static const unsigned char seed[crypto_sign_SEEDBYTES] = { 1 };
	static char *key;

	if (key == NULL)
		key = claims_public_key(seed);

	json_auto_t *claims = claims_peek(token);
	json_auto_t *proven = claims_verify(token, key);
	char_auto *ours = claims != NULL ?
	    claims_sign_take(json_incref(claims), seed) :
	    NULL;

	require(claims == NULL || (json_is_object(claims) && is_json(claims)));
	if (proven != NULL)
		require(ours != NULL && json_equal(proven, claims) &&
		    strcmp(token, ours) == 0);
	else if (claims != NULL)
		require(strcmp(token, ours) != 0);
	if (claims_is_key(token))
		require(claims_verify(ours, token) == NULL);
}

void
fuzz(struct part input)
{
	struct part text = next_field(&input);
	tunnel_frame_auto f = { 0 };

	if (tunnel_frame_parse(text.data, text.size, &f)) {
		check_round_trip(&f);
		check_target(json_get_string(f.members, "path") ?: "");
		check_headers(json_object_get(f.members, "headers"));
	}
	check_target(as_string(next_field(&input)));
	check_token(as_string(next_line(&input)));
}
