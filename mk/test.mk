# make test. A suite is a bats file or a cmocka program; ONLY picks suites by name.

UNIT_TESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_TOOLS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
ALL_SUITES := $(sort $(wildcard tests/*.bats tests/*/*.bats)) $(sort $(UNIT_TESTS))
SUITES := $(filter $(if $(ONLY),$(foreach name,$(ONLY),%/$(name) %/$(name).bats),%),$(ALL_SUITES))

$(BUILD)/support.a: $(call objects,$(call sources_in,tests/support))

$(UNIT_TESTS) $(TEST_TOOLS): $(BUILD)/%: $(BUILD)/tests/%.o $(BUILD)/support.a $(NET_ARCHIVES)
	$(call link,$(CC) $(ALL_LDFLAGS),-lcmocka -ljansson -lrdkafka $(NET_LIBS) $(LIBS))

# These test a part of a program, which is in no archive.
$(BUILD)/unit/completeness: $(BUILD)/mantis-source/completeness.o
$(BUILD)/unit/when: $(BUILD)/mantis-source/kafka/when.o
$(BUILD)/unit/wishes: $(BUILD)/mantis-sink/sse/wishes.o

.PHONY: test test-programs
test-programs: all $(SUITES) $(TEST_TOOLS) $(ARM64_TOOLS) $(BENCH_TOOLS)
test: test-programs
	$(Q)$(WITH_PROGRAMS) MANTIS_TEST_CFLAGS='$(SANITIZERS)' tests/run $(SUITES)
