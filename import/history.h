/* What clients saw of a conversation: its turns, messages and entries. */
#ifndef IMPORT_HISTORY_H
#define IMPORT_HISTORY_H

#include "import/conversation.h"

/*
 * Adds their rows, with Dash's sequence numbers. A turn that was left running
 * is ended as Dash's next start would have ended it.
 */
int history_add(struct conversation *, struct error *);

#endif
