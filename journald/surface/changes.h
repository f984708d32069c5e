/* The turns whose events mgmtd makes cards of changes from. */
#ifndef JOURNALD_SURFACE_CHANGES_H
#define JOURNALD_SURFACE_CHANGES_H

#include "journald/request.h"

/*
 * {conversationId, before, turnId?}: the newest that began before that seq, as
 * {turn, conversation, first, through, more, directory?}. Or nothing.
 */
method_fn changes_turn;

#endif
