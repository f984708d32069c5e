/* Whether the agents have what they need. These ask a running server. */
#ifndef CLI_DOCTOR_AGENTS_H
#define CLI_DOCTOR_AGENTS_H

#include <jansson.h>

/* Keys too. Only providers that have a key or serve an agent are asked. */
void check_providers(const json_t *agents);

void check_engines(const json_t *agents);
void check_workspaces(const json_t *agents);

#endif
