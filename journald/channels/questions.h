/* A turn's requests, as a chat's buttons show and answer them. */
#ifndef JOURNALD_CHANNELS_QUESTIONS_H
#define JOURNALD_CHANNELS_QUESTIONS_H

#include "journald/request.h"

/* For a request that has been stored, and for one that has been answered. */
void question_opened(struct request *, const char *id);
void question_settled(struct request *, const char *id);

/* Whether the conversation, or a sub-agent of it, waits for an answer. */
bool question_is_pending(int64_t conversation);

/* True if the arrival was taken as the answer to a question. */
bool question_take_words(
    struct request *, int64_t conversation, const json_t *arrival);

void question_take_press(struct request *, int64_t chat, const json_t *arrival);
void question_refuse_press(
    struct request *, int64_t chat, const json_t *arrival);

#endif
