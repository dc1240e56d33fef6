# install and uninstall.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
MANDIR ?= $(PREFIX)/share/man
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/mantis
BASHDIR ?= $(DATADIR)/bash-completion/completions
# Debian's zsh looks in site-functions only under /usr/local.
ZSHDIR ?= $(DATADIR)/zsh/$(if $(wildcard $(DATADIR)/zsh/vendor-completions),vendor-completions,site-functions)

MAN_PAGES := $(wildcard man/*.[1357])

# These keep their places in the tree, so that their links to each other hold.
GUIDE_FILES := $(wildcard README.md CONTRIBUTING.md docs/*.md docs/*.png docs/*.svg examples/* \
                          deploy/Containerfile deploy/*/*)
SERVICE_FILES := $(filter deploy/systemd/% deploy/nomad/%,$(GUIDE_FILES))
GUIDE_FOLDERS := $(filter-out ./,$(sort $(dir $(GUIDE_FILES))))

installed_guide = "$(DESTDIR)$(DOCDIR)/$1"
installed_page = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $1))/$(notdir $1)"
installed_in = $(foreach name,$(notdir $2),"$(DESTDIR)$1/$(name)")

# The manual and the OpenAPI file are installed apart from the guides, so links to them become text.
UNLINK := s|\[([^]]*)\]\((\.\./)?man/[^)]*\)|\1|g; \
          s|\[docs/openapi.yaml\]\([^)]*\)|$(DATADIR)/mantis/openapi.yaml|

# The loader finds a library in the system's folders only through its cache.
refresh_loader = $(if $(DESTDIR),,$(if $(filter /usr/%,$(LIBDIR)),-$(Q)ldconfig))

# pkg-config knows each library both with and without its "lib".
install_library = install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/lib$1.a $(BUILD)/lib$1.so.0 && \
    ln -sf lib$1.so.0 "$(DESTDIR)$(LIBDIR)/lib$1.so" && \
    sed $(foreach place,PREFIX INCLUDEDIR LIBDIR VERSION,-e 's|@$(place)@|$($(place))|') \
        -e 's|@NAME@|$1|; s|@SUMMARY@|$($1_SUMMARY)|; s|@LIBS@|$($1_LIBS)|' mk/library.pc.in | \
    install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/$1.pc" && \
    ln -sf $1.pc "$(DESTDIR)$(LIBDIR)/pkgconfig/lib$1.pc"

.PHONY: install uninstall
install: all
	$(Q)install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" $(PUBLIC_HEADERS)
	$(Q)$(foreach name,$(LIBRARY_NAMES),$(call install_library,$(name)) &&) :
	$(Q)$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) $(call installed_page,$(page)) &&) :
	$(Q)$(foreach name,$(PROGRAM_NAMES),install -D -m 644 completion/mantis.bash "$(DESTDIR)$(BASHDIR)/$(name)" &&) :
	$(Q)install -D -m 644 -t "$(DESTDIR)$(ZSHDIR)" completion/_mantis
	$(Q)install -D -m 644 -t "$(DESTDIR)$(DATADIR)/mantis" docs/openapi.yaml
	$(Q)for file in $(GUIDE_FILES); do \
	    install -D -m "$$([ -x $$file ] && echo 755 || echo 644)" $$file \
	        $(call installed_guide,$$file) || exit; \
	done
	$(Q)cd "$(DESTDIR)$(DOCDIR)" && sed -i 's|/usr/local/bin/|$(BINDIR)/|' $(SERVICE_FILES)
	$(Q)cd "$(DESTDIR)$(DOCDIR)" && sed -i -E '$(UNLINK)' $(filter %.md,$(GUIDE_FILES))
	$(refresh_loader)
	@echo "Installed under $(DESTDIR)$(PREFIX)"

uninstall:
	$(Q)$(RM) $(call installed_in,$(BINDIR),$(PROGRAMS))
	$(Q)$(RM) $(call installed_in,$(INCLUDEDIR),$(PUBLIC_HEADERS))
	$(Q)$(RM) $(call installed_in,$(LIBDIR),$(LIBRARIES))
	$(Q)$(RM) $(call installed_in,$(LIBDIR)/pkgconfig,$(LIBRARY_NAMES:=.pc) $(LIBRARY_NAMES:%=lib%.pc))
	$(Q)$(RM) $(foreach page,$(MAN_PAGES),$(call installed_page,$(page)))
	$(Q)$(RM) $(call installed_in,$(BASHDIR),$(PROGRAM_NAMES)) $(call installed_in,$(ZSHDIR),_mantis)
	$(Q)$(RM) $(call installed_in,$(DATADIR)/mantis,docs/openapi.yaml)
	$(Q)$(RM) $(foreach file,$(GUIDE_FILES),$(call installed_guide,$(file)))
	$(Q)for folder in $(foreach folder,$(GUIDE_FOLDERS) deploy/,$(call installed_guide,$(folder))) \
	    "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(DATADIR)/mantis"; do \
	    [ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; \
	done
	$(refresh_loader)
