# The front door. CMake does the building.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# Not taken from the environment, where clusters set it for other purposes.
ARCH := $(shell uname -m)
# The system's Python, which is the one that apt installs pytest for.
PYTHON ?= /usr/bin/python3
CHECKED := -DJOBVITALS_TESTS=ON -DJOBVITALS_WERROR=ON -DJOBVITALS_WEB=ON
SANITIZED := $(CHECKED) -DJOBVITALS_SANITIZE=ON
BENCHES ?= cost slowdown gates accuracy diagnosis reading history wide_job report notebook profile profile_peers ptrace runtimes suspended_tasks agent ingest many_jobs panel_times job_lists alerts
MAKEFLAGS += --no-print-directory

.PHONY: build install demo demo-dashboard check test test-setup test-build references pythons python-env
.PHONY: lint lint-setup linters format bench hardware-kit clean
.PHONY: dist test-dist

build:
	cmake -S . -B build $(CMAKE_FLAGS)
	cmake --build build --parallel $(JOBS) --target jobvitals jobstats jobvitals_api manual

install: build
	cmake --install build --prefix "$(PREFIX)"

dist:
	JOBS=$(JOBS) scripts/make-dist $(ARCH)

test-dist: dist
	scripts/test-dist

demo:
	@scripts/install-packages build web plot
	@$(MAKE) build
	@scripts/demo build/demo

demo-dashboard:
	@scripts/install-packages build web
	@$(MAKE) build CMAKE_FLAGS="$(CMAKE_FLAGS) -DJOBVITALS_WEB=ON -DJOBVITALS_CLUSTER=ON"
	@scripts/demo-dashboard build/demo-dashboard

test-build:
	cmake -S . -B build $(CHECKED)
	MAKEFLAGS=--no-print-directory cmake --build build --parallel $(JOBS)

references pythons linters:
	scripts/fetch-$@

python-env:
	scripts/make-python-env tools

test-setup:
	@scripts/install-packages build web plot test browser slurm mpi systemd corpus alerts
	@$(MAKE) --jobs=4 test-build references pythons python-env

check:
	@scripts/install-packages build web plot test
	@$(MAKE) test-build references
	cd build && ctest --output-on-failure --parallel $(JOBS)
	$(PYTHON) -m pytest --quiet -m quick --numprocesses $(JOBS) --dist loadfile

test: test-setup
	scripts/make-python-env
	cmake -S . -B build/sanitized $(SANITIZED)
	PYTHON=$(PYTHON) JOBS=$(JOBS) scripts/run-tests

lint-setup:
	@scripts/install-packages build web test lint
	@$(MAKE) references python-env linters
	cmake -S . -B build/lint $(CHECKED) -DJOBVITALS_WEB=OFF

lint: lint-setup
	scripts/lint

format: linters
	scripts/lint --fix

bench:
	@scripts/install-packages build web test browser bench corpus languages
	@$(MAKE) test-build references
	cmake --build build --target bench
	scripts/make-python-env
	@$(MAKE) --jobs=1 $(BENCHES:%=run-bench-%)

run-bench-notebook: PYTHON = build/python-env/bin/python
run-bench-%:
	PYTHONPATH=build/references/python:tests/e2e:tests/corpus $(PYTHON) bench/$*.py

.PHONY: fuzz stress
fuzz:
	@scripts/install-packages build web test fuzz
	@$(MAKE) test-build
	cmake -S . -B build/fuzz $(SANITIZED) -DJOBVITALS_WEB=OFF -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link
	cmake --build build/fuzz --parallel $(JOBS) --target fuzz
	PYTHONPATH=tests/e2e $(PYTHON) tests/fuzz/run.py $(FUZZ)

stress:
	@scripts/install-packages build web plot test stress
	@$(MAKE) test-build references python-env
	scripts/make-python-env
	cmake -S . -B build/threads $(CHECKED) -DJOBVITALS_WEB=OFF -DCMAKE_C_FLAGS=-fsanitize=thread
	cmake --build build/threads --parallel $(JOBS) --target jobvitals jobstats
	$(PYTHON) -m pytest tests/stress $(STRESS)

.PHONY: test-cluster
test-cluster:
	@scripts/install-packages build web test cluster
	@$(MAKE) test-build references
	JOBVITALS_TEST_SUITES="$(SUITE)" $(PYTHON) -m pytest tests/cluster --numprocesses 2 --dist loadgroup $(CLUSTER)

.PHONY: test-aarch64
test-aarch64:
	@scripts/install-packages build web aarch64
	JOBS=$(JOBS) tests/aarch64/run $(PAGES)

.PHONY: test-schedulers
test-schedulers:
	@scripts/install-packages build web plot test schedulers
	@$(MAKE) test-build references
	$(PYTHON) -m pytest tests/schedulers $(SCHEDULERS)

.PHONY: test-pprof
test-pprof:
	@scripts/install-packages build web test languages
	@$(MAKE) test-build references
	$(PYTHON) -m pytest tests/pprof

.PHONY: test-runtimes
test-runtimes:
	@scripts/install-packages build web test browser
	@$(MAKE) test-build references pythons python-env
	scripts/make-python-env
	scripts/fetch-runtimes
	$(PYTHON) -m pytest tests/runtimes $(RUNTIMES)

hardware-kit: build
	tests/hardware/make-kit build/hardware-kit

clean:
	rm -rf build
