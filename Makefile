# Each target first sets up what it needs in .venv. To choose the interpreter: make PYTHON=/path/to/python3
BIN := .venv/bin
READY := .venv/.ready
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python3.14 python; do \
	$$name $(NEW_ENOUGH) 2>/dev/null && echo $$name && break; done)

.PHONY: run setup test lint bench

run: $(READY)
	$(BIN)/automark run $(ARGS)

setup: $(READY)

test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .

bench: $(READY)
	@for script in $$(grep -l '^if __name__ == "__main__"' benchmarks/*.py); do \
		echo "== $$script"; PYTHONPATH=. $(BIN)/python $$script || exit; done

$(READY): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	@touch $@

$(BIN)/pip:
	@"$(PYTHON)" $(NEW_ENOUGH) 2>/dev/null || { \
		echo "This needs Python 3.11 or newer. Install it, or name it: make PYTHON=/path/to/python3" >&2; exit 2; }
	@"$(PYTHON)" -m venv .venv || { \
		echo "Python could not make .venv. On Debian or Ubuntu: apt-get install python3-venv" >&2; exit 2; }
