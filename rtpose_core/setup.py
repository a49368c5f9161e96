"""For colcon. The root pyproject.toml lists the Python dependencies."""

from setuptools import find_packages, setup

setup(
    name="rtpose_core",
    version="0.1.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    package_data={"rtpose_core": ["py.typed", "msg/*.msg", "rig/built_in/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rtpose_core"]),
        ("share/rtpose_core", ["package.xml"]),
    ],
)
