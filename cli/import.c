/* muster-import(8) reads the home, and this gives its records to the server. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/client.h"
#include "cli/import/agents.h"
#include "cli/import/channels.h"
#include "cli/import/conversations.h"
#include "cli/import/phones.h"
#include "cli/import/report.h"
#include "cli/input.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/siblings.h"
#include "common/alloc.h"
#include "common/id.h"
#include "common/text.h"

static int
take_omission(struct job *j, json_t *record, struct error *err)
{
	report_leave_out(j->report, json_get_string(record, "kind"),
	    json_get_string(record, "name"), json_get_string(record, "why"),
	    json_get_bool(record, "failed"));
	return 0;
}

static int
take_refusal(struct job *j, json_t *record, struct error *err)
{
	return fail(err, ERR_NOT_FOUND, "%s", json_get_string(record, "why"));
}

static int
take_line(struct job *j, const char *line, struct error *err)
{
	static const struct {
		const char *type;
		record_fn *take;
	} types[] = {
		{ "refusal", take_refusal },
		{ "omission", take_omission },
		{ "credential", take_credential },
		{ "agent", take_agent },
		{ "agent key", take_own_keys },
		{ "workspace", take_workspace },
		{ "definition", take_definition },
		{ "conversation", take_conversation },
		{ "rows", take_rows },
		{ "finish", take_finish },
		{ "channel", take_channel },
		{ "identity", take_identity },
	};
	json_auto_t *record = json_loads(line, 0, NULL);

	for (size_t i = 0; i < nitems(types); i++)
		if (json_get_equals(record, "type", types[i].type))
			return types[i].take(j, record, err) < 0 ? -1 : 0;
	return fail(err, ERR_SYSTEM, "muster-import gave a broken record");
}

static int
take_records(struct job *j, struct error *err)
{
	const char *words[] = { JOB_PROGRAM, "read", j->home, NULL };
	char_auto *line = NULL;
	int result = 0, how = -1;
	size_t room = 0;
	pid_t reader;
	FILE *records = sibling_open(words, &reader, err);

	if (records == NULL)
		return -1;
	while (result == 0 && getline(&line, &room, records) > 0)
		result = take_line(j, line, err);
	if (result < 0)
		kill(reader, SIGTERM);
	waitpid(reader, &how, 0);
	fclose(records);
	json_decref(j->conversation);
	if (result == 0 && how != 0)
		return fail(err, ERR_SYSTEM, "muster-import ended too soon");
	return result < 0 || phones_admit(j, err) < 0 ? -1 : 0;
}

static char *
read_token(const char *path, struct error *err)
{
	char_auto *text = strcmp(path, "-") == 0 ?
	    input_secret("Dash's chat token", err) :
	    input_file(path, err);
	char_auto *token = text != NULL ? text_trim(text) : NULL;

	if (token != NULL && !secret_is_token(token)) {
		fail(err, ERR_INVALID,
		    "the chat token must be one word of ASCII characters");
		return NULL;
	}
	return char_steal(&token);
}

static int
import_dash(const struct command *c, struct error *err)
{
	const char *token_file = command_flag(c, "chat-token-file");
	char_auto *token = token_file != NULL ? read_token(token_file, err) :
						NULL;
	bool dry_run = command_flag(c, "dry-run") != NULL;
	json_auto_t *report = report_new(dry_run);
	json_auto_t *present = json_object();
	struct job j = { c->operands[0], token, dry_run,
		command_flag(c, "replace-identity") != NULL, report, present,
		NULL };

	if ((token_file != NULL && token == NULL) ||
	    job_sent_take(client_get(err, "/identity")) < 0)
		return -1;

	int result = take_records(&j, err);
	if (result < 0 && json_object_size(present) == 0)
		return -1;
	if (c->json)
		output_json(report);
	else
		report_print(report);
	if (result < 0)
		return fail(err, err->code,
		    "%s; run the import again, and it will go on from there",
		    err->msg);
	if (report_failures(report) > 0)
		return fail(err, ERR_INVALID,
		    "not everything can be imported; mend the faults listed, "
		    "and run this again");
	return 0;
}

static const struct flag flags[] = {
	{ .name = "dry-run", .help = "Only say what would be imported" },
	{
	    .name = "chat-token-file",
	    .value = "FILE",
	    .help = "Dash's chat token, which its phones hold; - is stdin",
	    .any_bytes = true,
	},
	{
	    .name = "replace-identity",
	    .help = "Take Dash's identity even if that unpairs devices",
	},
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "dash",
	    .help = "Bring over a Dash home",
	    .details =
		"DIR is the home, or its folder gateway. It is only read. "
		"Stop Dash first.",
	    .operands = { "DIR" },
	    .flags = flags,
	    .run = import_dash,
	},
	{ 0 },
};

const struct noun import_noun = {
	.name = "import",
	.help = "Bring over the data of another server",
	.verbs = verbs,
};
