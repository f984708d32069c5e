# install, uninstall and deb, and the tests of what they make.
# docs/install.md explains them.

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),,$(PREFIX))/etc
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions

# musterd looks in ../libexec/muster, so the build's layout is kept.
INSTALLED_PROGRAMS = $(PROGRAMS:$(BUILD)/%=%)

# Each is SOURCE:DESTINATION. The settings are the operator's once installed.
SETTINGS = etc/muster.conf:$(SYSCONFDIR)/muster/muster.conf \
	etc/muster-relayd.default:$(SYSCONFDIR)/default/muster-relayd
FILES = $(foreach page,$(wildcard man/*.[1-9]), \
	    $(page):$(PREFIX)/share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	etc/muster.service:$(PREFIX)/lib/systemd/system/muster.service \
	etc/muster.sysusers:$(PREFIX)/lib/sysusers.d/muster.conf \
	etc/muster-relayd.service:$(PREFIX)/lib/systemd/system/muster-relayd.service \
	etc/muster-relayd.sysusers:$(PREFIX)/lib/sysusers.d/muster-relayd.conf \
	etc/muster.apparmor:$(PREFIX)/share/muster/muster.apparmor \
	etc/completion/candidates:$(PREFIX)/libexec/muster/completion-candidates \
	etc/completion/muster.bash:$(PREFIX)/share/bash-completion/completions/muster \
	etc/completion/muster.zsh:$(ZSH_COMPLETIONS)/_muster \
	etc/team.yaml:$(PREFIX)/share/doc/muster/examples/team.yaml \
	etc/nginx.conf:$(PREFIX)/share/doc/muster/examples/nginx.conf

source_of = $(firstword $(subst :, ,$(1)))
destination_of = "$(DESTDIR)$(lastword $(subst :, ,$(1)))"

$(if $(word 2,$(PREFIX))$(if $(filter /%,$(PREFIX)),,relative), \
    $(if $(filter install uninstall,$(MAKECMDGOALS)), \
	$(error PREFIX must be an absolute path without blanks)))

# By a rename, so that nothing ever runs half of a program.
define install_program
	@install -D -m 755 $(BUILD)/$(1) "$(DESTDIR)$(PREFIX)/$(1).new"
	@mv -f "$(DESTDIR)$(PREFIX)/$(1).new" "$(DESTDIR)$(PREFIX)/$(1)"

endef

define install_file
	@sed -e 's|@PREFIX@|$(PREFIX)|g' -e 's|@SYSCONFDIR@|$(SYSCONFDIR)|g' \
	    $(call source_of,$(1)) | \
	    install -D -m $(if $(findstring /libexec/muster/,$(1)),755,644) \
	    /dev/stdin $(call destination_of,$(1))

endef

define install_settings
	@[ -e $(call destination_of,$(1)) ] || \
	    install -D -m 644 $(call source_of,$(1)) $(call destination_of,$(1))

endef

define uninstall_settings
	@if cmp -s $(call source_of,$(1)) $(call destination_of,$(1)); then \
	    rm $(call destination_of,$(1)); \
	elif [ -e $(call destination_of,$(1)) ]; then \
	    echo Kept $(call destination_of,$(1))", which has been edited."; \
	fi

endef

.PHONY: install uninstall deb check-install guest

# With DESTDIR a package is being made, and its builder provides what it needs.
install:
	$(if $(DESTDIR),,@scripts/install-packages build)
	$(if $(DESTDIR),,@+$(console_if_possible))
	@$(MAKE) programs
	$(foreach program,$(INSTALLED_PROGRAMS),$(call install_program,$(program)))
	$(foreach file,$(FILES),$(call install_file,$(file)))
	$(foreach file,$(SETTINGS),$(call install_settings,$(file)))
	@echo "Installed in $(DESTDIR)$(PREFIX)." \
	    "A server that is running moves to it with: muster upgrade"

uninstall:
	@rm -f $(INSTALLED_PROGRAMS:%="$(DESTDIR)$(PREFIX)/%") \
	    $(foreach file,$(FILES),$(call destination_of,$(file)))
	$(foreach file,$(SETTINGS),$(call uninstall_settings,$(file)))
	@for folder in $(PREFIX)/libexec/muster $(PREFIX)/share/muster \
	    $(PREFIX)/share/doc/muster/examples $(PREFIX)/share/doc/muster \
	    $(SYSCONFDIR)/muster; do \
	    [ ! -d "$(DESTDIR)$$folder" ] || \
	    rmdir --ignore-fail-on-non-empty "$(DESTDIR)$$folder" || exit; \
	done
	@echo "Removed from $(DESTDIR)$(PREFIX). No data directory was touched."

DEB_BUILD ?= build/deb
DEB_SOURCES = Makefile install.mk README.md $(FOLDERS) debian docs etc man \
	console/targets.mk scripts/embed-console $(CONSOLE)

deb:
	@scripts/install-packages deb
	@$(MAKE) console-files
	@scripts/build-deb $(DEB_BUILD) $(VERSION) $(DEB_SOURCES)

# SUITE chooses the guest's Debian release. One guest at a time, so no xdist.
SUITE ?= bookworm
GUEST_ENV = MUSTER_DEB_BUILD=$(DEB_BUILD) MUSTER_SUITE=$(SUITE)

check-install:
	$(call require_areas,$(call areas,tests/install))
	@scripts/install-packages install
	@$(MAKE) deb
	@$(GUEST_ENV) $(PYTHON) -m pytest -q $(PYTEST_FLAGS) \
	    $(call files,tests/install)

guest:
	@scripts/install-packages install
	@$(MAKE) deb
	@$(GUEST_ENV) PYTHONPATH=tests $(PYTHON) -m install

SCRIPTS += debian/muster.postinst debian/muster.postrm \
	debian/muster-relayd.postrm \
	tests/install/make-image etc/completion/candidates \
	etc/completion/muster.bash
