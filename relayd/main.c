/* muster-relayd: the relay with its control plane, and its operator's commands.
 */
#include <sodium.h>
#include <stdio.h>

#include "common/json.h"
#include "common/log.h"
#include "relayd/commands.h"
#include "relayd/options.h"
#include "relayd/service.h"

static void
usage(FILE *out)
{
	fputs("usage: muster-relayd --zone ZONE --certificate FILE --key FILE\n"
	      "           [--address ADDRESS] [--port N] [--rate N] [--streams "
	      "N]\n"
	      "           [--token-seconds N] [--ping-seconds N] [--verbose]\n",
	    out);
	commands_list(out);
	fputs(
	    "Each takes --data-dir DIR, and the commands take --json.\n", out);
}

static const char *
misuse_of(char **words, const struct command *command)
{
	if (*words != NULL)
		return command != NULL ?
		    NULL :
		    "no such command, or it takes other operands";
	if (options.zone == NULL)
		return "--zone is missing";
	if (options.certificate == NULL)
		return "--certificate is missing";
	return options.key == NULL ? "--key is missing" : NULL;
}

int
main(int argc, char **argv)
{
	error_auto err = { 0 };

	log_init("muster-relayd", false);

	char **words = options_parse(argc, argv);
	const struct command *command = command_find(words);
	if (options.help) {
		usage(stdout);
		return 0;
	}

	const char *misuse = misuse_of(words, command);
	if (misuse != NULL) {
		log_info("%s", misuse);
		usage(stderr);
		return MISUSE;
	}
	log_init("muster-relayd", options.verbose);
	json_init();
	if (sodium_init() < 0)
		fatal("libsodium cannot start");
	if ((command != NULL ? command_run(command, words, &err) :
			       service_run(&err)) == 0)
		return 0;
	log_info("%s", err.msg);
	return 1;
}
