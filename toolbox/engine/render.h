/* Makes the events that clients know out of a driver's, and feeds them. */
#ifndef TOOLBOX_ENGINE_RENDER_H
#define TOOLBOX_ENGINE_RENDER_H

#include <jansson.h>

void render_begin(void);

/* An event of another type, or a malformed one, is passed over. */
void render_event(json_t *event);

/* The server's own words, in square brackets. */
void render_note(const char *text);

/* Closes what is open, and gives the turn's final text, to be freed. */
char *render_end(const json_t *turn_end);

/* A string of at most max bytes, cut with a mark if need be. NULL gives "". */
json_t *render_fit(const char *text, size_t max);

#endif
