#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "common/alloc.h"
#include "common/json.h"
#include "journald/teams/routing.h"

#include <cmocka.h>

#define ANN "{\"profile\":\"ann\"}"
#define ANN_SMALL "{\"profile\":\"ann\",\"model\":\"s\"}"
#define BO "{\"profile\":\"bo\",\"thinking\":\"high\"}"

static void
a_task_goes_to_its_pick_or_to_nobody(void **state)
{
	static const struct {
		const char *entry, *picks[2]; /* routine, then hard */
	} cases[] = {
		{ "{\"normal\":" ANN "}", { ANN, ANN } },
		{ "{\"normal\":" ANN_SMALL ",\"hard\":" BO "}",
		    { ANN_SMALL, BO } },
		{ "{\"normal\":" ANN ",\"hard\":{}}", { ANN, "null" } },
		{ "{\"hard\":" BO "}", { "null", BO } },
		{ "{\"normal\":{\"profile\":\"gone\"}}", { "null", "null" } },
		{ "{}", { "null", "null" } },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		json_auto_t *team = json_pack("{s:[ss],s:{s:o}}", "members",
		    "bo", "ann", "assign", "docs",
		    json_loads(cases[i].entry, 0, NULL));

		for (int hard = 0; hard < 2; hard++) {
			char_auto *pick = json_text(
			    routing_pick(team, "docs", hard) ?: json_null());

			assert_string_equal(pick, cases[i].picks[hard]);
		}
		assert_null(routing_pick(team, "review", false));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_task_goes_to_its_pick_or_to_nobody),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
