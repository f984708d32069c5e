/* The operator makes a conversation with choices of its own, or changes them.
 */
#ifndef JOURNALD_PROJECTS_CHOICES_H
#define JOURNALD_PROJECTS_CHOICES_H

#include "journald/request.h"

/* {body}, and {id, body}. Each replies with the conversation. */
method_fn choices_create, choices_change;

#endif
