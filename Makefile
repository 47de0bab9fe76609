PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs lint pytest test

demo: .venv/installed-product
	$(BIN)/mgn demo

docs: .venv/installed
	$(BIN)/mkdocs build

test: .venv/installed
	$(MAKE) -j2 lint pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice $(BIN)/mypy
	$(BIN)/lint-imports

# A file's tests stay together, so that a model that they share is trained once.
# Tests start many processes, and each would compile any changed module again if it may not cache it.
pytest: .venv/installed
	$(BIN)/python -m compileall -q mgn parsers programs executor
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

.venv/installed: EXTRAS := [dev]
.venv/installed .venv/installed-product: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".$(EXTRAS)"
	$(BIN)/python -m compileall -q mgn parsers programs executor
	touch $@
