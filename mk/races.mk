# make races [ONLY=NAMES]: the suites that use threads, under ThreadSanitizer.

THREADED_SUITES := threads exec exec-connectors and publish-library kafka-source kafka-sink meter \
                   checkpoint-stages checkpoint-queues agent-confine lookup gateway etcd
C11_THREADS := $(BUILD)/tests/races/c11_threads.o

.PHONY: races
races: $(C11_THREADS)
	$(Q)$(MAKE) test SANITIZE=thread SANITIZERS=-fsanitize=thread BUILD=$(BUILD)/races \
	    BIN=$(BUILD)/races/bin CFLAGS='-O1 -g1' LDFLAGS='$(abspath $(C11_THREADS)) -rdynamic' \
	    ONLY=$(call quote,$(or $(ONLY),$(THREADED_SUITES)))
