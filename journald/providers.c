#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/sql.h"
#include "journald/providers.h"

#define PROVIDERS_MAX 256
#define NAME_BYTES 64
#define URL_BYTES 2048
#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/*
 * An operator's row of the same name takes a predefined one's place. The
 * parameter is Ollama's address, without which it is left out.
 */
#define SELECT_PROVIDERS                                                      \
	"WITH predefined (name, api, base_url, keyless) AS (VALUES"           \
	" ('anthropic', 'anthropic', 'https://api.anthropic.com', 0),"        \
	" ('google', 'gemini', 'https://generativelanguage.googleapis.com', " \
	"0),"                                                                 \
	" ('openai', 'openai-responses', 'https://api.openai.com/v1', 0),"    \
	" ('openrouter', 'openai-chat', 'https://openrouter.ai/api/v1', 0),"  \
	" ('ollama', 'openai-chat', ?, 1),"                                   \
	" ('demo', 'openai-chat', 'builtin:demo', 1))"                        \
	" SELECT * FROM (SELECT *, 0 FROM provider UNION ALL SELECT *, 1"     \
	" FROM predefined WHERE base_url != ''"                               \
	" AND name NOT IN (SELECT name FROM provider))"

static json_t *
provider_of_row(sqlite3_stmt *q)
{
	return json_pack("{s:s,s:s,s:s,s:b,s:b}", "name", sql_text(q, 0), "api",
	    sql_text(q, 1), "baseUrl", sql_text(q, 2), "keyless",
	    sqlite3_column_int(q, 3), "predefined", sqlite3_column_int(q, 4));
}

json_t *
provider_load(const char *name, struct error *err)
{
	stmt_auto *q = sql_bind(SELECT_PROVIDERS " WHERE name = ?", "ss",
	    settings.ollama_url, name);

	if (sql_row(q))
		return provider_of_row(q);
	fail(err, ERR_NOT_FOUND,
	    "unknown provider \"%s\"; add it with `muster provider add %s "
	    "--api "
	    "API --base-url URL`, or pick one from `muster provider list`",
	    name, name);
	return NULL;
}

int
provider_get(struct request *req, struct error *err)
{
	const char *name;
	json_t *provider;

	if (json_read(req->params, err, "{s:s!}", "name", &name) < 0 ||
	    (provider = provider_load(name, err)) == NULL)
		return -1;
	return reply_take(req, json_pack("{s:o}", "provider", provider));
}

json_t *
providers_load(void)
{
	stmt_auto *q = sql_bind(
	    SELECT_PROVIDERS " ORDER BY name", "s", settings.ollama_url);
	json_t *all = json_array();

	while (sql_row(q))
		json_array_append_new(all, provider_of_row(q));
	return all;
}

int
provider_list(struct request *req, struct error *err)
{
	return reply_take(
	    req, json_pack("{s:o}", "providers", providers_load()));
}

char *
base_url_check(const char *member, const char *url, struct error *err)
{
	const char *host = strstr(url, "://");
	size_t size = strlen(url);
	bool plain = size <= URL_BYTES && strpbrk(url, "?#") == NULL &&
	    (strncmp(url, "http://", 7) == 0 ||
		strncmp(url, "https://", 8) == 0);

	for (const char *p = url; *p != '\0'; p++)
		plain &= *p > ' ' && *p <= '~';
	if (!plain || strcspn(host + 3, "/") == 0 ||
	    strcspn(host + 3, "@") < strcspn(host + 3, "/")) {
		fail(err, ERR_INVALID,
		    "%s must be an http:// or https:// address of at most "
		    "%d characters, without spaces, a password or a query",
		    member, URL_BYTES);
		return NULL;
	}
	while (url[size - 1] == '/')
		size--;
	return xstrndup(url, size);
}

static bool
is_known_api(const char *api)
{
	static const char *const apis[] = { "anthropic", "openai-chat",
		"openai-responses", "gemini" };

	for (size_t i = 0; i < nitems(apis); i++)
		if (strcmp(api, apis[i]) == 0)
			return true;
	return false;
}

int
provider_put(struct request *req, struct error *err)
{
	const char *name, *api, *given_url;
	int keyless = 0;

	if (json_read(json_object_get(req->params, "body"), err,
		"{s:s,s:s,s:s,s?b!}", "name", &name, "api", &api, "baseUrl",
		&given_url, "keyless", &keyless) < 0)
		return -1;
	if (*name == '\0' || *name == '.' || strlen(name) > NAME_BYTES ||
	    name[strspn(name, NAME_CHARACTERS)] != '\0')
		return fail(err, ERR_INVALID,
		    "a provider's name is 1 to %d letters, digits, dots, "
		    "dashes "
		    "and underscores",
		    NAME_BYTES);
	if (!is_known_api(api))
		return fail(err, ERR_INVALID,
		    "this version speaks the apis anthropic, openai-chat, "
		    "openai-responses and gemini, not \"%.64s\"",
		    api);

	char_auto *url = base_url_check("baseUrl", given_url, err);
	if (url == NULL)
		return -1;
	sql_run("REPLACE INTO provider VALUES (?, ?, ?, ?)", "sssb", name, api,
	    url, keyless);
	if (sql_number("SELECT count(*) FROM provider", "") > PROVIDERS_MAX)
		return fail(err, ERR_INVALID, "the limit is %d providers",
		    PROVIDERS_MAX);
	return reply_take(
	    req, json_pack("{s:o?}", "provider", provider_load(name, err)));
}

/* channeld keeps lists of models too, and does not see keys being set. */
int
provider_changed(struct request *req, struct error *err)
{
	hint_take(req, HINT_CHATS, json_pack("{s:s}", "push", "models"));
	return 0;
}

int
provider_remove(struct request *req, struct error *err)
{
	const char *name;

	if (json_read(req->params, err, "{s:s!}", "name", &name) < 0)
		return -1;
	if (sql_run("DELETE FROM provider WHERE name = ?", "s", name))
		return 0;

	json_auto_t *predefined = provider_load(name, err);
	if (predefined == NULL)
		return fail(
		    err, ERR_NOT_FOUND, "there is no provider %s", name);
	return fail(err, ERR_CONFLICT, "%s is predefined; %s to stop using it",
	    name,
	    strcmp(name, "ollama") == 0 ? "empty ollama_url in muster.conf" :
					  "remove its key");
}
