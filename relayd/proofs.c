#include "relayd/proofs.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/json.h"
#include "common/relay/claims.h"
#include "relayd/database.h"
#include "relayd/options.h"
#include "relayd/rates.h"
#include "relayd/servers.h"

/* How far a server's clock may be ahead. It bounds how long a proof is
 * remembered. */
#define AHEAD_SECONDS 300

char *
dial_token_issue(int64_t server, int64_t now)
{
	stmt_auto *q = sql_bind("SELECT o.id AS tenantId, address AS "
				"gatewayId, public_key AS cnf, ? AS exp"
				" FROM server s JOIN organization o ON o.key = "
				"organization WHERE s.key = ?",
	    "ii", now + options.token_seconds, server);

	return sql_row(q) ? claims_sign_take(sql_row_json(q), database_seed()) :
			    NULL;
}

static int
check_claims(const json_t *claims, const char *address, const char *audience,
    int64_t now, struct error *err)
{
	json_int_t expires = json_get_integer(claims, "exp");

	if (claims == NULL)
		return fail(err, ERR_DENIED,
		    "the proof is missing, or is not signed with that server's "
		    "key");
	if (!json_get_equals(claims, "gatewayId", address) ||
	    !json_get_equals(claims, "aud", audience))
		return fail(err, ERR_DENIED,
		    "the proof is for another address or purpose");
	if (expires <= now)
		return fail(err, ERR_DENIED,
		    "the proof has expired; is the server's clock behind?");
	if (expires > now + PROOF_SECONDS + AHEAD_SECONDS)
		return fail(err, ERR_DENIED,
		    "the proof lasts too long; is the server's clock ahead?");
	return 0;
}

/* A replay is known before the rate is counted, so it cannot lock the server
 * out. */
static int
spend(int64_t server, const char *proof, int64_t expires, int64_t now,
    struct error *err)
{
	char_auto *digest = claims_digest(proof);

	if (sql_number("SELECT 1 FROM proof WHERE expires = ? AND digest = ?",
		"is", expires, digest))
		return fail(err, ERR_DENIED, "the proof has been used before");
	if (!rate_allows(RATE_PROOFS, server, monotonic_ms()))
		return fail(err, ERR_BUSY, "this server dials too often");
	sql_run(
	    "DELETE FROM proof WHERE expires < ?", "i", now - AHEAD_SECONDS);
	sql_run("INSERT INTO proof VALUES (?, ?)", "is", expires, digest);
	return 0;
}

static int64_t
prove(const char *address, const char *audience, const char *proof, int64_t now,
    struct error *err)
{
	int64_t server = server_at(address, 0);
	char_auto *key = sql_string(
	    "SELECT public_key FROM server WHERE key = ?", "i", server);
	json_auto_t *claims = key != NULL ? claims_verify(proof, key) : NULL;

	if (key == NULL)
		fail(err, ERR_DENIED,
		    "no server has that address; it may have been removed");
	else if (check_claims(claims, address, audience, now, err) == 0)
		spend(server, proof, json_get_integer(claims, "exp"), now, err);
	sql_collect(err);
	return err->code == ERR_NONE ? server : 0;
}

/* An address never changes its key, so the token's cnf is the one on record. */
int64_t
proof_check_dial(const char *address, const char *token, const char *proof,
    int64_t now, struct error *err)
{
	static char *signer;

	if (signer == NULL)
		signer = claims_public_key(database_seed());

	json_auto_t *claims = claims_verify(token, signer);
	if (claims == NULL)
		fail(err, ERR_DENIED,
		    "the dial token is missing, or is not this relay's");
	else if (!json_get_equals(claims, "gatewayId", address))
		fail(err, ERR_DENIED, "the dial token is for another address");
	else if (json_get_integer(claims, "exp") <= now)
		fail(err, ERR_DENIED, "the dial token has expired");
	else
		return prove(address, AUDIENCE_DIAL, proof, now, err);
	return 0;
}

int64_t
proof_check_renewal(const char *assertion, int64_t now, struct error *err)
{
	json_auto_t *unproven = claims_peek(assertion);

	return prove(json_get_string(unproven, "gatewayId") ?: "",
	    AUDIENCE_RENEWAL, assertion, now, err);
}
