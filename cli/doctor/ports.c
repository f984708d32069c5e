#include "cli/doctor/ports.h"
#include "cli/doctor/findings.h"
#include "cli/request.h"
#include "cli/server.h"
#include "common/alloc.h"
#include "common/datadir.h"
#include "common/json.h"
#include "common/listener.h"
#include "common/settings_file.h"

void
check_ports_answer(void)
{
	error_auto err = { 0 };
	request_auto *r = request_chat_port("/v1/models", &err);
	long ports[2] = { 0 };

	server_last_ports(ports, &err);
	if (r != NULL && request_wait(r, &err) >= 0) {
		found("ports", VERDICT_OK,
		    "management answers on " SERVER_HOST
		    ":%ld, and chat on %ld",
		    ports[SERVER_ADMIN], ports[SERVER_CHAT]);
		return;
	}
	if (r != NULL && err.code == ERR_DENIED) {
		found("ports", VERDICT_FAILED,
		    "the chat port, %ld, refuses the token in "
		    "%s/" DATADIR_CHAT_TOKEN,
		    ports[SERVER_CHAT], server_directory());
		found_fix(
		    "the file is read only at a start; stop and start the "
		    "server, or give both a new token");
		found_muster("token rotate chat");
		return;
	}
	found("ports", VERDICT_FAILED, "the chat port, %ld, does not serve: %s",
	    ports[SERVER_CHAT], err.msg);
	found_fix("replace its daemon, and if that fails, read the log");
	found_muster("daemon restart channeld");
}

void
check_ports_exposed(const json_t *status)
{
	static const struct {
		const char *what, *at, *problem;
	} listeners[] = {
		{ "phones", "lan", "lanProblem" },
		{ "webhooks", "webhook", "webhookProblem" },
	};

	for (size_t i = 0; i < nitems(listeners); i++) {
		const char *at = json_get_string(status, listeners[i].at);
		const char *why = json_get_string(status, listeners[i].problem);

		if (why != NULL) {
			found("ports", VERDICT_FAILED,
			    "the listener for %s: %s", listeners[i].what, why);
			found_fix("mend that, and have the server try again");
			found_command("sudo kill -HUP %lld",
			    json_get_integer(status, "pid"));
		} else if (at != NULL)
			found("ports", VERDICT_OK, "%s are served on %s",
			    listeners[i].what, at);
	}
}

/* Binding tells as much as the server's own attempt would, and dials nobody. */
static void
try_port(const char *address, long port, const char *name, const char *setting)
{
	fd_auto fd = listener_bind(address, port);

	if (fd >= 0)
		return;
	found("ports", VERDICT_FAILED, "the %s port, %ld, cannot be had: %m",
	    name, port);
	found_fix("set another %s in muster.conf, or stop the program "
		  "that this shows",
	    setting);
	found_command("sudo ss -ltnp 'sport = :%ld'", port);
}

/* The file wins. Failing that, the last start's flags are the best guess. */
void
check_ports_free(const char *config)
{
	size_t before = findings_count();
	error_auto ignored = { 0 };
	struct settings s;
	long last[2];

	settings_init(&s);
	if (server_last_ports(last, &ignored) == 0) {
		s.management_port = last[SERVER_ADMIN];
		s.channel_port = last[SERVER_CHAT];
	}
	/* A mistake in the file is the rehearsal's to report. */
	settings_read_file(&s, config, true, &ignored);
	try_port(
	    SERVER_HOST, s.management_port, "management", "management_port");
	try_port(SERVER_HOST, s.channel_port, "channel", "channel_port");
	if (s.lan_mode == LAN_ON)
		try_port(s.lan_address, s.lan_port, "LAN", "lan.port");
	if (s.webhook_port >= 0)
		try_port(s.webhook_address, s.webhook_port, "webhook",
		    "webhook.port");
	if (findings_count() == before)
		found("ports", VERDICT_OK, "%ld and %ld are free",
		    s.management_port, s.channel_port);
	settings_clear(&s);
}
