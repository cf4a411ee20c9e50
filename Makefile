PYTHON ?= python3
BIN := .venv/bin
# One process for each core. A file stays in one process, which builds its courses once.
PYTEST := $(BIN)/pytest --numprocesses=auto --dist=loadfile
# The tests start hundreds of processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-mysql lint translations

demo: .venv/base.installed
	$(BIN)/collusion-edx demo

# On SQLite. The browser tests need chromium on the PATH.
test: .venv/test.installed
	$(PYTEST)

# The database tests again on MySQL, and those with Redis and real workers. Needs mysqld and redis-server on the PATH.
test-mysql: .venv/test.installed .venv/mysql.installed
	TEST_DATABASE=mysql $(PYTEST)

lint: .venv/test.installed .venv/lint.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations collusion_edx --check --dry-run --settings=tests.settings

# Brings the catalogues up to date with the source and compiles them. Needs gettext.
translations: .venv/base.installed
	cd collusion_edx && ../$(BIN)/django-admin makemessages --all --symlinks --no-location --no-obsolete --no-wrap
	cd collusion_edx && ../$(BIN)/django-admin compilemessages

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The package with one of its extras, at the versions that an LMS with this Python pins.
.venv/%.installed: setup.py tests/constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint tests/constraints.txt --editable '.$(if $(filter base,$*),,[$*])'
	touch $@
