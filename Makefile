# Each target sets up .venv on first use. Programs start through `python -m`, since a space in the path breaks shebangs.
PYTHON ?= python3
RUN := .venv/bin/python -m
HAS_ROS_WHEELS := $(shell $(PYTHON) -c 'import platform as p, sys; \
	print("yes" * ((p.system(), p.machine()) == ("Linux", "x86_64") and sys.version_info < (3, 13)))')
LOCKS := requirements.lock $(if $(HAS_ROS_WHEELS),requirements-ros.lock)
MESSAGES := $(wildcard rtpose_msgs/msg/*.msg) rtpose_msgs/CMakeLists.txt

# A sourced ROS install would mix its libraries with the wheels'.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: demo test lint bench setup

demo: setup
	ROS_DOMAIN_ID=$${ROS_DOMAIN_ID:-87} $(RUN) rtpose.demo out/demo.gif

test: lint
	$(RUN) pytest

lint: setup
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	.venv/bin/python .venv/bin/lint-imports

bench: setup
	$(RUN) bench $(PARTS)

setup: .venv/installed $(if $(HAS_ROS_WHEELS),.venv/messages-built)

.venv/installed: pyproject.toml $(LOCKS)
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "rtpose needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet --disable-pip-version-check $(addprefix -r ,$(LOCKS)) -e .
	touch $@

.venv/messages-built: .venv/installed $(MESSAGES)
	PATH="$$PWD/.venv/bin:$$PATH" AMENT_PREFIX_PATH="$$PWD/.venv" $(RUN) colcon --log-base .venv/colcon/log build \
		--event-handlers console_direct- --paths rtpose_msgs --build-base .venv/colcon/build --install-base .venv --merge-install \
		--cmake-args "-DCMAKE_PROJECT_INCLUDE=$$PWD/rtpose_msgs/ros_wheels.cmake" -DCMAKE_BUILD_TYPE=Release \
		-DBUILD_TESTING=OFF -Wno-dev --no-warn-unused-cli
	touch $@
