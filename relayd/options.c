#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "common/log.h"
#include "relayd/options.h"

struct options options = {
	.data_dir = "/var/lib/muster-relay",
	.address = "0.0.0.0",
	.port = 443,
	.rate = 50,
	.streams = 256,
	.token_seconds = 86400,
	.ping_seconds = 30,
};

static bool version;

static const struct flag {
	const char *name;
	const char **text;
	bool *on;
	long *number, min, max;
} flags[] = {
	{ "data-dir", .text = &options.data_dir },
	{ "zone", .text = &options.zone },
	{ "certificate", .text = &options.certificate },
	{ "key", .text = &options.key },
	{ "address", .text = &options.address },
	{ "public-key", .text = &options.public_key },
	{ "port", .number = &options.port, 0, 65535 },
	{ "rate", .number = &options.rate, 1, 1000000 },
	{ "streams", .number = &options.streams, 1, 512 },
	{ "token-seconds", .number = &options.token_seconds, 1, 31536000 },
	{ "ping-seconds", .number = &options.ping_seconds, 1, 3600 },
	{ "json", .on = &options.json },
	{ "verbose", .on = &options.verbose },
	{ "help", .on = &options.help },
	{ "version", .on = &version },
};

static void
take_number(const struct flag *f, const char *text)
{
	char *end;

	*f->number = strtol(text, &end, 10);
	if (end != text && *end == '\0' && *f->number >= f->min &&
	    *f->number <= f->max)
		return;
	log_info("--%s takes a whole number from %ld to %ld", f->name, f->min,
	    f->max);
	exit(MISUSE);
}

char **
options_parse(int argc, char **argv)
{
	struct option known[nitems(flags) + 1] = { 0 };

	for (size_t i = 0; i < nitems(flags); i++)
		known[i] = (struct option){ flags[i].name,
			flags[i].on ? no_argument : required_argument, NULL,
			(int)i };
	for (int i; (i = getopt_long(argc, argv, "", known, NULL)) != -1;)
		if (i >= (int)nitems(flags))
			exit(MISUSE);
		else if (flags[i].on != NULL)
			*flags[i].on = true;
		else if (flags[i].text != NULL)
			*flags[i].text = optarg;
		else
			take_number(&flags[i], optarg);
	if (version) {
		puts("muster-relayd " MUSTER_VERSION);
		exit(0);
	}
	return argv + optind;
}
