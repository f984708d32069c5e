/* The command line and the configuration file. */
#ifndef SUPERVISOR_CONFIG_H
#define SUPERVISOR_CONFIG_H

#include "common/control.h"
#include "common/settings.h"

/* The flags that are not settings; NULL if not given. */
struct options {
	const char *data_dir;
	const char *config;
	const char *admin_token;
	const char *chat_token;
	const char *relay_token;
	const char *rehearse;
};

extern struct options options;

/* The settings in force. */
extern struct settings config;

/* Exits 2 on misuse. argv must last. */
void config_parse_flags(int argc, char **argv);

/*
 * Fills an empty s from the defaults, the file, the environment and the
 * flags, in rising order. On failure s is left empty.
 */
int config_read(struct settings *s, const char *data_dir, struct error *);

/* A message that carries the settings in force. */
struct control_message *config_message(const char *verb, bool with_secrets);

/* The command line again, for exec, with one more word unless that is NULL. */
char **config_arguments(char *extra);

#endif
