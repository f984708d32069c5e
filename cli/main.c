/* muster(1): the operator's command, a client of the public API. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/help.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/server.h"
#include "common/json.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/memory.h"

#define EXIT_MISUSE 2

static const struct noun *const nouns[] = {
	&chat_noun,
	&agent_noun,
	&conversation_noun,
	&project_noun,
	&queue_noun,
	&subagent_noun,
	&approval_noun,
	&file_noun,
	&terminal_noun,
	&preview_noun,
	&memory_noun,
	&schedule_noun,
	&team_noun,
	&provider_noun,
	&credential_noun,
	&model_noun,
	&engine_noun,
	&mcp_noun,
	&channel_noun,
	&device_noun,
	&relay_noun,
	&usage_noun,
	&status_noun,
	&top_noun,
	&console_noun,
	&logs_noun,
	&audit_noun,
	&doctor_noun,
	&token_noun,
	&daemon_noun,
	&upgrade_noun,
	&backup_noun,
	&restore_noun,
	&import_noun,
	NULL,
};

static int
run(const struct command *c, struct error *err)
{
	if (c->version) {
		puts("muster " MUSTER_VERSION);
		return 0;
	}
	if (c->help) {
		help_print(stdout, c, nouns);
		return 0;
	}
	memory_forbid_dumps();
	json_init();
	loop_init();
	server_init(c->data_dir);
	return c->verb->run(c, err);
}

int
main(int argc, char **argv)
{
	error_auto err = { 0 };
	struct command c;

	log_init("muster", false);
	if (command_parse(&c, nouns, argc > 0 ? argv + 1 : argv, &err) < 0) {
		output_note("%s", err.msg);
		fputc('\n', stderr);
		help_print(stderr, &c, nouns);
		return EXIT_MISUSE;
	}
	if (run(&c, &err) == 0 && output_flush(&err) == 0)
		return EXIT_SUCCESS;
	if (!output_abandoned())
		output_note("%s", err.msg);
	return EXIT_FAILURE;
}
