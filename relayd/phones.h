/* Lets a phone's request into its server's tunnel, or refuses it. */
#ifndef RELAYD_PHONES_H
#define RELAYD_PHONES_H

#include "api/exchange.h"

void phone_serve(struct exchange *, const char *address);

#endif
