/*
 * The terminal on stdin. Its settings are put back on release, on a signal
 * that ends the program, and while the program is suspended.
 */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <stdbool.h>

#define CONTROL_C 0x03

enum terminal_mode {
	/* Lines, without echo. */
	TERMINAL_SECRET,

	/*
	 * Keys as they come, without echo, and pastes bracketed. Ctrl-C is a
	 * key too: as a signal it would also end the make(1) or the script
	 * that started the chat.
	 */
	TERMINAL_KEYS,

	/* Keys without echo, and a screen of its own with no cursor. */
	TERMINAL_SCREEN,

	/* Every byte as it is, both ways, for another terminal to interpret. */
	TERMINAL_RAW,
};

void terminal_take(enum terminal_mode);

/* Sets the mode again, after a library has set its own. */
void terminal_retake(void);
void terminal_release(void);

/* Whether the program was suspended or resized since the last call. */
bool terminal_disturbed(void);

#endif
