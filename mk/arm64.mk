# On x86-64 the scanner is also built for arm64, so that tests can run its NEON code under qemu.

ifeq ($(shell uname -m),x86_64)

# The user's flags and the sanitizers are for the host's compiler.
ARM64_CC := aarch64-linux-gnu-gcc $(BASE_CFLAGS) -O2 -g

# table.c is left out because it needs xxHash.
ARM64_SOURCES := $(filter-out libcommon/base/table.c, \
                   $(call sources_in,libcommon/base libcommon/vector libcommon/json libcommon/event))
ARM64_TOOLS := $(BUILD)/arm64/scan-probe

$(BUILD)/arm64/%.o: %.c $(BUILD)/flags
	$(call compile,$(ARM64_CC))

$(BUILD)/arm64/common.a: override AR := aarch64-linux-gnu-ar
$(BUILD)/arm64/common.a: $(ARM64_SOURCES:%.c=$(BUILD)/arm64/%.o)

$(ARM64_TOOLS): $(BUILD)/arm64/%: $(BUILD)/arm64/tests/tools/%.o $(BUILD)/arm64/common.a
	$(call link,$(ARM64_CC) -static,-lm)

-include $(wildcard $(SOURCES:%.c=$(BUILD)/arm64/%.d))

endif
