/*
 * The table that drives parsing and help. Each noun's file defines its rows,
 * and main.c lists the nouns. Every array ends with a zeroed row.
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

#define FLAGS_MAX 48
#define ITEMS_MAX 256
#define OPERANDS_MAX 3

struct flag {
	const char *name;  /* without the dashes */
	char letter;	   /* if -L stands for it */
	const char *value; /* what help calls it; NULL for a switch */
	const char *help;
	const char *excludes; /* a flag that may not be given with this one */
	const char *unless;   /* with that flag, this one is not required */
	bool any_bytes;	      /* a local path, which need not be UTF-8 */
	bool repeats;	      /* it may be given often; see command.items */
	bool list;	      /* it repeats, and so does --no-NAME */

	/* With a max, the value is a whole number from 1, or from 0. */
	long max;
	bool from_zero;
	int (*check)(const char *value, struct error *);
};

struct command;

struct verb {
	const char *name; /* "" in a noun that is a command by itself */
	const char *help;
	const char *details;

	/* As help shows them: brackets make one optional. */
	const char *operands[OPERANDS_MAX];
	bool takes_rest; /* the words after the first operand and a "--" */
	const struct flag *flags;
	size_t required; /* how many of the first flags must be given */
	bool needs_flag; /* whether any one of them must be */

	int (*run)(const struct command *, struct error *);
};

struct noun {
	const char *name;
	const char *help;
	const struct verb *verbs;
};

/* One use of a flag that repeats. */
struct item {
	const char *flag, *value;
	bool removed; /* by --no-NAME */
};

/* A parsed command line. Its strings are borrowed from argv. */
struct command {
	const struct noun *noun;
	const struct verb *verb;
	const char *operands[OPERANDS_MAX];
	char *const *rest; /* ended by NULL; NULL if there is no "--" */
	const char *values[FLAGS_MAX]; /* in the order of verb->flags */
	struct item items[ITEMS_MAX];
	size_t nitems;
	const char *data_dir;
	bool json, help, version;
};

/*
 * Any failure is a misuse. Then, and when help is asked for, noun and verb
 * say how far the line was understood. argv excludes the program's name.
 */
int command_parse(struct command *, const struct noun *const *nouns,
    char *const *argv, struct error *);

/* A flag's value: NULL if it was not given, "" for a switch that was. */
const char *command_flag(const struct command *, const char *name);
long command_number(const struct command *, const char *name, long otherwise);

#endif
