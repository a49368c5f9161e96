"""What `convert`, `train`, `evaluate` and `benchmark` check before they import their heavy libraries."""

from rtpose_core.errors import InputError


def require_extras(*train_modules: str, cluster: str | None = None) -> None:
    """Refuses to go on without these modules of the train extra, or without Dask if a cluster is named."""
    from rtpose.install.extras import require

    require("train", *train_modules)
    if cluster:
        require("cluster", "distributed")


def check_resume_or_force(*, resume: bool, force: bool) -> None:
    if resume and force:
        raise InputError("--resume continues a run and --force replaces it; pass one of them")
