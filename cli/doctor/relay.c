#include "cli/doctor/relay.h"
#include "cli/client.h"
#include "cli/doctor/findings.h"
#include "common/json.h"

void
check_relay(void)
{
	error_auto err = { 0 };
	json_auto_t *relay = client_get(&err, "/api/v1/relay");
	const char *host = json_get_string(relay, "host"),
		   *problem = json_get_string(relay, "problem");
	bool connected = json_get_equals(relay, "state", "connected");

	if (host == NULL)
		return;
	if (connected && problem == NULL) {
		found("relay", VERDICT_OK, "connected as %s", host);
		return;
	}
	found("relay",
	    json_get_equals(relay, "state", "failing") ? VERDICT_FAILED :
							 VERDICT_WARNING,
	    "%s: %s", host, problem ?: "not connected yet");
	found_fix("The server keeps trying. To follow that:");
	found_muster("relay status");
}
