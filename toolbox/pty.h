/*
 * The one program of a terminal's toolbox, on a PTY. Its latest output is kept
 * here, and read by offset, so no reader need be remembered.
 */
#ifndef TOOLBOX_PTY_H
#define TOOLBOX_PTY_H

#include "common/control.h"
#include "common/record.h"

/*
 * Starts the "command" of the supervisor's "variables", if it has one. news
 * runs when there is more for a pty_read that found nothing.
 */
void pty_start(const struct control_message *, void (*news)(void));
bool pty_serves(void);

/* Why the program could not be started, or NULL. */
const struct error *pty_problem(void);

/* Collects ended processes. All others are killed when the program ends. */
bool pty_is_running(void);

/* Each fills in the reply's head and its bytes; see docs/links.md. */
typedef int pty_fn(const struct record *, json_t *head, struct evbuffer *bytes,
    struct error *);
pty_fn pty_read, pty_write, pty_resize;

#endif
