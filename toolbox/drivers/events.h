/* The common events that most drivers emit. A NULL leaves its member out. */
#ifndef TOOLBOX_DRIVERS_EVENTS_H
#define TOOLBOX_DRIVERS_EVENTS_H

#include "toolbox/engine/driver.h"

void emit_session(struct engine *, const char *state, const char *id);

/* The session cannot go on, which fails the turn and ends the program. */
void emit_closed(struct engine *, const char *error);

/* The same, with the remedy for a login or key that is missing or refused. */
void emit_logged_out(struct engine *, const char *said);

/* It has nothing to show, but is not stuck. */
void emit_alive(struct engine *);

/* type is "delta", "thinking" or "text". */
void emit_text(struct engine *, const char *type, const char *text,
    const char *message_id, json_int_t block);

void emit_tool_start(
    struct engine *, const char *id, const char *name, json_t *input);
void emit_tool_end(struct engine *, const char *id, const char *output,
    bool failed, json_t *details);

/* From the engine's own steps, whose text is in the member text_key. */
void emit_plan(struct engine *, const json_t *steps, const char *text_key);

void emit_activity(
    struct engine *, const char *id, const char *phase, const char *title);
void emit_lifecycle(
    struct engine *, const char *kind, const char *phase, const char *reason);
void emit_steer(struct engine *, const char *id, const char *outcome);

/* Whether a model call that failed with this HTTP status may yet succeed. */
bool status_is_retryable(json_int_t status);

/* A string itself, or the texts in a list of content blocks. To be freed. */
char *content_text(const json_t *content);

#endif
