#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/id.h"
#include "common/relay/claims.h"
#include "common/relay/place.h"
#include "common/sql.h"
#include "common/text.h"
#include "relayd/servers.h"

#define ADDRESSES_MAX 10000 /* of one organization, the removed ones too */
#define DEVICES_MAX 1024
#define LABEL_CHARACTERS 200

bool
address_is_for_servers(const char *address)
{
	static const char *const kept[] = { "admin", "api", "app", "control",
		"gw", "health", "mc", "relay", "status", "www" };

	for (size_t i = 0; i < nitems(kept); i++)
		if (strcmp(address, kept[i]) == 0)
			return false;
	return true;
}

bool
address_is_available(const char *address)
{
	return text_matches(address, RELAY_ADDRESS) &&
	    address_is_for_servers(address) &&
	    !sql_number("SELECT 1 FROM server WHERE address = ?", "s", address);
}

int64_t
server_claim(int64_t organization, const char *address, const char *public_key,
    struct error *err)
{
	int64_t same = sql_number(
	    "SELECT key FROM server WHERE address = ? AND organization = ?"
	    " AND public_key = ? AND removed_at IS NULL",
	    "sis", address, organization, public_key);

	if (same != 0)
		return same;
	if (!text_matches(address, RELAY_ADDRESS))
		fail(err, ERR_INVALID, "an address is " RELAY_ADDRESS_WANTED);
	else if (!address_is_for_servers(address))
		fail(err, ERR_INVALID,
		    "the relay keeps the address %s for itself", address);
	else if (!claims_is_key(public_key))
		fail(err, ERR_INVALID,
		    "the public key is not an Ed25519 key in base64url");
	else if (!address_is_available(address))
		fail(err, ERR_CONFLICT,
		    "the address %s has been claimed, and is never given out "
		    "again; choose another",
		    address);
	else if (sql_number(
		     "SELECT count(*) FROM server WHERE organization = ?", "i",
		     organization) >= ADDRESSES_MAX)
		fail(err, ERR_CONFLICT,
		    "the organization has claimed %d addresses, which is the "
		    "limit",
		    ADDRESSES_MAX);
	else
		return sql_number("INSERT INTO server (address, organization, "
				  "public_key, created_at)"
				  " VALUES (?, ?, ?, ?) RETURNING key",
		    "sisi", address, organization, public_key, now_ms());
	return 0;
}

int64_t
server_at(const char *address, int64_t organization)
{
	return sql_number("SELECT key FROM server WHERE address = ? AND ? IN "
			  "(0, organization) AND removed_at IS NULL",
	    "si", address, organization);
}

bool
server_exists(int64_t key)
{
	return sql_number(
	    "SELECT removed_at IS NULL FROM server WHERE key = ?", "i", key);
}

void
server_remove(int64_t key)
{
	sql_run("UPDATE server SET removed_at = ? WHERE key = ?", "ii",
	    now_ms(), key);
	sql_run("DELETE FROM device WHERE server = ?", "i", key);
}

json_t *
device_pair(int64_t server, const char *label, struct error *err)
{
	char_auto *credential = random_hex(SECRET_TOKEN_BYTES);
	char_auto *digest = claims_digest(credential);
	char_auto *id = random_hex(8);

	if (label != NULL &&
	    (text_has_control(label) ||
		text_characters(label) > LABEL_CHARACTERS))
		fail(err, ERR_INVALID,
		    "a device's label is one line of up to %d characters",
		    LABEL_CHARACTERS);
	else if (sql_number("SELECT count(*) FROM device WHERE server = ?", "i",
		     server) >= DEVICES_MAX)
		fail(err, ERR_CONFLICT,
		    "the server has %d devices, which is the limit; revoke one",
		    DEVICES_MAX);
	else if (sql_run("INSERT INTO device (id, server, label, digest, "
			 "created_at) VALUES (?, ?, ?, ?, ?)",
		     "sissi", id, server, label, digest, now_ms()))
		return json_pack(
		    "{s:s,s:s}", "id", id, "credential", credential);
	return NULL;
}

int
device_revoke(int64_t server, const char *id, struct error *err)
{
	if (sql_run("DELETE FROM device WHERE server = ? AND id = ?", "is",
		server, id))
		return 0;
	return fail(
	    err, ERR_NOT_FOUND, "that server has no device with that id");
}

int64_t
device_bearing(int64_t server, const char *credential)
{
	char_auto *digest = claims_digest(credential ?: "");

	return sql_number(
	    "SELECT key FROM device WHERE digest = ? AND server = ?", "si",
	    digest, server);
}

bool
device_exists(int64_t key)
{
	return sql_number("SELECT 1 FROM device WHERE key = ?", "i", key);
}
