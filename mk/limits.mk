# make limits: tries the limits of mantis-limits(7) at their defaults, in about 3 GB of memory.

.PHONY: limits lint-limits
limits: $(PROGRAMS)
	$(Q)$(WITH_PROGRAMS) tests/limits/trial.py --real

lint: lint-limits
lint-limits:
	$(Q)mypy --strict --cache-dir $(BUILD)/lint/mypy-limits tests/limits
