PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(BIN)/python" -m pip install $(PIP_OPTIONS) --quiet --disable-pip-version-check
TRIFORCE := cd demo && "$(BIN)/triforce"

.PHONY: demo test lint bench

# Plays the practice cartridge, or the real game if TRIFORCE_ROM is set. It ends on the real game's samples.
demo: .venv/.product
	rm -rf demo && mkdir demo
	$(TRIFORCE) record
	$(TRIFORCE) rescore --scheme pbrs
	$(TRIFORCE) hunt --scheme hybrid --scenario overworld --seconds 10 || test $$? = 1
	$(TRIFORCE) train --steps 2000000
	$(TRIFORCE) tune --scheme hybrid --scenario overworld --steps 200000 --minutes 1 --out repaired.toml
	$(TRIFORCE) report runs
	$(TRIFORCE) rescore samples --scheme flat --scheme scaled --scheme pbrs
	$(TRIFORCE) report samples --scheme flat --scheme scaled --scheme pbrs

# Tests of the real game run when TRIFORCE_TEST_ROM or TRIFORCE_ROM names your dump of it.
test: .venv/.development
	"$(BIN)/python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.development
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: .venv/.development
	"$(BIN)/python" benchmarks/run.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | .venv/pyvenv.cfg
	$(INSTALL) --editable .
	touch $@

.venv/.development: pyproject.toml | .venv/pyvenv.cfg
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.product
