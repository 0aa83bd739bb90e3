# `make PYTHON=python3.13 ...` chooses the interpreter when .venv is first set up.
RUN := tools/launch
DEV := .venv/installed-dev

.PHONY: demo test unit lit lint format bench dev clean

demo:
	@mkdir -p build
	$(RUN) examples.resnet50 > build/resnet50.mlir
	tools/ttnn-opt build/resnet50.mlir --ttnn-optimizer --ttnn-check-memory --summary \
		-o build/resnet50.optimized.mlir

test: lit unit

unit: $(DEV)
	$(RUN) pytest

lit: $(DEV)
	.venv/bin/lit -v test/lit

lint: $(DEV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

format: $(DEV)
	$(RUN) ruff check --fix-only .
	$(RUN) ruff format .

# `make bench FILES=folder` measures that folder's files.
bench:
	@$(RUN) benchmarks.policies $(FILES)

dev: $(DEV)

$(DEV): pyproject.toml
	$(RUN) pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

clean:
	rm -rf .venv build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache
