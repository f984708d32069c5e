/* The file of `muster team apply`: agents and teams, by name. */
#ifndef CLI_TEAM_FILE_H
#define CLI_TEAM_FILE_H

#include "cli/command.h"

/* Makes or changes each that the file names, and leaves the others. */
int team_file_apply(const struct command *, struct error *);

#endif
