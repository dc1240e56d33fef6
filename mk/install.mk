# install and uninstall.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
MANDIR ?= $(PREFIX)/share/man

MAN_PAGES := $(wildcard man/*.[1357])
installed_page = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $1))/$(notdir $1)"
installed_in = $(foreach name,$(notdir $2),"$(DESTDIR)$1/$(name)")

# The loader finds a library in the system's folders only through its cache.
refresh_loader = $(if $(DESTDIR),,$(if $(filter /usr/%,$(LIBDIR)),-$(Q)ldconfig))

.PHONY: install uninstall
install: all
	$(Q)install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" $(PUBLIC_HEADERS)
	$(Q)install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/libmql.a $(BUILD)/$(SONAME)
	$(Q)ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libmql.so"
	$(Q)sed $(foreach name,PREFIX INCLUDEDIR LIBDIR VERSION LIBS,-e 's|@$(name)@|$($(name))|') \
	    mk/mql.pc.in | install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/mql.pc"
	$(Q)ln -sf mql.pc "$(DESTDIR)$(LIBDIR)/pkgconfig/libmql.pc"
	$(Q)$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) $(call installed_page,$(page)) &&) :
	$(refresh_loader)
	@echo "Installed under $(DESTDIR)$(PREFIX)"

uninstall:
	$(Q)$(RM) $(call installed_in,$(BINDIR),$(PROGRAMS))
	$(Q)$(RM) $(call installed_in,$(INCLUDEDIR),$(PUBLIC_HEADERS))
	$(Q)$(RM) $(call installed_in,$(LIBDIR),$(LIBRARIES))
	$(Q)$(RM) $(call installed_in,$(LIBDIR)/pkgconfig,mql.pc libmql.pc)
	$(Q)$(RM) $(foreach page,$(MAN_PAGES),$(call installed_page,$(page)))
	$(refresh_loader)
