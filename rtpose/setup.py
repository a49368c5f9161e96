"""For colcon. The root pyproject.toml lists the Python dependencies."""

from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="rtpose",
    version="0.1.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    package_data={"rtpose": ["py.typed", "launch/*.*", "interfaces/*.*", "interfaces/msg/*.msg"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rtpose"]),
        ("share/rtpose", ["package.xml"]),
        ("share/rtpose/launch", [str(path) for path in Path("rtpose/launch").glob("*.*")]),
    ],
    entry_points={
        "console_scripts": [
            "rtpose = rtpose.cli.main:main",
            "graph = rtpose.nodes.graph:main",
            "tensor = rtpose.nodes.tensor:main",
            "launch_plan = rtpose.graph.launch_processes:main",
        ]
    },
)
