"""For colcon. The root pyproject.toml lists the Python dependencies."""

from setuptools import find_packages, setup

setup(
    name="rtpose_viz",
    version="0.1.0",
    packages=find_packages(),
    extras_require={"test": ["pytest"]},
    package_data={"rtpose_viz": ["py.typed", "pages/static/*", "pages/*/static/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rtpose_viz"]),
        ("share/rtpose_viz", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["overlay = rtpose_viz.nodes.overlay:main"]},
)
