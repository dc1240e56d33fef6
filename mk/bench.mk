# make bench. tests/bench/run describes its settings.

BENCH_TOOLS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

$(BENCH_TOOLS): $(BUILD)/%: $(BUILD)/tests/%.o $(BUILD)/common.a
	$(call link,$(CC) $(ALL_LDFLAGS),-lm)

.PHONY: bench
bench: $(PROGRAMS) $(BENCH_TOOLS)
	$(Q)$(WITH_PROGRAMS) tests/bench/run $(ONLY)
