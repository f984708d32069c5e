#include <string.h>

#include "api/http.h"
#include "common/alloc.h"
#include "mgmtd/console/assets.h"

#define INDEX "/index.html"
#define HASHED "/assets/"

/* Styles may be inline, as xterm.js writes its own. Only a preview may be
 * framed. */
#define POLICY                                                                \
	"default-src 'none'; script-src 'self'; style-src 'self' "            \
	"'unsafe-inline'; "                                                   \
	"img-src 'self' data: blob:; connect-src 'self'; worker-src 'self'; " \
	"frame-src http://*.localhost:*; base-uri 'none'; form-action "       \
	"'none'; frame-ancestors 'none'"

static const char *
type_of(const char *path)
{
	static const char *const types[][2] = {
		{ ".html", "text/html; charset=utf-8" },
		{ ".js", "text/javascript; charset=utf-8" },
		{ ".css", "text/css; charset=utf-8" },
		{ ".svg", "image/svg+xml" },
	};

	for (size_t i = 0; i < nitems(types); i++)
		if (strcmp(strrchr(path, '.') ?: "", types[i][0]) == 0)
			return types[i][1];
	return "text/plain; charset=utf-8";
}

static void
send_asset(struct exchange *x, const struct asset *a)
{
	bool packed = strstr(exchange_header(x, "Accept-Encoding") ?: "",
			  "gzip") != NULL;
	const char *start = packed ? a->packed : a->plain,
		   *end = packed ? a->packed_end : a->plain_end;

	exchange_set_header(x, "Content-Type", type_of(a->path));
	exchange_set_header(x, "Content-Security-Policy", POLICY);
	exchange_set_header(x, "Referrer-Policy", "no-referrer");
	exchange_set_header(x, "Cross-Origin-Opener-Policy", "same-origin");
	exchange_set_header(x, "Vary", "Accept-Encoding");
	exchange_set_header(x, "Cache-Control",
	    strncmp(a->path, HASHED, strlen(HASHED)) == 0 ?
		"max-age=31536000, immutable" :
		"no-cache");
	if (packed)
		exchange_set_header(x, "Content-Encoding", "gzip");
	evbuffer_add_reference(
	    x->out, start, (size_t)(end - start), NULL, NULL);
	exchange_end(x, 200);
}

bool
assets_serve(struct exchange *x)
{
	const char *path = strcmp(http_path(x), "/") == 0 ? INDEX :
							    http_path(x);
	bool is_index = strcmp(path, INDEX) == 0;

	if (!(evhttp_request_get_command(x->req) &
		(EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)))
		return false;
	for (const struct asset *a = assets; a->path != NULL; a++)
		if (strcmp(a->path, path) == 0) {
			send_asset(x, a);
			return true;
		}
	if (!is_index && strncmp(path, HASHED, strlen(HASHED)) != 0)
		return false;
	exchange_fail(x, 0,
	    &(struct error){ ERR_NOT_FOUND,
		is_index ? "this server was built without its console; run "
			   "'make console', which needs Node.js, and upgrade" :
			   "the console has been upgraded; reload the page" });
	return true;
}
