# The front door. CMake does the building.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# The system's Python, which is the one that apt installs pytest for.
PYTHON ?= /usr/bin/python3
CHECKED := -DJOBVITALS_TESTS=ON -DJOBVITALS_WERROR=ON -DJOBVITALS_WEB=ON
MAKEFLAGS += --no-print-directory

.PHONY: build install demo demo-dashboard test test-build lint format bench hardware-kit clean

build:
	cmake -S . -B build $(CMAKE_FLAGS)
	cmake --build build --parallel $(JOBS) --target jobvitals jobstats

install: build
	cmake --install build --prefix "$(PREFIX)"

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
	cmake --build build --parallel $(JOBS)

test:
	@scripts/install-packages build web plot test browser slurm
	scripts/fetch-references
	scripts/fetch-pythons
	@$(MAKE) test-build
	cmake -S . -B build/sanitized $(CHECKED) -DJOBVITALS_SANITIZE=ON -DJOBVITALS_WEB=OFF
	cmake --build build/sanitized --parallel $(JOBS)
	cd build/sanitized && ctest --output-on-failure
	scripts/make-python-env
	$(PYTHON) -m pytest -m alone
	$(PYTHON) -m pytest -m "not alone" --numprocesses 3 --dist loadfile

lint:
	@scripts/install-packages build web test lint
	scripts/fetch-references
	cmake -S . -B build $(CHECKED)
	scripts/make-python-env tools
	scripts/lint

format:
	scripts/lint --fix

bench:
	@scripts/install-packages build web test browser bench
	@$(MAKE) test-build
	scripts/fetch-references
	$(PYTHON) bench/cost.py
	PYTHONPATH=build/references/python:tests/e2e $(PYTHON) bench/report.py
	$(PYTHON) bench/profile.py
	PYTHONPATH=tests/e2e $(PYTHON) bench/ingest.py
	scripts/make-python-env
	build/python-env/bin/python bench/notebook.py

hardware-kit: build
	tests/hardware/make-kit build/hardware-kit

clean:
	rm -rf build
