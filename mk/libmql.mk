# libmql: the language without the programs' I/O driver, and what it needs of libcommon.

OBJCOPY ?= objcopy
SONAME := libmql.so.0
LIBRARIES := $(BUILD)/libmql.a $(BUILD)/$(SONAME) $(BUILD)/libmql.so
PUBLIC_HEADERS := $(BUILD)/include/mql.h $(BUILD)/include/mantis-call.h

all: $(LIBRARIES) $(PUBLIC_HEADERS)

# Visibility means nothing to a static link. Merged into one object, the hidden names can be made
# local, and so cannot clash with a user's.
$(BUILD)/libmql.o: $(call objects,$(filter-out mql/run/%,$(MQL_SOURCES))) $(BUILD)/common.a
	$(call link,$(CC) -r -nostdlib)
	$(Q)$(OBJCOPY) --localize-hidden $@

$(BUILD)/libmql.a: $(BUILD)/libmql.o

# clang leaves a sanitizer's symbols for the program to supply.
SHARED_LDFLAGS := -shared -Wl,-soname,$(SONAME) $(if $(SANITIZE),,-z defs)
$(BUILD)/$(SONAME): $(BUILD)/libmql.o
	$(call link,$(CC) $(SHARED_LDFLAGS) $(ALL_LDFLAGS),$(LIBS))

$(BUILD)/libmql.so: | $(BUILD)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

# The headers as users see them, with no private one beside them.
$(BUILD)/include/mql.h: mql/mql.h
$(BUILD)/include/mantis-call.h: mantis-stage/mantis-call.h
$(PUBLIC_HEADERS):
	$(call step,COPY) cp $< $@
