# make                       the programs, in bin/, and the libraries, in build/
# make demo                  build, then run the main job
# make test [ONLY=NAMES]     run the tests; with SANITIZE=1, under ASan and UBSan
# make bench [ONLY=NAMES]    measure speed and memory (docs/performance.md)
# make chaos [FAULTS=N]      strike several masters with faults, and check what they did
# make fuzz [ONLY=NAMES]     run each parser under libFuzzer, for SECONDS=600
# make soak, limits, races   keep a platform busy; try the limits; test under ThreadSanitizer
# make lint, make format     check the sources; lay out the C and the JavaScript
# make install, uninstall    PREFIX and DESTDIR say where
# make dist, make deb        the last commit as a tarball, and as Debian packages, in build/dist/
# make check-package         try both in a bare Debian system (tests/package/run)
#
# BUILD and BIN move the output, and V=1 shows each command in full. LAZY= links the network's
# libraries in the ordinary way (libcommon/io/lazy.h). HARDEN= leaves out the hardening flags.

VERSION := 0.1.0

ifdef SANITIZE
BUILD ?= build/sanitize
BIN ?= $(BUILD)/bin
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
BUILD ?= build
BIN ?= bin
CFLAGS ?= -O2 -g

# Debian's hardening, whatever CFLAGS says. A sanitizer cannot see into a fortified call.
HARDEN ?= $(if $(SANITIZE),,yes)
ifneq ($(HARDEN),)
HARDENING := -fstack-protector-strong -Wformat -Werror=format-security -Wdate-time
HARDENED_LINK := -Wl,-z,relro -Wl,-z,now
ifeq ($(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),)
HARDENING += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
endif
endif

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
BASE_CFLAGS := -I. -D_GNU_SOURCE -DMANTIS_VERSION='"$(VERSION)"' \
               -std=c17 -pthread -fPIC -fvisibility=hidden $(WARNINGS)
ALL_CFLAGS := $(BASE_CFLAGS) $(HARDENING) $(CPPFLAGS) $(SANITIZERS) $(CFLAGS)
ALL_LDFLAGS := -pthread $(SANITIZERS) $(CFLAGS) -Wl,--as-needed $(HARDENED_LINK) $(LDFLAGS)
LIBS := -lpcre2-8 -lm
CLIENT_LIBS := -lev -lcurl
NET_LIBS := $(CLIENT_LIBS) -lhttp_parser -lssl -lcrypto -lsnappy -lz -lzstd -lcsv -lrdkafka \
            -ljansson -lsqlite3 -lwslay
LAZY ?= $(if $(filter x86_64 aarch64,$(shell uname -m)),curl rdkafka ssl crypto snappy)
NET_PROGRAM_LIBS = $(filter-out $(LAZY:%=-l%),$(NET_LIBS)) $(LIBS) -ldl

sources_in = $(sort $(wildcard $(foreach folder,$1,$(folder)/*.c $(folder)/*/*.c)))
objects = $(patsubst %.c,$(BUILD)/%.o,$1)

NET_PROGRAMS := mantis-source mantis-sink mantis mantis-master mantis-agent mantis-checkpoint
PROGRAM_NAMES := mql mantis-stage $(NET_PROGRAMS)
FOLDERS := libcommon libpublish libjob $(patsubst mantis,mantis-cli,$(PROGRAM_NAMES)) tests examples
PROGRAMS := $(PROGRAM_NAMES:%=$(BIN)/%)
ARCHIVES := $(BUILD)/mql.a $(BUILD)/common.a
NET_ARCHIVES := $(BUILD)/job.a $(BUILD)/publish.a $(BUILD)/mql.a $(BUILD)/net.a $(BUILD)/common.a
SOURCES := $(call sources_in,$(FOLDERS))
MQL_SOURCES := $(filter-out mql/main.c,$(call sources_in,mql))

.PHONY: all demo clean
all: $(PROGRAMS)

include mk/rules.mk mk/libraries.mk mk/page.mk mk/install.mk mk/package.mk mk/arm64.mk \
        mk/bench.mk mk/test.mk mk/lint.mk mk/chaos.mk mk/fuzz.mk mk/soak.mk mk/limits.mk mk/races.mk

$(BUILD)/common.a: $(call objects,$(filter-out libcommon/net/%,$(call sources_in,libcommon)))
$(BUILD)/net.a: $(call objects,$(call sources_in,libcommon/net))
$(BUILD)/publish.a: $(call objects,$(call sources_in,libpublish))
$(BUILD)/mql.a: $(call objects,$(MQL_SOURCES))
$(BUILD)/job.a: $(call objects,$(call sources_in,libjob))

$(BIN)/mql: $(BUILD)/mql/main.o
$(BIN)/mantis: $(call objects,$(call sources_in,mantis-cli))
$(BIN)/mantis-master: $(call objects,$(call sources_in,mantis-master)) $(BUILD)/page-files.o
$(BIN)/mantis-agent: $(call objects,$(call sources_in,mantis-agent))
$(BIN)/mantis-checkpoint: $(call objects,$(call sources_in,mantis-checkpoint))
$(BIN)/mantis-source: $(call objects,$(call sources_in,mantis-source))
$(BIN)/mantis-stage: $(call objects,$(call sources_in,mantis-stage))
$(BIN)/mantis-sink: $(call objects,$(call sources_in,mantis-sink))

# Loading the network's libraries takes longer than many a query, so only its users link them.
$(BIN)/mql $(BIN)/mantis-stage: $(ARCHIVES)
	$(call link,$(CC) $(ALL_LDFLAGS),$(LIBS) -lcsv -ldl)
$(NET_PROGRAMS:%=$(BIN)/%): $(BUILD)/lazy-stubs.o $(NET_ARCHIVES)
	$(call link,$(CC) $(ALL_LDFLAGS),$(NET_PROGRAM_LIBS))

$(BUILD)/lazy-stubs.o: $(call objects,$(call sources_in,$(patsubst mantis,mantis-cli,$(NET_PROGRAMS)))) $(NET_ARCHIVES)
	$(call step,STUBS) CC=$(call quote,$(CC)) scripts/lazy-stubs '$(LAZY)' $^ >$(@:.o=.c) && \
	    $(CC) $(ALL_CFLAGS) -c -o $@ $(@:.o=.c)

demo: $(PROGRAMS)
	$(Q)$(WITH_PROGRAMS) bin/mantis-demo

clean:
	$(Q)$(RM) -r $(BUILD) $(PROGRAMS)
