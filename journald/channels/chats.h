/*
 * A chat is a person, a group or a group's topic on one channel. It has a
 * current conversation with each agent that it has reached, and its earlier
 * ones still report to it.
 */
#ifndef JOURNALD_CHANNELS_CHATS_H
#define JOURNALD_CHANNELS_CHATS_H

#include "journald/channels/registry.h"

/* {channel, chat, body: {conversationId, topic?}} makes it the current one. */
method_fn chat_bind;

/* The chat of an arrival, which is made if need be. */
int64_t chat_of_arrival(const struct channel *, const json_t *arrival);

/* Each gives 0 if there is none. */
int64_t chat_current(int64_t chat, const char *agent);
int64_t chat_of_conversation(int64_t conversation);

/* The current conversation, or a new one. 0 if the agent has gone. */
int64_t chat_converse(struct request *, int64_t chat, const char *agent);

/* One with a live turn, which may be an earlier one; else the current one. */
int64_t chat_at_work(int64_t chat, const char *agent);

/* The next message starts a conversation, to which the schedules move. */
void chat_start_over(struct request *, int64_t chat, const char *agent);

/* A group has been given another id. */
void chat_move(
    struct request *, struct channel *, const char *from, const char *to);

/* Drops those that nothing refers to. */
void chats_sweep(int64_t channel);

/* Drops all that is known of them. Their conversations stay. */
void chats_forget_channel(int64_t channel);

#endif
