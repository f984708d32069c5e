/*
 * The toolbox's way out: a listener on its own loopback, which it lends to the
 * proxy once a command connects. While no proxy has it, connections wait.
 */
#ifndef TOOLBOX_NETWORK_H
#define TOOLBOX_NETWORK_H

#include <stdbool.h>

/* Listens, and sets the variables that send commands there. */
void network_open(void);

/*
 * A keyed service's address, as a program can use it without a proxy. The
 * caller frees it. Any other address is only copied.
 */
char *network_direct_url(const char *url);

/* Has a port of the toolbox's loopback lead to that of the server's. */
void network_forward(int port);

/* Whether a port is one of those, or the proxy's. */
bool network_leads_out(int port);

/*
 * Frees a result's text, and returns it with notes of what the proxy has
 * refused since the last result: clients seldom show why.
 */
char *network_annotate_take(char *text);

#endif
