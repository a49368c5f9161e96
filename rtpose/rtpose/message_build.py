"""`python -m rtpose.message_build` builds the messages ahead of the first live run."""

from rtpose.install.message_build import build_if_needed
from rtpose_core.errors import exit_on_input_error

if __name__ == "__main__":
    with exit_on_input_error():
        build_if_needed()
