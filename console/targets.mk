# Only `make console` needs Node.js. mgmtd embeds whatever that last built.

CONSOLE = build/console
CONSOLE_SOURCES = $(shell find console -name node_modules -prune -o -type f \
	! -name schema.d.ts -print)
NODE_MODULES = console/node_modules/.package-lock.json

console_if_possible = $(MAKE) console-files || \
	echo "Going on without the console, which needs Node.js 18 and npm." >&2

.PHONY: console console-files

console: console-files
	@$(MAKE) programs

console-files:
	@scripts/install-packages console
	@$(MAKE) $(CONSOLE)/index.html CONSOLE_IS_WANTED=1

$(NODE_MODULES): console/package-lock.json
	@cd console && npm ci --silent

ifdef CONSOLE_IS_WANTED
$(CONSOLE)/index.html: $(NODE_MODULES) $(CONSOLE_SOURCES)
	@echo "VITE  $(@D)"
	@cd console && node_modules/.bin/vite build --logLevel warn
endif

$(BUILD)/assets.c: scripts/embed-console $(wildcard $(CONSOLE)/index.html)
	@mkdir -p $(@D)
	@scripts/embed-console $(CONSOLE) $(BUILD)/assets >$@

$(BUILD)/libexec/muster/muster-mgmtd: $(BUILD)/obj/$(BUILD)/assets.o
