#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/notices.h"
#include "journald/teams/definition.h"
#include "journald/teams/records.h"

#define TEAMS_MAX 256
#define LIST_BYTES (RECORD_MAX * 3 / 4)

static json_t *
load_all(void)
{
	stmt_auto *q = sql_bind("SELECT body FROM team ORDER BY position", "");
	json_t *teams = json_array();

	while (sql_row(q))
		json_array_append_new(teams, sql_json(q, 0));
	return teams;
}

static int64_t
revision(void)
{
	return sql_number("SELECT value FROM meta WHERE key = 'teams'", "");
}

static void
store_all(struct request *req, const json_t *teams)
{
	const json_t *team;
	size_t i;

	sql_run("DELETE FROM team", "");
	json_array_foreach (teams, i, team) {
		char_auto *body = json_text(team);

		sql_run("INSERT INTO team (lead, body) VALUES (?, ?)", "ss",
		    json_get_string(team, "lead"), body);
	}
	sql_run("REPLACE INTO meta VALUES ('teams', ?)", "i", revision() + 1);
	notice_take(req, json_pack("{s:s}", "type", "teams:changed"));
}

int
teams_get(struct request *req, struct error *err)
{
	return reply_take(req,
	    json_pack(
		"{s:o,s:I}", "items", load_all(), "revision", revision()));
}

static const json_t *
sharing(const json_t *teams, const json_t *team, const char *key)
{
	const char *value = json_get_string(team, key);
	const json_t *other;
	size_t i;

	json_array_foreach (teams, i, other)
		if (value != NULL && json_get_equals(other, key, value))
			return other;
	return NULL;
}

static bool
leads_a_member_of(const json_t *leading, const json_t *team)
{
	return json_lists(json_object_get(team, "members"),
	    json_get_string(leading, "lead") ?: "");
}

static int
add_team(json_t *teams, json_t *given, const json_t *stored, struct error *err)
{
	json_auto_t *team = team_define(given,
	    sharing(
		stored, given, json_object_get(given, "id") ? "id" : "name"),
	    err);
	const json_t *other;
	size_t i;

	if (team == NULL)
		return -1;
	if (sharing(teams, team, "id") || sharing(teams, team, "name"))
		return fail(
		    err, ERR_INVALID, "another team has its name or its id");
	if ((other = sharing(teams, team, "lead")) != NULL)
		return fail(err, ERR_INVALID, "its lead already heads %s",
		    json_get_string(other, "name"));
	json_array_append(teams, team);
	json_array_foreach (teams, i, other)
		if (leads_a_member_of(team, other) ||
		    leads_a_member_of(other, team))
			return fail(err, ERR_INVALID,
			    "a lead cannot also be a member, here or in %s",
			    json_get_string(other, "name"));
	return 0;
}

int
teams_put(struct request *req, struct error *err)
{
	json_auto_t *stored = load_all();
	json_auto_t *teams = json_array();
	json_int_t seen = revision();
	json_t *items, *given;
	size_t i;

	if (json_read(json_object_get(req->params, "body"), err, "{s:o,s?I!}",
		"items", &items, "revision", &seen) < 0)
		return -1;
	if (!json_is_array(items) || json_array_size(items) > TEAMS_MAX)
		return fail(err, ERR_INVALID,
		    "items must be a list of up to %d teams", TEAMS_MAX);
	if (seen != revision())
		return fail(err, ERR_STALE,
		    "the teams have changed; read them again, then retry");
	json_array_foreach (items, i, given)
		if (add_team(teams, given, stored, err) < 0)
			return fail(err, ERR_INVALID, "team %.80s: %s",
			    json_get_string(given, "name") ?: "without a name",
			    err->msg);
	if (json_dumpb(teams, NULL, 0, JSON_COMPACT) > LIST_BYTES)
		return fail(err, ERR_INVALID,
		    "the teams are limited to %zu KiB in all",
		    LIST_BYTES / 1024);
	store_all(req, teams);
	return teams_get(req, err);
}

json_t *
team_of_lead(int64_t conversation)
{
	stmt_auto *q = sql_bind("SELECT body FROM conversation"
				" JOIN team ON lead = agent WHERE key = ?",
	    "i", conversation);

	return sql_row(q) ? sql_json(q, 0) : NULL;
}

void
teams_forget_agent(struct request *req, const char *agent)
{
	json_auto_t *before = load_all();
	json_auto_t *teams = json_deep_copy(before);

	for (size_t i = 0; i < json_array_size(teams); i++)
		team_drop_agent(json_array_get(teams, i), agent);
	if (!json_equal(teams, before))
		store_all(req, teams);
}
