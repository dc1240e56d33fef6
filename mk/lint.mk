# make lint and make format. A C file that has passed is not looked at again until it, or a header
# that it includes, changes.

LINT := $(BUILD)/lint
C_FILES = $(shell find $(wildcard $(FOLDERS)) -name '*.[ch]')
PAGE_SCRIPTS := $(filter %.js,$(PAGE_FILES))
SHELL_BY_NAME_OR_FIRST_LINE := FILENAME ~ /\.(bats|bash|sh)$$/ || /^\#!.*[ \/](ba)?sh/
SHELL_FILES = $(shell find $(wildcard .ci bin/mantis-demo completion debian scripts tests examples) -type f \
                -exec awk '$(SHELL_BY_NAME_OR_FIRST_LINE) { print FILENAME } { nextfile }' {} +)

.PHONY: lint lint-format lint-shell lint-man lint-page lint-warnings lint-tidy format
lint: lint-format lint-shell lint-man lint-page lint-chaos lint-warnings lint-tidy
lint-warnings: $(SOURCES:%.c=$(LINT)/%.o) $(ARM64_SOURCES:%.c=$(LINT)/arm64/%.o)
lint-tidy: $(SOURCES:%.c=$(LINT)/%.tidy) \
           $(patsubst %.c,$(LINT)/arm64/%.tidy,$(filter libcommon/event/% libcommon/json/seek.c,$(ARM64_SOURCES)))

lint-format: | packages
	$(Q)clang-format --dry-run -Werror $(C_FILES) $(PAGE_SCRIPTS)

lint-shell: | packages
	$(Q)shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

# The pages refer to each other, and need not be installed.
lint-man: | packages
	$(Q)! stdbuf -oL mandoc -Tlint $(MAN_PAGES) </dev/null 2>&1 | grep -vE 'referenced manual not found|outdated mandoc.db'

lint-page: $(LINT)/page.checked
$(LINT)/page.checked: $(PAGE_SCRIPTS) $(addprefix mantis-master/page/,tsconfig.json types.d.ts) | packages
	$(call step,TSC) tsc --project mantis-master/page && touch $@

format: | packages
	$(Q)clang-format -i $(C_FILES) $(PAGE_SCRIPTS)

# Examples and tests may include the public headers by their installed names.
$(patsubst %.c,$(LINT)/%.o,$(filter examples/% tests/%,$(SOURCES))): | $(PUBLIC_HEADERS)

# A whole compilation, because some warnings come from the optimiser.
$(LINT)/%.o: %.c $(BUILD)/flags
	$(call compile,$(CC) $(ALL_CFLAGS) -I$(BUILD)/include -Werror)

$(LINT)/arm64/%.o: %.c $(BUILD)/flags
	$(call compile,$(ARM64_CC) -Werror)

# An object that was itself built with -Werror has passed already. Examples and fixtures have none.
ifneq ($(filter -Werror,$(CFLAGS)),)
BUILT_SOURCES := $(filter-out examples/% tests/fixtures/%,$(SOURCES))
$(BUILT_SOURCES:%.c=$(LINT)/%.o): $(LINT)/%.o: $(BUILD)/%.o
	$(Q)mkdir -p $(@D) && touch $@
endif

# $(call tidy,COMPILER,FLAGS). The compiler only lists the headers.
tidy = $(call step,TIDY) scripts/tidy $(call quote,$1) $< $(BASE_CFLAGS) $2 && touch $@
TIDY_FLAGS := $(CPPFLAGS) -I$(BUILD)/include

$(LINT)/%.tidy: %.c $(LINT)/%.o .clang-tidy
	$(call tidy,$(CC) -D_GNU_SOURCE -I. $(TIDY_FLAGS),$(TIDY_FLAGS))

$(LINT)/arm64/%.tidy: %.c $(LINT)/arm64/%.o .clang-tidy
	$(call tidy,$(firstword $(ARM64_CC)) -D_GNU_SOURCE -I.,--target=aarch64-linux-gnu)

-include $(wildcard $(SOURCES:%.c=$(LINT)/%.d) $(ARM64_SOURCES:%.c=$(LINT)/arm64/%.d))
