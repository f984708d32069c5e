/* What the programs that serve a terminal agree on. */
#ifndef COMMON_TERMINALS_H
#define COMMON_TERMINALS_H

#include <stdbool.h>
#include <stddef.h>

#define TERMINALS_MAX 32

/* Of its latest output, how much a terminal keeps. */
#define TERMINAL_KEPT ((size_t)256 * 1024)

/* The most columns, and the most rows. */
#define TERMINAL_SIDE_MAX 1000

/*
 * A toolbox's name starts with its conversation's key, by which the proxy asks
 * about its hosts. A terminal's starts with the negative of its own key.
 */
static inline bool
is_terminal_toolbox(const char *name)
{
	return *name == '-';
}

#endif
