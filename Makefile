# Each target sets up .venv on first use. Programs start through `python -m`, since a space in the path breaks shebangs.
PYTHON ?= python3
RUN := .venv/bin/python -m
# With TORCH=cpu, the first set-up takes torch from here. On Linux, PyPI's torch brings several GB of CUDA libraries.
TORCH_CPU_INDEX := https://download.pytorch.org/whl/cpu
# Empty where PyPI has no ROS wheels. `make ROS_LOCK=` leaves them out anywhere.
ROS_LOCK := $$(PYTHONPATH=rtpose:rtpose_core $(PYTHON) -Bc \
	'import rtpose.install.extras as e; print("" if e.why_no_ros_wheels() else "-r requirements-ros.lock")')

# A sourced ROS install would mix its libraries with the wheels'.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: demo test test-live test-offline lint bench soak fuzz install-check setup

demo: setup
	ROS_DOMAIN_ID=$${ROS_DOMAIN_ID:-87} $(RUN) rtpose.demo out/demo.gif

# The live tests run one at a time, beside nothing but the linters, which take only the CPU time that is left.
test: setup
	$(MAKE) --no-print-directory -j2 lint test-live
	$(MAKE) --no-print-directory test-offline

test-live: setup
	$(RUN) pytest test/live

# There is a worker for each core, and more threads would only wait for each other.
test-offline: setup
	OMP_NUM_THREADS=1 $(RUN) pytest --ignore test/live -n logical --maxprocesses 4 --dist worksteal

lint: setup
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	nice -n 19 $(RUN) mypy
	.venv/bin/python .venv/bin/lint-imports

bench: setup
	$(RUN) bench $(PARTS)

soak: setup
	$(RUN) bench.soak $(MINUTES)

fuzz: setup
	$(RUN) bench.fuzz $(SECONDS_EACH)

install-check: setup
	$(RUN) pytest -v --durations=5 -o 'python_files=check_*.py' test/install $(if $(CHECKS),-k '$(CHECKS)')

setup: .venv/installed
	@$(RUN) rtpose.message_build

.venv/installed: pyproject.toml requirements.lock requirements-ros.lock
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "rtpose needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE
ifeq ($(TORCH),cpu)
	$(RUN) pip install --quiet --disable-pip-version-check --no-deps --index-url $(TORCH_CPU_INDEX) \
		"$$(grep '^torch==' requirements.lock)"
endif
	ros="$(ROS_LOCK)" && \
	$(RUN) pip install --quiet --disable-pip-version-check $(PIP_OPTIONS) -r requirements.lock $$ros -e .
	touch $@
