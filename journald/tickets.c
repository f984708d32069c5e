#include "journald/tickets.h"
#include "common/clock.h"
#include "common/sql.h"
#include "journald/devices.h"

#define LIFE_MS 30000
#define TICKETS_MAX 10000

/* The front daemon makes the ticket, and tells us only a digest of it. */
int
ticket_issue(struct request *req, struct error *err)
{
	const char *ticket;
	json_int_t device = 0;

	if (json_read(req->params, err, "{s:s,s?I!}", "ticket", &ticket,
		"device", &device) < 0)
		return -1;
	sql_run("DELETE FROM ticket WHERE expires_at <= ?", "i", req->now);
	if (sql_number("SELECT count(*) FROM ticket", "") >= TICKETS_MAX)
		return fail(err, ERR_UNAVAILABLE,
		    "%d tickets are unspent; try again in 30 seconds",
		    TICKETS_MAX);

	sql_run("INSERT INTO ticket VALUES (?, ?, ?)", "sii", ticket,
	    req->now + LIFE_MS, (int64_t)device);
	return reply_take(req,
	    json_pack(
		"{s:s}", "expiresAt", timestamp_of(req->now + LIFE_MS).text));
}

/* Gives the pass of the device that got it, or else whether it is valid. */
int
ticket_redeem(struct request *req, struct error *err)
{
	const char *ticket;

	if (json_read(req->params, err, "{s:s!}", "ticket", &ticket) < 0)
		return -1;

	int64_t device = sql_number(
	    "SELECT device FROM ticket WHERE digest = ?", "s", ticket);
	bool spent = sql_run(
	    "DELETE FROM ticket WHERE digest = ? AND expires_at > ?", "si",
	    ticket, req->now);

	if (spent && device != 0)
		return reply_take(
		    req, json_pack("{s:o*}", "pass", device_pass(device)));
	return reply_take(req, json_pack("{s:b}", "valid", spent));
}
