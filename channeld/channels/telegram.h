/* The part of Telegram's adapter that needs no I/O. */
#ifndef CHANNELD_CHANNELS_TELEGRAM_H
#define CHANNELD_CHANNELS_TELEGRAM_H

#include <jansson.h>

/* An update's arrival, or NULL if it is not for the bot, which getMe gave. */
json_t *telegram_read_update(const json_t *bot, const json_t *update);

#endif
