#include <string.h>

#include "common/alloc.h"
#include "journald/activity.h"
#include "journald/agents.h"
#include "journald/audit.h"
#include "journald/blobs.h"
#include "journald/calls.h"
#include "journald/channels/arrivals.h"
#include "journald/channels/chats.h"
#include "journald/channels/dispatch.h"
#include "journald/channels/holders.h"
#include "journald/channels/replies.h"
#include "journald/channels/senders.h"
#include "journald/channels/status.h"
#include "journald/children/runs.h"
#include "journald/children/views.h"
#include "journald/context.h"
#include "journald/devices.h"
#include "journald/engines/catalog.h"
#include "journald/engines/models.h"
#include "journald/engines/turns.h"
#include "journald/engines/upkeep.h"
#include "journald/events.h"
#include "journald/examination.h"
#include "journald/files.h"
#include "journald/grants.h"
#include "journald/history.h"
#include "journald/hosts.h"
#include "journald/import/agents.h"
#include "journald/import/channels.h"
#include "journald/import/drafts.h"
#include "journald/import/marks.h"
#include "journald/import/rows.h"
#include "journald/leases.h"
#include "journald/mcp.h"
#include "journald/methods.h"
#include "journald/notes.h"
#include "journald/notices.h"
#include "journald/oneoffs.h"
#include "journald/outputs.h"
#include "journald/projects/archive.h"
#include "journald/projects/choices.h"
#include "journald/projects/details.h"
#include "journald/projects/records.h"
#include "journald/projects/references.h"
#include "journald/projects/views.h"
#include "journald/projects/worktrees.h"
#include "journald/providers.h"
#include "journald/purge.h"
#include "journald/queue.h"
#include "journald/recovery.h"
#include "journald/relay.h"
#include "journald/requests.h"
#include "journald/schedules/records.h"
#include "journald/search/query.h"
#include "journald/search/volumes.h"
#include "journald/server.h"
#include "journald/services.h"
#include "journald/sessions.h"
#include "journald/spend.h"
#include "journald/steps.h"
#include "journald/surface/browsing.h"
#include "journald/surface/changes.h"
#include "journald/surface/live.h"
#include "journald/surface/previews.h"
#include "journald/surface/terminals.h"
#include "journald/surveys.h"
#include "journald/teams/board.h"
#include "journald/teams/records.h"
#include "journald/tickets.h"
#include "journald/titles.h"
#include "journald/turns.h"
#include "journald/usage.h"

