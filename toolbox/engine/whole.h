/* What is too large for an event goes to the journal whole, ahead of it. */
#ifndef TOOLBOX_ENGINE_WHOLE_H
#define TOOLBOX_ENGINE_WHOLE_H

#include <jansson.h>

/* Feeds the text, and gives the number that it is kept by; 0 if too large. */
json_int_t whole_keep(const char *text);

#endif
