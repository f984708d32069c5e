/*
 * An engine's output, through every driver and on into clients' events. The
 * first line is the engine's name, and may go on with " resumed". Of the other
 * lines, "!" and a word is what the user does next. The rest are printed, with
 * each @ for the id of the latest request.
 */
#include <stdlib.h>

#include "tests/fuzz/support/fuzz.h"
#include "toolbox/engine/driver.h"
#include "toolbox/engine/feed.h"
#include "toolbox/engine/render.h"
#include "toolbox/redact.h"

#define SPEC                                                                  \
	"{\"command\":[\"none\"],\"cwd\":\"/w\",\"home\":\"/h\",\"model\":"   \
	"\"m\",\"thinking\":\"off\",\"tier\":\"workspace\",\"instructions\":" \
	"\"Be brief.\",\"options\":{},\"mcp\":{\"name\":\"lead\",\"url\":"    \
	"\"http://127.0.0.1:1/\",\"token\":\"t\",\"tools\":[\"board\"]}}"
#define IMAGES "[{\"mediaType\":\"image/png\",\"data\":\"AAAA\"}]"

/* As much of the host as a driver can count on. */
static struct {
	const struct driver *driver;
	struct engine engine;
	json_t *events, *cards, *latest_id;
	bool ready, running, gone;
} run;

void
feed_add_take(json_t *item)
{
	require(json_get_string(item, "type") != NULL);

	char_auto *text = json_text(item);
	require(is_text(text) && strlen(text) <= RECORD_MAX);
	json_decref(item);
}

int64_t
feed_turn(void)
{
	return 1;
}

static void
write_line(json_t *line)
{
	json_t *id = json_object_get(line, "request_id");

	if (json_object_get(line, "method") != NULL)
		id = json_object_get(line, "id");
	if (id != NULL) {
		json_decref(run.latest_id);
		run.latest_id = json_incref(id);
	}
	require(line == NULL || json_is_object(line));
	json_decref(line);
}

static void
emit(json_t *event)
{
	require(json_is_object(event));
	json_array_append_new(run.events, event);
}

static void
end_turn(const json_t *end)
{
	char_auto *text = render_end(end);

	require(is_text(text));
	run.running = false;
}

static void
take_event(json_t *event)
{
	if (json_get_equals(event, "type", "session")) {
		run.ready |= json_get_equals(event, "state", "ready");
		run.gone = !json_get_equals(event, "state", "ready") &&
		    !json_get_equals(event, "state", "starting");
	} else if (json_get_equals(event, "type", "request/opened"))
		json_array_append_new(
		    run.cards, json_string(json_get_string(event, "id")));
	if (run.running && json_get_equals(event, "type", "turn/end"))
		end_turn(event);
	else if (run.running)
		render_event(event);
}

static void
answer(const char *decision)
{
	json_auto_t *given = json_pack(
	    "{s:s,s:s}", "decision", decision, "value", "1");
	const char *id = json_string_value(json_array_get(run.cards, 0));

	run.driver->respond(&run.engine, id ?: "none", given);
	json_array_remove(run.cards, 0);
}

static void
act(const char *word)
{
	const struct driver *d = run.driver;
	bool compacts = strcmp(word, "compact") == 0 && d->compact != NULL;
	bool shows = strcmp(word, "image") == 0;

	if (compacts || shows || strcmp(word, "turn") == 0) {
		if (!run.ready || run.running)
			return;
		run.running = true;
		render_begin();
		if (compacts)
			d->compact(&run.engine);
		else
			d->send_turn(&run.engine, "Hello",
			    shows ? as_json(part_of_string(IMAGES)) : NULL);
	} else if (run.running && strcmp(word, "stop") == 0)
		d->interrupt_turn(&run.engine);
	else if (run.running && strcmp(word, "steer") == 0 && d->steer != NULL)
		d->steer(&run.engine, "1", "Left");
	else
		answer(word);
}

static void
print(struct part line)
{
	buffer_auto *out = evbuffer_new();
	error_auto err = { 0 };

	for (size_t i = 0; i < line.size; i++)
		if (line.data[i] == '@' && run.latest_id != NULL)
			json_write(out, run.latest_id);
		else
			evbuffer_add(out, line.data + i, 1);

	json_auto_t *value = json_parse(
	    buffer_bytes(out), evbuffer_get_length(out), &err);
	if (json_is_object(value))
		run.driver->receive(&run.engine, value);
}

static void
converse(struct part script)
{
	run.driver->open_session(&run.engine);
	while (script.size > 0 && !run.gone) {
		struct part line = next_line(&script);

		if (line.size > 0 && line.data[0] == '!')
			act(as_string(line) + 1);
		else
			print(line);
		for (size_t i = 0; i < json_array_size(run.events) && !run.gone;
		     i++)
			take_event(json_array_get(run.events, i));
		json_array_clear(run.events);
		run.driver->has_session(&run.engine);
	}
	if (run.running)
		end_turn(NULL);
}

static void
drive(const struct driver *d, const json_t *spec, struct part script)
{
	json_auto_t *arguments = json_array();
	json_auto_t *variables = json_object();
	json_auto_t *files = json_object();
	json_auto_t *events = json_array();
	json_auto_t *cards = json_array();
	error_auto err = { 0 };

	run = (typeof(run)){ d,
		{ spec, xcalloc(1, d->state_size), write_line, emit },
		.events = events, .cards = cards };
	if (d->launch(&run.engine,
		&(struct launch){ arguments, variables, files }, &err) == 0)
		converse(script);
	d->dispose(&run.engine);
	free(run.engine.state);
	json_decref(run.latest_id);
}

void
fuzz(struct part input)
{
	const char *head = as_text(next_line(&input));
	json_t *spec = as_json(part_of_string(SPEC));

	if (!redact_is_needed())
		redact_learn("hunter2");
	json_object_set_new(
	    spec, "engine", json_stringn(head, strcspn(head, " ")));
	if (strstr(head, " resumed") != NULL)
		json_object_set_new(spec, "session", json_string("s"));
	for (size_t i = 0; driver_at(i) != NULL; i++)
		drive(driver_at(i), spec, input);
}
