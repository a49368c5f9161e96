"""The paper's dense tensor."""
