#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/alloc.h"
#include "egressd/platform.h"

#include <cmocka.h>

#define GRAPH "https://graph.facebook.com"

static void
a_token_goes_only_to_its_platform(void **state)
{
	static const struct {
		const char *platform, *token, *path, *url;
	} cases[] = {
		{ "telegram", "1:a", "/bot{token}/getMe",
		    "https://api.telegram.org/bot1:a/getMe" },
		{ "telegram", "1:a", "/file/bot{token}/x?{token}",
		    "https://api.telegram.org/file/bot1:a/x?{token}" },
		{ "telegram", "1:a", "/bot9:b/sendMessage?text={token}", NULL },
		{ "telegram", "1:a", "/bot{token}.example/", NULL },
		{ "telegram", "1:a", "https://a.example/bot{token}/x", NULL },
		{ "telegram", "1:a/../x", "/bot{token}/getMe", NULL },
		{ "whatsapp", "a", "/v25.0/1", GRAPH "/v25.0/1" },
		{ "whatsapp", "a", GRAPH "/x", GRAPH "/x" },
		{ "whatsapp", "a", "https://lookaside.fbsbx.com/x",
		    "https://lookaside.fbsbx.com/x" },
		{ "whatsapp", "a", GRAPH ".a.example/", NULL },
		{ "whatsapp", "a", GRAPH "@a.example/", NULL },
		{ "whatsapp", "a", "http://lookaside.fbsbx.com/x", NULL },
		{ "whatsapp", "a", "", NULL },
		{ "whatsapp", "a", "/x\r\nHost: a.example", NULL },
		{ "whatsapp", "a\nb", "/v25.0/1", NULL },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		json_auto_t *asked = json_pack("{s:s}", "path", cases[i].path);
		target_auto target = { 0 };
		error_auto err = { 0 };
		int result = platform_target(platform_find(cases[i].platform),
		    NULL, asked, cases[i].token, &target, &err);

		if ((result == 0) != (cases[i].url != NULL))
			fail_msg("wrong verdict on %s", cases[i].path);
		if (result == 0)
			assert_string_equal(target.url, cases[i].url);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_token_goes_only_to_its_platform),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
