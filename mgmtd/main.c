/* muster-mgmtd: the management port. */
#include "api/admission.h"
#include "api/dash.h"
#include "api/history.h"
#include "api/models.h"
#include "api/notices.h"
#include "api/surveys.h"
#include "common/child.h"
#include "common/memory.h"
#include "mgmtd/changes.h"
#include "mgmtd/channels.h"
#include "mgmtd/checks.h"
#include "mgmtd/console/assets.h"
#include "mgmtd/console/sessions.h"
#include "mgmtd/credentials.h"
#include "mgmtd/details.h"
#include "mgmtd/devices.h"
#include "mgmtd/engines.h"
#include "mgmtd/files.h"
#include "mgmtd/import.h"
#include "mgmtd/live.h"
#include "mgmtd/mcp.h"
#include "mgmtd/memory.h"
#include "mgmtd/metrics.h"
#include "mgmtd/operations.h"
#include "mgmtd/outputs.h"
#include "mgmtd/preview/passage.h"
#include "mgmtd/preview/previews.h"
#include "mgmtd/projects.h"
#include "mgmtd/queue.h"
#include "mgmtd/records.h"
#include "mgmtd/relay.h"
#include "mgmtd/requests.h"
#include "mgmtd/runtime.h"
#include "mgmtd/schedules.h"
#include "mgmtd/state.h"
#include "mgmtd/status.h"
#include "mgmtd/supervisor.h"
#include "mgmtd/swarm.h"
#include "mgmtd/teams.h"
#include "mgmtd/terminals.h"
#include "mgmtd/titles.h"
#include "mgmtd/usage.h"
#include "mgmtd/views.h"

#define TALK ROUTE_UNAUDITED
#define PLAIN ROUTE_PLAIN_ERRORS

/* A preview's reply may be a stream too, and nothing says which. */
#define PREVIEW_DRAIN_MS 2000

