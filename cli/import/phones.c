#include <sodium.h>
#include <string.h>

#include "cli/client.h"
#include "cli/import/phones.h"
#include "cli/import/report.h"
#include "common/alloc.h"

#define DEVICE "dash"

/* Its /identity, and if it serves phones, its "certificateSha256". */
static json_t *
present_identity(struct error *err)
{
	json_auto_t *identity = client_get(err, "/identity");
	json_auto_t *pin = identity != NULL ? client_get(err, "/lan-tls") :
					      NULL;

	if (pin == NULL && (identity == NULL || err->code != ERR_NOT_FOUND))
		return NULL;
	json_object_update(identity, pin);
	return json_incref(identity);
}

static bool
has_all_of(json_t *present, const json_t *wanted)
{
	json_auto_t *after = json_copy(present);

	json_object_update(after, (json_t *)wanted);
	return json_equal(after, present);
}

/* Any device, if name is NULL. */
static bool
is_paired(const char *name)
{
	error_auto ignored = { 0 };
	json_auto_t *devices = client_get(&ignored, "/api/v1/devices");
	const json_t *device;
	size_t i;

	json_array_foreach (json_object_get(devices, "items"), i, device)
		if (name == NULL || json_get_equals(device, "name", name))
			return true;
	return false;
}

static int
bring_identity(struct job *j, json_t *record, struct error *err)
{
	const json_t *wanted = json_object_get(record, "body");
	json_auto_t *present = present_identity(err);

	if (present == NULL)
		return -1;
	if (has_all_of(present, wanted))
		return 0;
	if (!j->replace_identity &&
	    (json_get_string(present, "certificateSha256") || is_paired(NULL)))
		return fail(err, ERR_GONE,
		    "devices may rely on this server's own; pair Dash's phones "
		    "anew, or give --replace-identity and pair those anew");
	if (job_install(j, "identity", j->home, NULL, err) < 0)
		return -1;
	report_note(j->report,
	    "Dash's identity takes the place of this server's own, whose files "
	    "stay in the data directory's folder identity.");
	if (json_get_string(wanted, "gatewayId") == NULL)
		report_note(j->report,
		    "The home has no gateway id. If Dash was given one by "
		    "--gateway-id, set gateway_id in muster.conf.");
	if (j->dry_run)
		return 0;

	json_auto_t *now = job_sent_take(client_post(err, NULL,
			       "/api/v1/daemons/channeld/restart")) == 0 ?
	    client_get(err, "/identity") :
	    NULL;
	const char *id = json_get_string(wanted, "gatewayId");
	if (now != NULL && id != NULL && !json_get_equals(now, "gatewayId", id))
		report_note(j->report,
		    "The setting gateway_id hides Dash's id, %s; empty it.",
		    id);
	return now != NULL ? 0 : -1;
}

int
take_identity(struct job *j, json_t *record, struct error *err)
{
	const json_t *body = json_object_get(record, "body");
	const char *pin = json_get_string(body, "certificateSha256");
	char_auto *id = xasprintf(
	    "%s/%s", json_get_string(body, "publicKey") ?: "", pin ?: "");
	int came = job_once(j, record, id, bring_identity, err);

	if (came > 0 && pin != NULL)
		job_add_present(j, "identity", "certificate");
	return came;
}

static int
bring_device(struct job *j, json_t *record, struct error *err)
{
	json_auto_t *body = json_pack(
	    "{s:s,s:s}", "name", DEVICE, "token", j->chat_token);

	if (!job_has(j, "identity", "certificate"))
		return fail(err, ERR_GONE,
		    "no LAN certificate came, so its phones must be paired "
		    "anew");
	return j->dry_run ?
	    0 :
	    job_sent_take(client_post(err, body, "/api/v1/devices"));
}

int
phones_admit(struct job *j, struct error *err)
{
	json_auto_t *record = json_pack(
	    "{s:s,s:s}", "type", "device", "name", DEVICE);
	unsigned char hash[crypto_generichash_BYTES_MIN];
	char id[2 * sizeof(hash) + 1];

	if (j->chat_token != NULL) {
		crypto_generichash(hash, sizeof(hash),
		    (const unsigned char *)j->chat_token, strlen(j->chat_token),
		    NULL, 0);
		return job_once(j, record,
		    sodium_bin2hex(id, sizeof(id), hash, sizeof(hash)),
		    bring_device, err);
	}
	if (job_has(j, "identity", "certificate") && !is_paired(DEVICE))
		report_leave_out(j->report, "device", DEVICE,
		    "paired phones hold Dash's chat token, which is not in its "
		    "home; import again with --chat-token-file, as "
		    "muster-import(8) explains",
		    false);
	return 0;
}
