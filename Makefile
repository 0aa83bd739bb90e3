# `make PYTHON=python3.13 ...` chooses the interpreter when .venv is first set up.
RUN := tools/launch
DEV := .venv/installed-dev
EXAMPLES := build/fork_join.mlir build/transformer_block.mlir build/resnet50.mlir

.PHONY: demo test unit lit lint format bench dev clean

demo: build/resnet50.mlir
	tools/ttnn-opt build/resnet50.mlir --ttnn-compile --summary -o build/resnet50.optimized.mlir

test: lit unit

# There is a worker for each core, so NumPy's and torch's own threads would only contend.
unit: $(DEV)
	OMP_NUM_THREADS=1 $(RUN) pytest --numprocesses auto --dist loadfile

lit: $(DEV)
	.venv/bin/lit -v --show-unsupported test/lit

lint: $(DEV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	.venv/bin/lint-imports --no-cache

format: $(DEV)
	$(RUN) ruff check --fix-only .
	$(RUN) ruff format .

ifdef FILES
bench:
	@$(RUN) benchmarks.policies $(FILES)
else
bench: $(EXAMPLES)
	@$(RUN) benchmarks.policies $(EXAMPLES)
	$(RUN) pip install --quiet --disable-pip-version-check --editable '.[torch,reference]'
	tools/ttnn-library-setup
	@$(RUN) benchmarks.torch_import
endif

# Phony, because the builder may have changed.
.PHONY: $(EXAMPLES)
$(EXAMPLES): build/%.mlir:
	@mkdir -p build
	$(RUN) examples.$* > $@

dev: $(DEV)

$(DEV): pyproject.toml
	$(RUN) pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

clean:
	rm -rf .venv build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache
