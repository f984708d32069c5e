#include <string.h>

#include "cli/converse.h"
#include "cli/display.h"
#include "cli/editor.h"
#include "cli/output.h"
#include "cli/queue.h"
#include "cli/transcript.h"
#include "common/alloc.h"
#include "common/json.h"
#include "common/text.h"

/* What follows the word, if the line starts with it. */
static char *
after_word(const char *line, const char *word)
{
	size_t length = strlen(word);

	if (strncmp(line, word, length) != 0 ||
	    strchr(" \t\n", line[length]) == NULL)
		return NULL;
	return text_trim(line + length);
}

static void
attach(struct chat *chat, const char *typed,
    int (*add)(struct attachments *, const char *, struct error *))
{
	error_auto err = { 0 };

	if (*typed == '\0')
		attach_clear(&chat->attachments);
	else if (add(&chat->attachments, typed, &err) < 0)
		output_note("%s", err.msg);
	output_note("attachments for the next message: %zu",
	    attach_count(&chat->attachments));
}

static void
list_queue(const struct chat *chat)
{
	error_auto err = { 0 };

	if (chat->cursor.conversation == NULL)
		output_note("no message waits");
	else if (queue_print(chat->cursor.command, talk_conversation_id(chat),
		     &err) < 0)
		output_note("%s", err.msg);
}

/* Prompts once. NULL if the line was no message; it may have been a command. */
static char *
read_message(struct chat *chat, bool idle, const char **when_busy)
{
	const struct prompt prompt = { TRANSCRIPT_PROMPT,
		.wanted = idle ? talk_is_current : NULL, .arg = chat,
		.keeps_typing = true };
	char_auto *line = NULL;

	chat->cursor.left = editor_read(chat->cursor.editor, &prompt, &line) ==
	    EDITED_END;
	if (line == NULL)
		return NULL;

	char_auto *path = after_word(line, "/attach");
	char_auto *source = after_word(line, "/reference");
	char_auto *queued = after_word(line, "/queue");
	char_auto *steering = after_word(line, "/steer");
	*when_busy = queued ? "queue" : steering ? "steer" : chat->when_busy;
	if (path != NULL)
		attach(chat, path, attach_typed);
	else if (source != NULL)
		attach(chat, source, attach_reference);
	else if (*(queued ?: steering ?: line) == '\0')
		list_queue(chat);
	else
		return xstrdup(queued ?: steering ?: line);
	fflush(stdout);
	return NULL;
}

static void
typed_in_turn(struct cursor *cursor)
{
	struct chat *chat = (struct chat *)cursor;
	const char *when_busy;
	char_auto *text = read_message(chat, false, &when_busy);
	error_auto err = { 0 };

	if (text != NULL &&
	    talk_interject(chat, text, when_busy ?: "steer", &err) < 0)
		output_note("%s", err.msg);
}

static void
greet(const struct chat *chat)
{
	const char *title = json_get_string(chat->cursor.conversation, "title");

	output_note("talking to %s (%s)", json_get_string(chat->agent, "name"),
	    json_get_string(chat->choices, "model") ?:
						      json_get_string(
							  json_object_get(chat->agent, "config"), "model"));
	if (title != NULL)
		output_note("continuing \"%s\"", title);
	output_note("Ctrl-C cancels a turn, Ctrl-D leaves");
	output_note("type during a turn to %s; also /queue TEXT, /attach FILE",
	    chat->when_busy ?: "steer");
}

static void
take_leave(const struct chat *chat)
{
	const char *id = json_get_string(chat->cursor.conversation, "id");

	if (id == NULL)
		return;
	char_auto *start = display_id(id);
	output_note("go on with 'muster chat %s --conversation %s'",
	    json_get_string(chat->agent, "name"), start);
}

int
converse(struct chat *chat, struct error *err)
{
	editor_auto *editor = editor_new();

	chat->cursor.control = TURN_KEYS;
	chat->cursor.editor = editor;
	chat->cursor.typed = typed_in_turn;
	greet(chat);
	for (enum turn_end end = talk_follow_running(chat, err);;) {
		char_auto *text = NULL;
		const char *when_busy = NULL;

		if (output_flush(err) < 0)
			return -1;
		if (end != TURN_COMPLETED)
			output_note("%s", err->msg);
		fputc('\n', stderr);
		while (text == NULL && !chat->cursor.left && !chat->may_go_on)
			text = read_message(chat, true, &when_busy);
		if (chat->cursor.left)
			break;
		end = TURN_COMPLETED;
		if (!talk_is_current(chat))
			end = talk_follow_queue(chat, end, err);
		if (text != NULL && end != TURN_COMPLETED)
			output_note("%s", err->msg);
		if (text != NULL)
			end = talk_follow_queue(
			    chat, talk_say(chat, text, when_busy, err), err);
	}
	take_leave(chat);
	return 0;
}
