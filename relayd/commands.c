#include <ctype.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "common/alloc.h"
#include "common/json.h"
#include "common/log.h"
#include "relayd/commands.h"
#include "relayd/database.h"
#include "relayd/options.h"
#include "relayd/organizations.h"
#include "relayd/proofs.h"
#include "relayd/servers.h"

#define COLUMNS_MAX 8

/*
 * run gives rows to list, a string to print, or nothing. It prints nothing
 * itself, so that nothing is shown that then fails to be stored.
 */
struct command {
	const char *noun, *verb, *usage;
	size_t least, most;
	json_t *(*run)(char **operands, struct error *);
};

static json_t *
rows_of(sqlite3_stmt *statement)
{
	stmt_auto *q = statement;
	json_t *rows = json_array();

	while (sql_row(q))
		json_array_append_new(rows, sql_row_json(q));
	return rows;
}

/* 0 for all, if none is named. */
static int64_t
chosen_organization(const char *name, struct error *err)
{
	return name != NULL ? organization_named(name, err) : 0;
}

static int64_t
chosen_server(const char *address, struct error *err)
{
	int64_t key = server_at(address, 0);

	if (key == 0)
		fail(err, ERR_NOT_FOUND,
		    "no server has the address %s; see 'muster-relayd server "
		    "list'",
		    address);
	return key;
}

static json_t *
create_organization(char **operands, struct error *err)
{
	organization_create(operands[0], err);
	return NULL;
}

static json_t *
list_organizations(char **operands, struct error *err)
{
	return rows_of(sql_bind(
	    "SELECT name, (SELECT count(*) FROM token WHERE organization = "
	    "o.key) AS tokens,"
	    " (SELECT count(*) FROM server WHERE organization = o.key AND "
	    "removed_at IS NULL) AS servers,"
	    " created_at AS createdAt FROM organization o ORDER BY name",
	    ""));
}

static json_t *
remove_organization(char **operands, struct error *err)
{
	organization_remove(organization_named(operands[0], err));
	return NULL;
}

static json_t *
create_token(char **operands, struct error *err)
{
	int64_t organization = organization_named(operands[0], err);
	char_auto *token = organization ?
	    token_create(organization, operands[1], err) :
	    NULL;

	return json_string(token);
}

static json_t *
list_tokens(char **operands, struct error *err)
{
	return rows_of(
	    sql_bind("SELECT name AS organization, member, t.created_at AS "
		     "createdAt FROM token t"
		     " JOIN organization o ON o.key = t.organization WHERE ? "
		     "IN (0, o.key) ORDER BY name, member",
		"i", chosen_organization(operands[0], err)));
}

static json_t *
remove_token(char **operands, struct error *err)
{
	int64_t organization = organization_named(operands[0], err);

	if (organization != 0)
		token_remove(organization, operands[1], err);
	return NULL;
}

static json_t *
create_server(char **operands, struct error *err)
{
	int64_t organization = organization_named(operands[0], err), server = 0;

	if (options.public_key == NULL)
		fail(err, ERR_INVALID,
		    "give --public-key, as the server's /identity shows it");
	else if (organization != 0)
		server = server_claim(
		    organization, operands[1], options.public_key, err);

	char_auto *token = dial_token_issue(server, time(NULL));
	return json_string(token);
}

static json_t *
list_servers(char **operands, struct error *err)
{
	return rows_of(
	    sql_bind("SELECT address, name AS organization,"
		     " (SELECT count(*) FROM device WHERE server = s.key) AS "
		     "devices, s.created_at AS createdAt,"
		     " removed_at AS removedAt FROM server s LEFT JOIN "
		     "organization o ON o.key = s.organization"
		     " WHERE ? IN (0, s.organization) ORDER BY address",
		"i", chosen_organization(operands[0], err)));
}

static json_t *
remove_server(char **operands, struct error *err)
{
	server_remove(chosen_server(operands[0], err));
	return NULL;
}

static json_t *
list_devices(char **operands, struct error *err)
{
	return rows_of(sql_bind("SELECT id, created_at AS createdAt, label "
				"FROM device WHERE server = ? ORDER BY key",
	    "i", chosen_server(operands[0], err)));
}

