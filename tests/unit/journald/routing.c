#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "journald/channels/routing.h"
#include "tests/unit/quoted.h"

#include <cmocka.h>

#define TO(agent, condition, lists) \
	"{'agentId':'" agent "','condition':" condition lists "}"
#define ANYONE "{'type':'default'}"
#define OPEN TO("a", ANYONE, "")

/* The caller is 7, @Ann, in the chat -1. */
static void
rules_apply_in_dashs_order(void **state)
{
	static const struct {
		const char *more, *routing;
		enum standing standing;
		const char *agent;
		bool accepted;
	} cases[] = {
		{ "", OPEN, STANDING_STRANGER, NULL, false },
		{ "", OPEN, STANDING_ALLOWED, "a", true },
		{ "'public':true,", OPEN, STANDING_GUEST, "a", false },
		{ "'allowedUsers':['7'],", OPEN, STANDING_ALLOWED, "a", false },
		{ "'allowedUsers':['ann'],", OPEN, STANDING_ALLOWED, "a",
		    false },
		{ "'allowedUsers':['@Ann'],", OPEN, STANDING_ALLOWED, "a",
		    false },
		{ "'allowedUsers':['8'],'public':true,", OPEN, STANDING_GUEST,
		    "a", false },
		{ "'allowedUsers':['8'],", OPEN, STANDING_ALLOWED, "a", true },
		{ "'allowedUsers':['8'],",
		    TO("a", ANYONE, ",'allowList':['7']"), STANDING_STRANGER,
		    NULL, false },
		{ "'adapter':'whatsapp','allowedUsers':['8'],",
		    TO("a", ANYONE, ",'allowList':['7']"), STANDING_ALLOWED,
		    "a", false },
		{ "'adapter':'whatsapp','allowedUsers':['Ann'],", OPEN,
		    STANDING_STRANGER, NULL, false },
		{ "'globalDenyList':['7'],", OPEN, STANDING_IGNORED, NULL,
		    true },
		{ "'globalDenyList':['Ann'],", OPEN, STANDING_ALLOWED, "a",
		    true },
		{ "", "", STANDING_IGNORED, NULL, true },
		{ "", TO("b", "{'type':'sender','ids':['7']}", "") "," OPEN,
		    STANDING_ALLOWED, "b", false },
		{ "", TO("b", "{'type':'sender','ids':['-1']}", "") "," OPEN,
		    STANDING_ALLOWED, "a", true },
		{ "", TO("b", "{'type':'group','ids':['-1']}", "") "," OPEN,
		    STANDING_ALLOWED, "b", true },
		{ "", TO("b", "{'type':'group','ids':['-1']}", ""),
		    STANDING_STRANGER, NULL, false },
		{ "", TO("b", ANYONE, ",'denyList':['7']") "," OPEN,
		    STANDING_IGNORED, NULL, true },
		{ "", TO("b", ANYONE, ",'allowList':['Ann']") "," OPEN,
		    STANDING_IGNORED, NULL, true },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		char_auto *text = xasprintf(
		    "{'adapter':'telegram',%s'routing':[%s]}", cases[i].more,
		    cases[i].routing);
		json_auto_t *config = quoted_json(text);
		const char *agent = NULL;

		if (routing_judge(config,
			&(struct caller){ "7", "Ann", "-1", cases[i].accepted },
			&agent) != cases[i].standing)
			fail_msg("wrong standing under %s", text);
		if (cases[i].agent != NULL)
			assert_string_equal(agent, cases[i].agent);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rules_apply_in_dashs_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
