/* The operator's commands. They work on the database, whether or not it is
 * served. */
#ifndef RELAYD_COMMANDS_H
#define RELAYD_COMMANDS_H

#include <stdio.h>

#include "common/error.h"

struct command;

/* words are a noun, a verb and operands, ended by NULL. NULL if they fit none.
 */
const struct command *command_find(char **words);
int command_run(const struct command *, char **words, struct error *);

/* A line of usage for each. */
void commands_list(FILE *);

#endif
