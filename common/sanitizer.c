/*
 * Linked into the programs of a SANITIZE=1 build, which the tests start by the
 * thousand. It is code because no environment passes into a sandbox.
 */
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

extern char edata[], end[];

/*
 * The runtime has 5 MiB of tables here, which it fills at random and reads
 * whole in search of leaks. One call costs less than two faults a page.
 */
static void __attribute__((constructor)) map_static_data(void)
{
	char *start = edata - (uintptr_t)edata % getpagesize();

	madvise(start, (uintptr_t)end - (uintptr_t)start, MADV_POPULATE_WRITE);
}

const char *__asan_default_options(void);

/*
 * Until this much has been freed, every allocation faults in new pages, which
 * each fork copies and the search for leaks walks. The default is 256.
 */
const char *
__asan_default_options(void)
{
	return "quarantine_size_mb=16";
}