static const struct route admin_routes[] = {
	{ EVHTTP_REQ_GET, "/channels", channels_list, PLAIN },
	{ EVHTTP_REQ_POST, "/channels", channels_create, PLAIN | ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/channels/*", channels_get, PLAIN },
	{ EVHTTP_REQ_PUT, "/channels/*", channels_update, PLAIN | ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/channels/*", channels_remove, PLAIN },
	{ EVHTTP_REQ_GET, "/credentials", credentials_list, PLAIN },
	{ EVHTTP_REQ_POST, "/credentials", credentials_set,
	    PLAIN | ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/credentials/*", credentials_remove, PLAIN },
	{ EVHTTP_REQ_POST, "/models/refresh", models_refresh, PLAIN },
	{ EVHTTP_REQ_GET, "/lan-tls", devices_fingerprint, PLAIN },
	{ EVHTTP_REQ_GET, "/runtime/plugins", runtime_plugins, PLAIN },
	{ EVHTTP_REQ_POST, "/agents/*/conversation-title", titles_post,
	    PLAIN | ROUTE_BODY | TALK },
	{ EVHTTP_REQ_POST, "/agents/*/conversations/*/swarm/cancel",
	    swarm_cancel_all, PLAIN },
	{ EVHTTP_REQ_GET, "/agents/*/swarm/runs", swarm_list_runs, PLAIN },
	{ EVHTTP_REQ_GET, "/agents/*/swarm/runs/*", swarm_get_run, PLAIN },
	{ EVHTTP_REQ_POST, "/agents/*/swarm/runs/*/workers/*/cancel",
	    swarm_cancel_worker, PLAIN },
	{ EVHTTP_REQ_POST, "/agents/*/swarm/runs/*/workers/*/send", swarm_send,
	    PLAIN | ROUTE_BODY | TALK },
	{ EVHTTP_REQ_POST, "/lifecycle/shutdown", supervisor_shut_down, PLAIN },

	{ EVHTTP_REQ_GET, "/metrics", metrics_get, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/status", status_get, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/audit", records_audit, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/logs", records_log, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/checks/database", checks_database, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/checks/directory", checks_directory, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/checks/providers/*", checks_provider, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/checks/sandbox", checks_sandbox, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/tokens/*/rotate", supervisor_rotate, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/console/links", sessions_invite, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/console/sessions", sessions_begin,
	    ROUTE_OPEN | ROUTE_BODY | TALK },
	{ EVHTTP_REQ_DELETE, "/api/v1/console/sessions", sessions_end, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/relay", relay_show, 0 },
	{ EVHTTP_REQ_PUT, "/api/v1/relay", relay_enroll, ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/api/v1/relay", relay_leave, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/devices", devices_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/devices", devices_pair, ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/api/v1/devices/*", devices_revoke, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/usage", usage_get, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/upgrade", supervisor_upgrade, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/daemons/*/restart", supervisor_restart, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/agents/*/restart", operations_restart_agent,
	    ROUTE_MAYBE_BODY },
	{ EVHTTP_REQ_GET, "/api/v1/agents/*/memory", memory_list, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/agents/*/memory/*", memory_get, 0 },
	{ EVHTTP_REQ_DELETE, "/api/v1/agents/*/memory/*", memory_remove, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/search", memory_search, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/schedules", schedules_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/schedules", schedules_add, ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/api/v1/schedules/*", schedules_get, 0 },
	{ EVHTTP_REQ_DELETE, "/api/v1/schedules/*", schedules_remove, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/schedules/*/pause", schedules_pause, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/schedules/*/resume", schedules_resume, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/schedules/*/run", schedules_run, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/agents/*/survey", surveys_get, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/live", live_stream, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/state", state_get, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/files", files_get, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/changes", changes_list, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/terminals", terminals_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/terminals", terminals_create, ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/api/v1/terminals/*", terminals_close, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/terminals/*/output", terminals_stream, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/terminals/*/input", terminals_write, TALK },
	{ EVHTTP_REQ_POST, "/api/v1/terminals/*/resize", terminals_resize,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_GET, "/api/v1/previews", previews_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/previews", previews_open, ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/api/v1/previews/*", previews_get, 0 },
	{ EVHTTP_REQ_DELETE, "/api/v1/previews/*", previews_close, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/subagents", swarm_tree, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/teams", teams_get, 0 },
	{ EVHTTP_REQ_PUT, "/api/v1/teams", teams_put, ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/api/v1/delegations", teams_board, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/requests", requests_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/requests/*/answer", requests_answer,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_GET, "/api/v1/channels", channels_states, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/channels/*", channels_state, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/channels/*/senders", channels_accept,
	    ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/api/v1/channels/*/senders/*", channels_revoke,
	    0 },
	{ EVHTTP_REQ_PUT, "/api/v1/channels/*/chats/*", channels_bind,
	    ROUTE_BODY },
	{ EVHTTP_REQ_POST, "/api/v1/import/marks", imports_mark,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_POST, "/api/v1/import/agents", imports_add_agent,
	    ROUTE_BODY },
	{ EVHTTP_REQ_POST, "/api/v1/import/agents/check", imports_check_agent,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_POST, "/api/v1/import/channels", imports_add_channel,
	    ROUTE_BODY },
	{ EVHTTP_REQ_POST, "/api/v1/import/drafts", imports_begin,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_POST, "/api/v1/import/drafts/*/rows", imports_add_rows,
	    ROUTE_BODY | ROUTE_LARGE | TALK },
	{ EVHTTP_REQ_POST, "/api/v1/import/drafts/*/finish", imports_finish,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_GET, "/api/v1/mcp-servers", mcp_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/mcp-servers", mcp_put, ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/api/v1/mcp-servers/*", mcp_remove, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/engines", engines_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/engines/*/install", engines_install,
	    ROUTE_MAYBE_BODY },
	{ EVHTTP_REQ_POST, "/api/v1/engines/*/update", engines_update,
	    ROUTE_MAYBE_BODY },
	{ EVHTTP_REQ_POST, "/api/v1/engines/*/login", engines_login,
	    ROUTE_MAYBE_BODY },
	{ EVHTTP_REQ_GET, "/api/v1/providers", providers_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/providers", providers_put, ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/api/v1/providers/*", providers_remove, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/projects", projects_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/projects", projects_add, ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/api/v1/projects/*", projects_get, 0 },
	{ EVHTTP_REQ_PATCH, "/api/v1/projects/*", projects_edit, ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/api/v1/projects/*", projects_remove, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/projects/*/worktrees",
	    projects_add_worktree, ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/api/v1/conversations", views_list, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/conversations", views_add, ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*", views_get, 0 },
	{ EVHTTP_REQ_PATCH, "/api/v1/conversations/*", views_change,
	    ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/api/v1/conversations/*", views_remove, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/conversations/*/archive", views_archive,
	    0 },
	{ EVHTTP_REQ_POST, "/api/v1/conversations/*/unarchive", views_unarchive,
	    0 },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/references",
	    views_list_references, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/conversations/*/references",
	    views_add_reference, ROUTE_BODY | TALK },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/references/*",
	    views_get_reference, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/calls/*", details_get, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/context", operations_export,
	    0 },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/outputs/*", outputs_get, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/conversations/*/cancel", operations_cancel,
	    0 },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/messages",
	    history_messages_with_errors, 0 },
	{ EVHTTP_REQ_POST, "/api/v1/conversations/*/messages", queue_send,
	    ROUTE_BODY | ROUTE_LARGE | TALK },
	{ EVHTTP_REQ_POST, "/api/v1/conversations/*/files", queue_upload,
	    ROUTE_LARGE | TALK },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/queue", queue_list, 0 },
	{ EVHTTP_REQ_GET, "/api/v1/conversations/*/queue/*", queue_get, 0 },
	{ EVHTTP_REQ_PUT, "/api/v1/conversations/*/queue/*", queue_edit,
	    ROUTE_BODY | ROUTE_LARGE | TALK },
	{ EVHTTP_REQ_DELETE, "/api/v1/conversations/*/queue/*", queue_remove,
	    TALK },
	{ EVHTTP_REQ_POST, "/api/v1/conversations/*/queue/*/steer", queue_steer,
	    TALK },
	{ 0 },
};

static void
handle(struct exchange *x)
{
	static const struct route *const tables[] = { dash_routes, admin_routes,
		NULL };

	if (dash_serve_mobile(x) || assets_serve(x))
		return;
	x->admin = true;
	http_route(x, tables, http_path(x), BEARER_ADMIN);
}

static void
connected(void)
{
	notices_fetch();
	live_stir();
	titles_check();
	admission_review(NULL);
	child_ready();
}

static void
pushed(const struct record *r)
{
	if (json_get_equals(r->head, "push", "notices"))
		notices_fetch();
	else if (json_get_equals(r->head, "push", "live"))
		live_stir();
	else if (json_get_equals(r->head, "push", "titled"))
		titles_check();
	else if (json_get_equals(r->head, "push", "devices"))
		admission_review(NULL);
}

/* An event stream never ends by itself. The last action's outcome may be
 * unsent. */
static bool
end_streams(void)
{
	notices_end_streams();
	terminals_end_streams();
	live_end_streams();
	passages_end(NULL, PREVIEW_DRAIN_MS);
	return journal_backlog() > 0;
}

static void
leave(struct control_message *m)
{
	http_leave(m, end_streams);
}

static void
rotate(struct control_message *m)
{
	for (enum bearer b = BEARER_ADMIN; b <= BEARER_CHAT; b++)
		if (token_adopt(b, m)) {
			exchanges_revoke(b);
			if (b == BEARER_ADMIN)
				passages_end(NULL, 0);
		}
}

int
main(void)
{
	static const struct child_verb verbs[] = {
		{ "drain", leave },
		{ "stop", leave },
		{ "tokens", rotate },
		{ "toolbox", surveys_offered },
		{ "done", supervisor_done },
		{ 0 },
	};
	static const struct journal_handlers handlers = {
		.connected = connected,
		.push = pushed,
	};

	child_init(verbs);

	journal_connect(&handlers);
	http_serve(handle);
	http_divert(previews_serve);
	http_read_large_bodies();
	memory_drop_code();
	return child_run();
}