static const struct method methods[] = {
	{ "step.append", FROM_AGENTD, EFFECT_WRITE, step_append },
	{ "step.commit", FROM_AGENTD, EFFECT_WRITE, step_commit },
	{ "step.commit_synced", FROM_AGENTD, EFFECT_SYNC, step_commit },
	{ "step.finish", FROM_AGENTD, EFFECT_SYNC, step_finish },

	{ "engine.list", FROM_MGMTD, EFFECT_READ, engine_list },
	{ "engine.install", FROM_MGMTD, EFFECT_WRITE, engine_install },
	{ "engine.login", FROM_MGMTD, EFFECT_WRITE, engine_login },
	{ "engine.start", FROM_AGENTD, EFFECT_SYNC, engine_start },
	{ "engine.orders", FROM_AGENTD, EFFECT_WRITE, engine_orders },
	{ "engine.session", FROM_AGENTD, EFFECT_WRITE, engine_note_session },
	{ "engine.suspect", FROM_AGENTD, EFFECT_WRITE, engine_note_suspect },
	{ "engine.steered", FROM_AGENTD, EFFECT_WRITE, engine_note_steer },
	{ "engine.keep", FROM_AGENTD, EFFECT_WRITE, output_keep_encoded },
	{ "engine.ask", FROM_AGENTD, EFFECT_SYNC, engine_ask },
	{ "engine.withdraw", FROM_AGENTD, EFFECT_WRITE, engine_withdraw },
	{ "engine.call", FROM_AGENTD, EFFECT_SYNC, engine_call },
	{ "engine.finish", FROM_AGENTD, EFFECT_SYNC, engine_finish },

	{ "teams.get", FROM_MGMTD, EFFECT_READ, teams_get },
	{ "teams.put", FROM_MGMTD, EFFECT_SYNC, teams_put },
	{ "board.list", FROM_MGMTD, EFFECT_READ, board_list },

	{ "call.run", FROM_AGENTD, EFFECT_SYNC, call_run },
	{ "call.ask", FROM_AGENTD, EFFECT_SYNC, call_ask },
	{ "call.await", FROM_AGENTD, EFFECT_WRITE, call_await },
	{ "output.keep", FROM_AGENTD, EFFECT_WRITE, output_keep },
	{ "output.read", FROM_MGMTD, EFFECT_READ, output_read },
	{ "request.list", FROM_FRONT, EFFECT_READ, request_list },
	{ "request.answer", FROM_FRONT, EFFECT_SYNC, request_answer },
	{ "host.check", FROM_PROXY, EFFECT_READ, host_check },
	{ "host.ask", FROM_PROXY, EFFECT_WRITE, host_ask },

	{ "lease.claim", FROM_AGENTD, EFFECT_WRITE, lease_claim },
	{ "lease.load", FROM_AGENTD, EFFECT_READ, lease_load },
	{ "lease.release", FROM_AGENTD, EFFECT_WRITE, lease_release },
	{ "toolbox.open", FROM_AGENTD, EFFECT_WRITE, grants_open_toolbox },
	{ "survey.stamp", FROM_AGENTD, EFFECT_READ, survey_stamp },
	{ "survey.open", FROM_AGENTD | FROM_FRONT, EFFECT_READ, survey_open },
	{ "survey.keep", FROM_AGENTD, EFFECT_WRITE, survey_keep },
	{ "terminal.create", FROM_MGMTD, EFFECT_WRITE, terminal_create },
	{ "terminal.list", FROM_MGMTD, EFFECT_READ, terminal_list },
	{ "terminal.visit", FROM_MGMTD, EFFECT_READ, terminal_visit },
	{ "terminal.close", FROM_MGMTD, EFFECT_WRITE, terminal_close },
	{ "terminal.changed", FROM_JOURNALD, EFFECT_WRITE, terminal_changed },
	{ "preview.open", FROM_MGMTD, EFFECT_WRITE, preview_open },
	{ "preview.list", FROM_MGMTD, EFFECT_READ, preview_list },
	{ "preview.get", FROM_MGMTD, EFFECT_READ, preview_get },
	{ "preview.close", FROM_MGMTD, EFFECT_WRITE, preview_close },
	{ "preview.visit", FROM_MGMTD, EFFECT_READ, preview_visit },
	{ "browsing.visit", FROM_MGMTD, EFFECT_READ, browsing_visit },
	{ "changes.turn", FROM_MGMTD, EFFECT_READ, changes_turn },
	{ "live.read", FROM_MGMTD, EFFECT_READ, live_read },
	{ "call.authorize", FROM_EGRESSD, EFFECT_WRITE, lease_authorize_call },
	{ "call.relay", FROM_EGRESSD, EFFECT_WRITE, models_reserve },
	{ "call.settle", FROM_AGENTD | FROM_EGRESSD, EFFECT_WRITE,
	    spend_settle },
	{ "usage.report", FROM_MGMTD, EFFECT_READ, usage_report },

	{ "turn.accept", FROM_CHANNELD, EFFECT_SYNC, turn_accept },
	{ "turn.accept_legacy", FROM_CHANNELD, EFFECT_SYNC,
	    turn_accept_legacy },
	{ "turn.answer", FROM_CHANNELD, EFFECT_SYNC, turn_answer },
	{ "turn.cancel", FROM_FRONT, EFFECT_SYNC, turn_cancel },
	{ "turn.abandon", FROM_CHANNELD, EFFECT_SYNC, turns_abandon },

	{ "queue.send", FROM_MGMTD, EFFECT_SYNC, queue_send },
	{ "queue.list", FROM_MGMTD, EFFECT_READ, queue_list },
	{ "queue.get", FROM_MGMTD, EFFECT_READ, queue_get },
	{ "queue.replace", FROM_MGMTD, EFFECT_SYNC, queue_replace },
	{ "queue.remove", FROM_MGMTD, EFFECT_SYNC, queue_remove },
	{ "queue.steer", FROM_MGMTD, EFFECT_SYNC, queue_steer },
	{ "file.store", FROM_MGMTD, EFFECT_WRITE, file_store },
	{ "file.fetch", FROM_AGENTD, EFFECT_READ, file_fetch },

	{ "oneoff.open", FROM_CHANNELD, EFFECT_WRITE, oneoff_open },
	{ "oneoff.add", FROM_CHANNELD, EFFECT_WRITE, oneoff_add },
	{ "oneoff.start", FROM_CHANNELD, EFFECT_WRITE, oneoff_start },
	{ "oneoff.close", FROM_FRONT, EFFECT_WRITE, oneoff_close },
	{ "title.start", FROM_MGMTD, EFFECT_WRITE, title_start },
	{ "title.result", FROM_MGMTD, EFFECT_READ, title_result },
	{ "title.review", FROM_JOURNALD, EFFECT_WRITE, title_review },

	{ "subagent.list", FROM_FRONT, EFFECT_READ, subagent_list },
	{ "subagent.tree", FROM_MGMTD, EFFECT_READ, subagent_tree },
	{ "subagent.stop", FROM_FRONT, EFFECT_SYNC, subagent_stop },
	{ "subagent.resume", FROM_FRONT, EFFECT_SYNC, subagent_resume },
	{ "run.list", FROM_MGMTD, EFFECT_READ, run_list },
	{ "run.get", FROM_MGMTD, EFFECT_READ, run_get },
	{ "run.command", FROM_MGMTD, EFFECT_SYNC, run_command },
	{ "run.cancel_all", FROM_MGMTD, EFFECT_SYNC, run_cancel_all },
	{ "due.run", FROM_JOURNALD, EFFECT_SYNC, due_run },

	{ "schedule.add", FROM_MGMTD, EFFECT_SYNC, schedule_add },
	{ "schedule.list", FROM_MGMTD, EFFECT_READ, schedule_list },
	{ "schedule.get", FROM_MGMTD, EFFECT_READ, schedule_get },
	{ "schedule.remove", FROM_MGMTD, EFFECT_SYNC, schedule_remove },
	{ "schedule.pause", FROM_MGMTD, EFFECT_SYNC, schedule_pause },
	{ "schedule.resume", FROM_MGMTD, EFFECT_SYNC, schedule_resume },
	{ "schedule.run", FROM_MGMTD, EFFECT_SYNC, schedule_run_now },

	{ "history.unasked", FROM_CHANNELD, EFFECT_READ, history_unasked },
	{ "events.read", FROM_FRONT, EFFECT_READ, events_read },
	{ "history.resume", FROM_FRONT, EFFECT_READ, history_resume },
	{ "history.replay", FROM_FRONT, EFFECT_READ, history_replay },
	{ "history.messages", FROM_FRONT, EFFECT_READ, history_messages },
	{ "history.content", FROM_FRONT, EFFECT_READ, history_content },
	{ "context.export", FROM_MGMTD, EFFECT_READ, context_export },
	{ "notices.read", FROM_FRONT, EFFECT_READ, notices_read },

	{ "blob.write", FROM_FRONT | FROM_AGENTD, EFFECT_WRITE, blob_write },
	{ "blob.read", FROM_FRONT | FROM_AGENTD, EFFECT_READ, blob_read },

	{ "conversation.create", FROM_FRONT, EFFECT_SYNC, conversation_create },
	{ "conversation.get", FROM_FRONT, EFFECT_READ, conversation_get },
	{ "conversation.list", FROM_FRONT, EFFECT_READ, conversation_list },
	{ "conversation.patch", FROM_FRONT, EFFECT_SYNC, conversation_patch },
	{ "conversation.delete", FROM_FRONT, EFFECT_SYNC, conversation_delete },
	{ "conversation.erase", FROM_MGMTD, EFFECT_SYNC, conversation_erase },
	{ "view.get", FROM_MGMTD, EFFECT_READ, view_get },
	{ "view.list", FROM_MGMTD, EFFECT_READ, view_list },
	{ "choices.create", FROM_MGMTD, EFFECT_SYNC, choices_create },
	{ "choices.change", FROM_MGMTD, EFFECT_SYNC, choices_change },
	{ "archive.put", FROM_MGMTD, EFFECT_SYNC, archive_conversation },
	{ "archive.restore", FROM_MGMTD, EFFECT_SYNC, archive_restore },
	{ "reference.create", FROM_MGMTD, EFFECT_SYNC, reference_create },
	{ "reference.list", FROM_MGMTD, EFFECT_READ, reference_list },
	{ "reference.get", FROM_MGMTD, EFFECT_READ, reference_get },
	{ "details.get", FROM_MGMTD, EFFECT_READ, details_get },

	{ "project.create", FROM_MGMTD, EFFECT_SYNC, project_create },
	{ "project.list", FROM_MGMTD, EFFECT_READ, project_list },
	{ "project.get", FROM_MGMTD, EFFECT_READ, project_get },
	{ "project.update", FROM_MGMTD, EFFECT_SYNC, project_update },
	{ "project.delete", FROM_MGMTD, EFFECT_SYNC, project_delete },
	{ "worktree.begin", FROM_MGMTD, EFFECT_SYNC, worktree_begin },
	{ "worktree.result", FROM_MGMTD, EFFECT_READ, worktree_result },

	{ "import.mark", FROM_MGMTD, EFFECT_SYNC, import_mark },
	{ "import.check_agent", FROM_MGMTD, EFFECT_READ, import_check_agent },
	{ "import.agent", FROM_MGMTD, EFFECT_SYNC, import_agent },
	{ "import.channel", FROM_MGMTD, EFFECT_SYNC, import_channel },
	{ "import.begin", FROM_MGMTD, EFFECT_WRITE, import_begin },
	{ "import.rows", FROM_MGMTD, EFFECT_WRITE, import_rows },
	{ "import.finish", FROM_MGMTD, EFFECT_SYNC, import_finish },

	{ "note.list", FROM_MGMTD, EFFECT_READ, note_list },
	{ "note.get", FROM_MGMTD, EFFECT_READ, note_get },
	{ "note.remove", FROM_MGMTD, EFFECT_SYNC, note_remove },
	{ "search.page", FROM_MGMTD, EFFECT_READ, search_page },
	{ "search.index", FROM_JOURNALD | FROM_MGMTD, EFFECT_WRITE,
	    volumes_continue },

	{ "agent.create", FROM_FRONT, EFFECT_SYNC, agent_create },
	{ "agent.get", FROM_FRONT, EFFECT_READ, agent_get },
	{ "agent.list", FROM_FRONT, EFFECT_READ, agent_list },
	{ "agent.names", FROM_CHANNELD, EFFECT_READ, agent_names },
	{ "agent.update", FROM_FRONT, EFFECT_SYNC, agent_update },
	{ "agent.delete", FROM_FRONT, EFFECT_SYNC, agent_delete },
	{ "agent.enable", FROM_FRONT, EFFECT_SYNC, agent_enable },
	{ "agent.disable", FROM_FRONT, EFFECT_SYNC, agent_disable },
	{ "agent.restart", FROM_MGMTD, EFFECT_WRITE, agent_restart },

	{ "provider.get", FROM_EGRESSD, EFFECT_READ, provider_get },
	{ "service.resolve", FROM_EGRESSD, EFFECT_READ, service_resolve },
	{ "provider.list", FROM_FRONT, EFFECT_READ, provider_list },
	{ "provider.put", FROM_MGMTD, EFFECT_SYNC, provider_put },
	{ "provider.remove", FROM_MGMTD, EFFECT_SYNC, provider_remove },
	{ "provider.changed", FROM_MGMTD, EFFECT_READ, provider_changed },

	{ "mcp.list", FROM_MGMTD, EFFECT_READ, mcp_list },
	{ "mcp.put", FROM_MGMTD, EFFECT_SYNC, mcp_put },
	{ "mcp.remove", FROM_MGMTD, EFFECT_SYNC, mcp_remove },
	{ "mcp.tools", FROM_AGENTD, EFFECT_READ, mcp_tools },
	{ "mcp.keep", FROM_AGENTD, EFFECT_WRITE, mcp_keep },
	{ "mcp.compare", FROM_AGENTD, EFFECT_WRITE, mcp_compare },

	{ "channel.create", FROM_MGMTD, EFFECT_SYNC, channel_create },
	{ "channel.list", FROM_MGMTD, EFFECT_READ, channel_list },
	{ "channel.get", FROM_MGMTD, EFFECT_READ, channel_get },
	{ "channel.update", FROM_MGMTD, EFFECT_SYNC, channel_update },
	{ "channel.delete", FROM_MGMTD, EFFECT_SYNC, channel_delete },
	{ "channel.restart", FROM_MGMTD, EFFECT_WRITE, channel_restart },
	{ "channel.states", FROM_MGMTD, EFFECT_READ, channel_status_list },
	{ "channel.state", FROM_MGMTD, EFFECT_READ, channel_status_get },
	{ "channel.accept", FROM_MGMTD, EFFECT_SYNC, sender_accept },
	{ "channel.revoke", FROM_MGMTD, EFFECT_SYNC, sender_revoke },
	{ "channel.bind", FROM_MGMTD, EFFECT_SYNC, chat_bind },
	{ "channel.survey", FROM_CHANNELD, EFFECT_READ, holder_survey },
	{ "channel.claim", FROM_CHANNELD, EFFECT_WRITE, holder_claim },
	{ "channel.release", FROM_CHANNELD, EFFECT_WRITE, holder_release },
	{ "channel.report", FROM_CHANNELD, EFFECT_WRITE, holder_report },
	{ "channel.authorize", FROM_EGRESSD, EFFECT_READ, holder_authorize },
	{ "channel.receive", FROM_CHANNELD, EFFECT_SYNC, arrivals_receive },
	{ "outbox.take", FROM_CHANNELD, EFFECT_SYNC, dispatch_take },
	{ "outbox.report", FROM_CHANNELD, EFFECT_WRITE, dispatch_report },
	{ "outbox.file", FROM_AGENTD, EFFECT_WRITE, reply_send_file },

	{ "ticket.issue", FROM_FRONT, EFFECT_WRITE, ticket_issue },
	{ "ticket.redeem", FROM_CHANNELD, EFFECT_WRITE, ticket_redeem },

	{ "session.invite", FROM_MGMTD, EFFECT_WRITE, session_invite },
	{ "session.begin", FROM_MGMTD, EFFECT_SYNC, session_begin },
	{ "session.admit", FROM_MGMTD, EFFECT_READ, session_admit },
	{ "session.end", FROM_MGMTD, EFFECT_SYNC, session_end },
	{ "relay.get", FROM_FRONT, EFFECT_READ, relay_get },
	{ "relay.enroll", FROM_MGMTD, EFFECT_SYNC, relay_enroll },
	{ "relay.leave", FROM_MGMTD, EFFECT_SYNC, relay_leave },
	{ "relay.claim", FROM_CHANNELD, EFFECT_WRITE, relay_claim },
	{ "relay.release", FROM_CHANNELD, EFFECT_WRITE, relay_release },
	{ "relay.report", FROM_CHANNELD, EFFECT_WRITE, relay_report },
	{ "relay.locate", FROM_EGRESSD | FROM_PROXY, EFFECT_READ,
	    relay_locate },
	{ "device.add", FROM_MGMTD, EFFECT_SYNC, device_add },
	{ "device.check", FROM_MGMTD, EFFECT_READ, device_check },
	{ "device.list", FROM_MGMTD, EFFECT_READ, device_list },
	{ "device.remove", FROM_MGMTD, EFFECT_SYNC, device_remove },
	{ "device.admit", FROM_FRONT, EFFECT_READ, device_admit },
	{ "device.seen", FROM_FRONT, EFFECT_WRITE, device_seen },
	{ "device.keys", FROM_FRONT, EFFECT_READ, device_keys },

	{ "audit.begin", FROM_FRONT, EFFECT_WRITE, audit_begin },
	{ "audit.end", FROM_FRONT, EFFECT_WRITE, audit_end },
	{ "audit.refuse", FROM_FRONT | FROM_PROXY, EFFECT_WRITE, audit_refuse },
	{ "audit.list", FROM_MGMTD, EFFECT_READ, audit_list },

	{ "server.health", FROM_FRONT, EFFECT_READ, server_health },
	{ "server.status", FROM_MGMTD, EFFECT_READ, server_status },
	{ "server.figures", FROM_MGMTD, EFFECT_READ, activity_figures },
	{ "server.integrity", FROM_MGMTD, EFFECT_READ, examination_result },
	{ "identity.get", FROM_FRONT, EFFECT_READ, server_get_identity },
	{ "identity.put", FROM_CHANNELD, EFFECT_WRITE, server_put_identity },

	{ "recover.start", FROM_JOURNALD, EFFECT_SYNC, recover_start },
	{ "recover.exit", FROM_JOURNALD, EFFECT_SYNC, recover_exit },
	{ "recover.close", FROM_JOURNALD, EFFECT_SYNC, recover_close },
	{ "purge.continue", FROM_JOURNALD, EFFECT_WRITE, purge_continue },
};

static int
refuse(struct request *req, struct error *err)
{
	return fail(err, ERR_DENIED, "%s has no such method",
	    role_name(req->from->role));
}

const struct method *
method_find(const char *name, enum role caller)
{
	static const struct method unknown = { "", 0, EFFECT_READ, refuse };

	for (size_t i = 0; name != NULL && i < nitems(methods); i++)
		if ((methods[i].from & 1U << caller) &&
		    strcmp(name, methods[i].name) == 0)
			return &methods[i];
	return &unknown;
}
