PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs test

demo: .venv/installed-product
	$(BIN)/mgn demo

docs: .venv/installed
	$(BIN)/mkdocs build

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

.venv/installed: EXTRAS := [dev]
.venv/installed .venv/installed-product: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".$(EXTRAS)"
	touch $@
