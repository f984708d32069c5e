VERSION = 0.1.0

# SANITIZE=1 builds with ASan and UBSan, in a folder of its own.
ifdef SANITIZE
BUILD ?= build/sanitize
CFLAGS ?= -Og -g1
# Linked statically, the two share one copy of their tables.
MODE_FLAGS = -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -static-libasan -static-libubsan
else
BUILD ?= build
CFLAGS ?= -O2 -g
# These follow the builder's flags, and so win. Fortification needs the
# optimiser, which is added to CFLAGS that leave it off.
OPTIMISED = $(filter-out -O0,$(lastword $(filter -O%,$(CFLAGS))))
FORTIFY = $(if $(findstring _FORTIFY_SOURCE=3,$(CPPFLAGS) $(CFLAGS)),3,2)
MODE_FLAGS = $(if $(OPTIMISED),,-Og) \
	-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=$(FORTIFY) \
	-fstack-protector-strong -fstack-clash-protection
endif

MAKEFLAGS += --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wno-unused-parameter $(WERROR)
LANGUAGE = -std=gnu11 -I. -isystem /usr/include/libxml2 -D_GNU_SOURCE \
	-DMUSTER_VERSION='"$(VERSION)"'
HARDENING = -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections

# --as-needed leaves each program with only those that it calls.
LIBRARIES = -levent_openssl -levent_extra -levent_core -ljansson -lsodium \
	-lsqlite3 -lcurl -lssl -lcrypto -lwslay -lseccomp -linih -ledit \
	-lunistring -lyaml -larchive -lhttp_parser -lxml2 -lmd4c -lqrencode \
	-lpthread -lm

DAEMONS = journald mgmtd channeld egressd agentd toolbox
PROGRAMS = $(BUILD)/bin/musterd $(BUILD)/bin/muster $(BUILD)/bin/muster-relayd \
	$(DAEMONS:%=$(BUILD)/libexec/muster/muster-%) \
	$(BUILD)/libexec/muster/muster-archive \
	$(BUILD)/libexec/muster/muster-import \
	$(BUILD)/libexec/muster/muster-web
FOLDERS = common api supervisor cli archive import web relayd $(DAEMONS)

sources = $(wildcard $(1)/*.c $(1)/*/*.c)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(call sources,$(1)))
SHARED = $(BUILD)/lib/api.a $(BUILD)/lib/common.a

.PHONY: all programs run bench clean
.SECONDEXPANSION:
.SECONDARY:
.DELETE_ON_ERROR:

all: programs
programs: $(PROGRAMS)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(MODE_FLAGS) \
	    -fPIE -ffunction-sections -MMD -MP -c -o $@ $<

$(BUILD)/obj/journald/engines/upkeep.o: journald/engines/install.sh
$(BUILD)/obj/journald/prices.o: etc/prices.conf
$(BUILD)/obj/toolbox/drivers/pi.o: toolbox/drivers/pi.js
$(BUILD)/obj/journald/children/checkouts.o: journald/children/checkout.sh
$(BUILD)/obj/toolbox/drivers/zcode_session.o: toolbox/drivers/zcode_role.sh
$(BUILD)/obj/journald/projects/worktrees.o: journald/projects/worktree.sh

$(BUILD)/lib/%.a: $$(call objects,$$*)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) rcs $@ $^

# Sandboxes may run as another user, whatever the builder's umask.
define link
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(MODE_FLAGS) $(LDFLAGS) $(HARDENING) -o $@ $^ \
	    $(LIBRARIES) $(1)
	@chmod 755 $@
endef

$(BUILD)/bin/musterd: $(call objects,supervisor) $(SHARED)
	$(link)

$(BUILD)/bin/muster: $(call objects,cli) $(SHARED)
	$(link)

$(BUILD)/bin/muster-relayd: $(call objects,relayd) $(SHARED)
	$(link)

$(BUILD)/libexec/muster/muster-%: $$(call objects,$$*) $(SHARED)
	$(link)

$(PROGRAMS): $(if $(SANITIZE),$(BUILD)/obj/common/sanitizer.o)

# tests/unit/FOLDER/NAME.c is linked with that folder's code.
UNIT_TESTS = $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*/*.c))

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/lib/$$(*D).a $(SHARED)
	$(call link,-lcmocka -lnanomsg)

run:
	@scripts/install-packages build
	@+$(console_if_possible)
	@$(MAKE) programs
	@scripts/run $(BUILD)/bin

# ROWS chooses rows; BENCH_FLAGS can name another server. See bench/README.md.
bench:
	@scripts/install-packages bench
	@$(MAKE) SANITIZE= console
	@node bench/run.mjs --build $(BUILD) --rows '$(ROWS)' $(BENCH_FLAGS)

clean:
	rm -rf build

include console/targets.mk
-include tests/targets.mk
-include install.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
