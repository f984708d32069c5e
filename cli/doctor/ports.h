/* Whether a running server answers on its ports, or a stopped one could bind
 * them. */
#ifndef CLI_DOCTOR_PORTS_H
#define CLI_DOCTOR_PORTS_H

#include <jansson.h>

void check_ports_answer(void);
void check_ports_exposed(const json_t *status);

/* config is the file of settings that the server would start with. */
void check_ports_free(const char *config);

#endif
