VERSION := 0.1.0

BUILD ?= build
BIN ?= bin
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
ALL_CPPFLAGS = -I. -D_GNU_SOURCE -DMANTIS_VERSION='"$(VERSION)"' $(CPPFLAGS)
ALL_CFLAGS = -std=c17 -pthread -fPIC -fvisibility=hidden $(WARNINGS) $(CFLAGS)
LIBS := -lpcre2-8 -lm

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))

COMMON_OBJECTS := $(call objects,$(wildcard libcommon/*/*.c))
MQL_OBJECTS := $(call objects,$(filter-out mql/main.c,$(wildcard mql/*.c mql/*/*.c)))
ARCHIVES := $(BUILD)/mql.a $(BUILD)/common.a
PROGRAMS := $(addprefix $(BIN)/,mql mantis-source mantis-stage mantis-sink)

.PHONY: all clean
all: $(PROGRAMS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/common.a: $(COMMON_OBJECTS)
$(BUILD)/mql.a: $(MQL_OBJECTS)
$(ARCHIVES):
	$(RM) $@
	$(AR) rcs $@ $^

$(BIN)/mql: $(BUILD)/mql/main.o $(ARCHIVES)
$(BIN)/mantis-source: $(call objects,$(wildcard mantis-source/*.c)) $(ARCHIVES)
$(BIN)/mantis-stage: $(call objects,$(wildcard mantis-stage/*.c)) $(ARCHIVES)
$(BIN)/mantis-sink: $(call objects,$(wildcard mantis-sink/*.c)) $(ARCHIVES)
$(PROGRAMS):
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

clean:
	$(RM) -r $(BUILD) $(PROGRAMS)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
