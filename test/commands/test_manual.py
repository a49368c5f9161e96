"""The manual agrees with the program. test/live/test_usb_guide.py and test/install/check_guides.py run its guides."""

import re
import shlex

import pytest
from typer.main import get_command

import rtpose
from rtpose.cli.main import build_app
from rtpose_core import topics
from rtpose_core.files.inputs import read_yaml
from rtpose_core.graph.parameters import PARAMETER_FIELDS
from support.manual import CHECKOUT, DOCS, README, commands

MANUAL = [README, *sorted(DOCS.glob("*.md"))]
PAGES = [*MANUAL, CHECKOUT / "CHANGELOG.md", CHECKOUT / "CONTRIBUTING.md"]
LAUNCH_ARGUMENTS = {"bag", "composed", "namespace", "params", "rviz", "use_sim_time"}
OTHER_PROGRAMS_OPTIONS = {"--help", "--version", "--shm-size"}


def page_name(page):
    return page.name


def all_commands():
    """By name, such as `infer` or `export onnx`."""
    found = {}
    for name, command in get_command(build_app()).commands.items():
        subcommands = getattr(command, "commands", {"": command})
        found |= {f"{name} {subname}".strip(): subcommand for subname, subcommand in subcommands.items()}
    return found


COMMANDS = all_commands()


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """What GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in prose(README)] == []


@pytest.mark.parametrize("page", MANUAL, ids=page_name)
def test_every_example_of_a_command_parses(page):
    for line in commands(page):
        example = re.search(r"(?:^|-m )rtpose (\w[^>]*)", line)
        if example:
            (name,) = [name for name in COMMANDS if example[1].startswith(name)]
            COMMANDS[name].make_context(name, shlex.split(example[1].removeprefix(name)))


@pytest.mark.parametrize("page", MANUAL, ids=page_name)
def test_every_option_and_launch_argument_that_a_page_names_exists(page):
    options = {name for command in COMMANDS.values() for parameter in command.params for name in parameter.opts}
    assert set(re.findall(r"`(--[\w-]+)", prose(page))) - options - OTHER_PROGRAMS_OPTIONS == set()
    assert set(re.findall(r"(\w+):=", page.read_text("utf-8"))) - set(PARAMETER_FIELDS) - LAUNCH_ARGUMENTS == set()


def test_every_command_python_name_topic_and_parameter_is_documented():
    def missing(names, page):
        return [name for name in names if f"`{name}" not in prose(DOCS / page)]

    assert missing({name.split()[0] for name in COMMANDS}, "commands.md") == []
    assert missing(rtpose.__all__, "python.md") == []
    assert missing([topic.name for topic in vars(topics).values() if isinstance(topic, topics.Topic)], "ros.md") == []
    described = read_yaml(CHECKOUT / "launch" / "parameters.yaml")["/**"]["ros__parameters"]
    assert set(PARAMETER_FIELDS) - set(described) == set()
