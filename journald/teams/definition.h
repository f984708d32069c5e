/* What a team may be. */
#ifndef JOURNALD_TEAMS_DEFINITION_H
#define JOURNALD_TEAMS_DEFINITION_H

#include <jansson.h>

#include "common/error.h"

/*
 * The team as it is stored: with an id, its defaults, and agents by id. before
 * is the stored team that it replaces, or NULL. If given has its id, it is
 * an edit: picks of members and entries of types that only that one had are
 * cleared, where others would be errors.
 */
json_t *team_define(json_t *given, const json_t *before, struct error *);

/* Takes an agent out of a stored team. Its picks stay, with no profile. */
void team_drop_agent(json_t *team, const char *agent);

#endif
