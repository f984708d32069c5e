# make fuzz: see docs/fuzzing.md. Each tests/fuzz/NAME.c is a target, and T=NAME
# chooses. FUZZ_SECONDS=N runs each for that long, in place of its fixed runs.

FUZZ_BUILD ?= build/fuzz
FUZZ_CC ?= clang
FUZZERS = $(basename $(notdir $(wildcard tests/fuzz/*.c)))

# The first word is the number of runs. The rest is the code that the target
# needs beside common/; whole folders would double the time that it takes to
# build.
FUZZ_FORMATS = $(wildcard agentd/provider/*.c) tests/fuzz/support/context.c
FUZZ_TOOLSET = journald/children/toolset.c
FUZZ_OUTPUT = $(addprefix toolbox/,excerpt.c lines.c)
FUZZ_TUNNEL = tests/fuzz/support/tunnel.c
FUZZ_TUNNEL_LINK = -Wl,--wrap=websocket_send,--wrap=websocket_backlog
FUZZ_STREAMS = $(FUZZ_TUNNEL) channeld/relay/response.c $(call sources,api)

fuzz_addresses = 20000 api/gate.c egressd/proxy.c egressd/secret.c
fuzz_archive = 1500 $(addprefix archive/,checksum.c interrupt.c layout.c \
	manifest.c reader.c writer.c)
fuzz_definitions = 10000 $(FUZZ_TOOLSET)
fuzz_engine = 10000 $(wildcard toolbox/drivers/*.c) toolbox/redact.c \
	$(addprefix toolbox/engine/,drivers.c render.c whole.c)
fuzz_frames = 20000 api/frames.c channeld/openai_request.c $(FUZZ_FORMATS)
fuzz_gateway = 5000 $(addprefix egressd/,route.c secret.c service.c \
	visitor.c)
fuzz_journal = 4000 $(filter-out %/main.c,$(call sources,journald))
fuzz_json = 20000 toolbox/input.c
fuzz_link = 5000
fuzz_markup = 600 $(wildcard channeld/channels/markup*.c)
fuzz_mcp = 2000 $(wildcard toolbox/mcp/*.c) toolbox/redact.c toolbox/result.c \
	toolbox/stdio.c agentd/provider/names.c $(FUZZ_OUTPUT)
fuzz_output = 1000 toolbox/live.c $(FUZZ_OUTPUT)
fuzz_patch = 20000 toolbox/patch.c toolbox/lines.c
fuzz_platforms = 5000 $(wildcard channeld/channels/markup*.c) \
	$(addprefix channeld/channels/,adapters.c inbound.c task.c \
	telegram.c whatsapp.c)
fuzz_preview = 10000 mgmtd/preview/reply.c
fuzz_provider = 10000 $(FUZZ_FORMATS)
fuzz_proxy = 2000 egressd/keyless/head.c egressd/keyless/relay.c \
	egressd/secret.c
fuzz_redact = 3000 toolbox/redact.c egressd/secret.c
fuzz_relayd = 1000 relayd/refusal.c relayd/streams.c $(FUZZ_STREAMS)
fuzz_relayed = 1000 channeld/relay/streams.c $(FUZZ_STREAMS)
fuzz_response = 2000 channeld/relay/response.c
fuzz_session = 10000 import/session.c import/values.c
fuzz_settings = 3000 supervisor/config.c common/settings_file.c
fuzz_sse = 10000
fuzz_text = 10000 cli/display.c $(addprefix journald/,children/scan.c \
	search/words.c title_text.c)
fuzz_toolbox = 1000 $(FUZZ_FORMATS) $(FUZZ_TOOLSET) \
	$(filter-out %/main.c %/model.c,$(call sources,agentd))
fuzz_tunnel = 5000 $(FUZZ_TUNNEL)
fuzz_values = 20000 api/log_pages.c api/model_page.c api/paging.c \
	$(addprefix egressd/,measure.c retry_after.c script.c)
fuzz_web = 5000 $(filter-out %/main.c,$(call sources,web))
fuzz_wildcard = 20000 toolbox/wildcard.c

.PHONY: fuzz fuzz-coverage $(FUZZERS:%=fuzz-run-%)

FUZZ_STEERING = -fsanitize=fuzzer -fno-sanitize-coverage=stack-depth
FUZZ_SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
FUZZ_COUNTERS = -fprofile-instr-generate -fcoverage-mapping
FUZZ_CHOSEN = $(call chosen,$(FUZZERS))

# clang takes a long SQL literal in an array for a missing comma.
FUZZ_VARIABLES = CC='$(FUZZ_CC)' CPPFLAGS=-Wno-string-concatenation

fuzz:
	$(call require_areas,$(FUZZERS))
	@scripts/install-packages fuzz
	@$(MAKE) -k $(FUZZ_VARIABLES) BUILD=$(FUZZ_BUILD) CFLAGS='-O1 -g1' \
	    MODE_FLAGS='$(FUZZ_STEERING) $(FUZZ_SANITIZERS)' \
	    $(FUZZ_CHOSEN:%=fuzz-run-%)

fuzz-coverage:
	$(call require_areas,$(FUZZERS))
	@scripts/install-packages fuzz
	@$(MAKE) $(FUZZ_VARIABLES) BUILD=$(FUZZ_BUILD)/coverage CFLAGS=-O0 \
	    MODE_FLAGS='$(FUZZ_STEERING) $(FUZZ_COUNTERS)' \
	    $(FUZZ_CHOSEN:%=$(FUZZ_BUILD)/coverage/fuzzers/%)
	@tests/fuzz/coverage $(FUZZ_BUILD) $(FUZZ_CHOSEN)

# Only a new path through the product counts as progress.
$(BUILD)/obj/tests/fuzz/%.o: override MODE_FLAGS := \
	$(filter-out $(FUZZ_STEERING),$(MODE_FLAGS))

$(FUZZERS:%=fuzz-run-%): fuzz-run-%: $(BUILD)/fuzzers/%
	@tests/fuzz/run $(BUILD) $* $(firstword $(fuzz_$*)) $(FUZZ_SECONDS)

fuzz_objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter %.c,$(fuzz_$(1))) \
	$(addprefix tests/fuzz/,$(1).c support/fuzz.c support/mutator.c \
	support/time.c))

$(BUILD)/fuzzers/web: FUZZ_LINK = -Wl,--wrap=download
$(addprefix $(BUILD)/fuzzers/,relayd relayed tunnel): \
	FUZZ_LINK = $(FUZZ_TUNNEL_LINK)

# A fixed address, because clang 14's ASan cannot start at some random ones.
$(BUILD)/fuzzers/%: HARDENING = -no-pie -Wl,--as-needed,--gc-sections
$(BUILD)/fuzzers/%: $$(call fuzz_objects,$$*) $(BUILD)/lib/common.a
	$(call link,$(FUZZ_LINK))