static json_t *
remove_device(char **operands, struct error *err)
{
	int64_t server = chosen_server(operands[0], err);

	if (server != 0)
		device_revoke(server, operands[1], err);
	return NULL;
}

static const struct command commands[] = {
	{ "org", "create", "ORG", 1, 1, create_organization },
	{ "org", "list", "", 0, 0, list_organizations },
	{ "org", "remove", "ORG", 1, 1, remove_organization },
	{ "token", "create", "ORG MEMBER", 2, 2, create_token },
	{ "token", "list", "[ORG]", 0, 1, list_tokens },
	{ "token", "remove", "ORG MEMBER", 2, 2, remove_token },
	{ "server", "create", "ORG ADDRESS --public-key KEY", 2, 2,
	    create_server },
	{ "server", "list", "[ORG]", 0, 1, list_servers },
	{ "server", "remove", "ADDRESS", 1, 1, remove_server },
	{ "device", "list", "ADDRESS", 1, 1, list_devices },
	{ "device", "remove", "ADDRESS ID", 2, 2, remove_device },
};

const struct command *
command_find(char **words)
{
	size_t count = 0;

	while (words[count] != NULL)
		count++;
	if (count < 2)
		return NULL;
	for (const struct command *c = commands;
	     c < commands + nitems(commands); c++)
		if (count >= 2 + c->least && count <= 2 + c->most &&
		    strcmp(words[0], c->noun) == 0 &&
		    strcmp(words[1], c->verb) == 0)
			return c;
	return NULL;
}

void
commands_list(FILE *out)
{
	for (const struct command *c = commands;
	     c < commands + nitems(commands); c++)
		fprintf(out, "       muster-relayd %s %s%s%s\n", c->noun,
		    c->verb, *c->usage ? " " : "", c->usage);
}

static char *
cell_of(const json_t *value)
{
	if (json_is_integer(value))
		return xasprintf("%lld", json_integer_value(value));
	return xstrdup(json_string_value(value) ?: "-");
}

/* A column's title is its name in capitals, less the "At" of a time. */
static json_t *
titles_of(json_t *row)
{
	json_t *titles = json_object(), *value;
	const char *name;

	json_object_foreach (row, name, value) {
		char_auto *title = xstrndup(name, strcspn(name, "A"));

		for (char *c = title; *c != '\0'; c++)
			*c = (char)toupper(*c);
		json_object_set_new(titles, name, json_string(title));
	}
	return titles;
}

/* No cell holds a control character, as none is ever stored. */
static void
print_table(json_t *rows)
{
	int widths[COLUMNS_MAX] = { 0 };
	json_t *row, *value;
	const char *name;
	size_t i;

	json_array_insert_new(rows, 0, titles_of(json_array_get(rows, 0)));
	for (int printing = 0; printing < 2; printing++)
		json_array_foreach (rows, i, row) {
			size_t column = 0;

			json_object_foreach (row, name, value) {
				char_auto *cell = cell_of(value);
				bool last = column + 1 == json_object_size(row);

				widths[column] = MAX(
				    widths[column], (int)strlen(cell));
				if (printing)
					printf("%-*s%s",
					    last ? 0 : widths[column], cell,
					    last ? "\n" : "  ");
				column++;
			}
		}
}

int
command_run(const struct command *c, char **words, struct error *err)
{
	if (database_open(
		options.data_dir, c->run == create_organization, err) < 0)
		return -1;
	database_begin();

	json_auto_t *result = c->run(words + 2, err);
	int outcome = database_end(err);
	sql_close();
	if (outcome < 0)
		return -1;
	if (options.json && result != NULL) {
		json_dumpf(result, stdout,
		    JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
		putchar('\n');
	} else if (json_is_string(result))
		puts(json_string_value(result));
	else if (json_array_size(result) > 0)
		print_table(result);
	else if (result != NULL)
		log_info("there are none");
	return fflush(stdout) == 0 ?
	    0 :
	    fail(err, ERR_SYSTEM, "cannot write the output: %m");
}
