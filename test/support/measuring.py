from support.command_line import RTPOSE

__all__ = ["RTPOSE"]
