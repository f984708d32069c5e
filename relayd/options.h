/* The command line; see muster-relayd(8). */
#ifndef RELAYD_OPTIONS_H
#define RELAYD_OPTIONS_H

#include <stdbool.h>

#define MISUSE 2

struct options {
	const char *data_dir, *zone, *certificate, *key, *address, *public_key;
	long port, rate, streams, token_seconds, ping_seconds;
	bool json, verbose, help;
};

extern struct options options;

/* Gives the operands, ended by NULL. Exits on misuse. */
char **options_parse(int argc, char **argv);

#endif
