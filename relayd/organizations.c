#include "relayd/organizations.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/id.h"
#include "common/relay/claims.h"
#include "common/sql.h"
#include "common/text.h"
#include "relayd/servers.h"

static int
check_name(const char *name, struct error *err)
{
	if (text_matches(name, "^[A-Za-z0-9][A-Za-z0-9._@+-]{0,127}$"))
		return 0;
	return fail(err, ERR_INVALID,
	    "a name is up to 128 ASCII letters, digits and ._@+-, and starts "
	    "with a letter or digit");
}

int
organization_create(const char *name, struct error *err)
{
	if (check_name(name, err) < 0)
		return -1;
	if (!sql_run("INSERT OR IGNORE INTO organization (id, name, "
		     "created_at) VALUES (?, ?, ?)",
		"ssi", uuid_new().text, name, now_ms()))
		return fail(err, ERR_CONFLICT,
		    "there is an organization %s already", name);
	return 0;
}

int64_t
organization_named(const char *name, struct error *err)
{
	int64_t key = sql_number(
	    "SELECT key FROM organization WHERE name = ?", "s", name);

	if (key == 0)
		fail(err, ERR_NOT_FOUND,
		    "there is no organization %s; see 'muster-relayd org list'",
		    name);
	return key;
}

int64_t
organization_bearing(const char *token)
{
	char_auto *digest = claims_digest(token ?: "");

	return sql_number(
	    "SELECT organization FROM token WHERE digest = ?", "s", digest);
}

void
organization_remove(int64_t key)
{
	for (int64_t server;
	     (server = sql_number("SELECT key FROM server WHERE organization = "
				  "? AND removed_at IS NULL",
		  "i", key)) != 0;)
		server_remove(server);
	sql_run("DELETE FROM token WHERE organization = ?", "i", key);
	sql_run("DELETE FROM organization WHERE key = ?", "i", key);
}

char *
token_create(int64_t organization, const char *member, struct error *err)
{
	char_auto *token = random_hex(SECRET_TOKEN_BYTES);
	char_auto *digest = claims_digest(token);

	if (check_name(member, err) < 0)
		return NULL;
	if (sql_run("INSERT OR IGNORE INTO token VALUES (?, ?, ?, ?)", "issi",
		organization, member, digest, now_ms()))
		return char_steal(&token);
	fail(err, ERR_CONFLICT, "%s has a token already; remove it first",
	    member);
	return NULL;
}

int
token_remove(int64_t organization, const char *member, struct error *err)
{
	if (sql_run("DELETE FROM token WHERE organization = ? AND member = ?",
		"is", organization, member))
		return 0;
	return fail(err, ERR_NOT_FOUND,
	    "%s has no token there; see 'muster-relayd token list'", member);
}
