"""How a model does on people, radars and a simulator that it never saw: `make bench PARTS=real`."""
