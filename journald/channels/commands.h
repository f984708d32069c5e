/* The commands that the server answers in a chat, in the agent's place. */
#ifndef JOURNALD_CHANNELS_COMMANDS_H
#define JOURNALD_CHANNELS_COMMANDS_H

#include "journald/request.h"

bool command_is_known(const json_t *arrival);

/* Whether it may overtake the messages that wait. */
bool command_is_urgent(const json_t *arrival);

/* False if it has to wait for the conversation's turns to end. */
bool command_run(
    struct request *, int64_t key, int64_t chat, const json_t *arrival);

#endif
