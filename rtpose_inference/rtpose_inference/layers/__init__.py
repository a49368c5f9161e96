"""The layers and heads that several networks share."""
