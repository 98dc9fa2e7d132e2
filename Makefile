# Each target first sets up what it needs in .venv. To choose the interpreter: make PYTHON=/path/to/python3
BIN := .venv/bin
READY := .venv/.ready
# Ray, which the tests need, has no build for a later Python yet.
SUITABLE := -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))'
SUPPORTED := -c 'import platform as p, sys; mac = p.mac_ver()[0]; \
	sys.exit(bool(mac) and (p.machine() != "arm64" or int(mac.split(".")[0]) < 14))'
PYTHON ?= $(shell for name in python3.14 python3 python; do \
	$$name $(SUITABLE) 2>/dev/null && echo $$name && break; done)

.PHONY: run setup test lint bench venv

run: $(READY)
	$(BIN)/automark run $(ARGS)

setup: $(READY)

# The two processes fill both cores, so further threads of torch or BLAS would only spin.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .

bench: $(READY)
	@for script in $$(grep -l '^if __name__ == "__main__"' benchmarks/*.py); do \
		echo "== $$script"; PYTHONPATH=. $(BIN)/python $$script || exit; done

$(READY): pyproject.toml constraints.txt .python-version
	@$(BIN)/python $(SUITABLE) 2>/dev/null && test -x $(BIN)/pip || $(MAKE) --no-print-directory venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	@touch $@

# Starts afresh, also where .venv was made with another Python.
venv:
	@"$(PYTHON)" $(SUITABLE) 2>/dev/null || { \
		echo "This needs Python 3.14. Install it, or name it: make PYTHON=/path/to/python3" >&2; exit 2; }
	@"$(PYTHON)" $(SUPPORTED) || { \
		echo "torch has no build for this system. It needs Linux, or macOS 14 or later on Apple silicon." >&2; exit 2; }
	@"$(PYTHON)" -m venv --clear .venv || { \
		echo "Python could not make .venv. On Debian or Ubuntu: apt-get install python3-venv" >&2; exit 2; }
