/*
 * Linked into the programs of a SANITIZE=1 build, which the tests start by the
 * thousand.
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
