# Each target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint format bench-check

demo: .venv/base.stamp
	$(BIN)/termsieve demo

test: .venv/test.stamp
	$(BIN)/python -m pytest -n auto --maxprocesses 8

bench-check: .venv/bench.stamp
	$(BIN)/python bench/check.py

lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror kernels/* tests/emulator/native/*
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/test.stamp
	$(BIN)/python scripts/write_stub.py
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i kernels/* tests/emulator/native/*

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/test.stamp: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	touch $@ .venv/base.stamp

.venv/bench.stamp: pyproject.toml .venv/test.stamp
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python -m pip install --quiet --no-deps "libmultilabel==0.10.*"
	touch $@
