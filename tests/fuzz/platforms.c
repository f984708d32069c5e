/*
 * What a chat platform sends. The first line is an HTTP status, the second a
 * signature, and the rest JSON: an update, a webhook's body or query, or an
 * error. Every reader gets all of it.
 */
#include <stdlib.h>

#include "channeld/channels/adapter.h"
#include "channeld/channels/telegram.h"
#include "tests/fuzz/support/fuzz.h"

static bool
has_text(const json_t *object, const char *key)
{
	return is_text(json_get_string(object, key));
}

/* journald refuses a page with one bad arrival, which would come for ever. */
static void
check_arrival(const json_t *a)
{
	const json_t *attachment = json_object_get(a, "attachment");
	const json_t *press = json_object_get(a, "press");

	require(is_json(a) && has_text(a, "id") && has_text(a, "chat"));
	if (has_text(a, "movedTo") || has_text(a, "failure"))
		return;
	require(has_text(a, "sender") && json_get_integer(a, "at") >= 0);
	require(press != NULL ? has_text(press, "data") : has_text(a, "text"));
	require(attachment == NULL ||
	    (has_text(attachment, "id") && has_text(attachment, "name")));
}

static void
check_update(const json_t *update)
{
	json_auto_t *bot = json_pack(
	    "{s:i,s:s}", "id", 7, "username", "the_bot");
	json_auto_t *arrival = telegram_read_update(bot, update);

	if (arrival != NULL)
		check_arrival(arrival);
}

static void
check_webhook(const json_t *body)
{
	json_auto_t *connection = json_pack("{s:s}", "phoneNumberId", "1");
	json_auto_t *arrivals = whatsapp_adapter.read_webhook(connection, body);

	require(json_is_array(arrivals));
	for (size_t i = 0; i < json_array_size(arrivals); i++)
		check_arrival(json_array_get(arrivals, i));
}

/* The verify token must never stand in for a body's signature. */
static void
check_claim(const json_t *query, const char *signature)
{
	struct claim c = { 0 };

	if (!whatsapp_adapter.claim(query, signature, &c))
		return;
	require(is_text(c.proof));
	require(signature != NULL ? c.challenge == NULL : is_text(c.challenge));
	require(
	    strcmp(c.secret, signature ? "app-secret" : "verify-token") == 0);
}

static void
check_refusal(const struct adapter *a, int status, const json_t *body)
{
	json_auto_t *report = a->judge(status, body);

	require(json_is_object(report) && is_json(report));
	require(json_object_size(report) == 0 || has_text(report, "problem"));
	require(json_get_integer(report, "waitMs") >= 0);
	require(!json_get_bool(report, "final") || !has_text(report, "hold"));
}

void
fuzz(struct part input)
{
	int status = (int)(strtoul(as_string(next_line(&input)), NULL, 10) %
	    1000);
	const char *signature = as_text(next_line(&input));
	const json_t *value = as_json(input);

	check_update(value);
	check_webhook(value);
	check_claim(value, NULL);
	check_claim(value, signature);
	check_refusal(&telegram_adapter, status, value);
	check_refusal(&whatsapp_adapter, status, value);
}
