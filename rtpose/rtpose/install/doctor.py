from rtpose.workflows.doctor import check_middleware as dds

__all__ = ["dds"]
