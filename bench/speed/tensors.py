"""ADC to tensors and points, through Python and through the commands, in turns with xwr."""

from collections.abc import Sequence
from functools import partial

from bench.measuring import best_in_turns, mean_ms, print_row, run_rtpose
from bench.speed.peers import XWR_CUBE, XwrCascade
from bench.workspace import SHORT_S, Workspace
from rtpose_core.frames.frames import AdcFrame
from rtpose_core.frames.grid import BUILT_IN_GRIDS, Grid, SparseRecipe
from rtpose_processing.processor import Processor

FRAMES_A_TURN = 4
COMMAND_ROUNDS = 2
COMMANDS = ("tensor --grid crop", "points")


def measure(workspace: Workspace) -> None:
    xwr = XwrCascade(workspace.source.adc_info.radar, workspace.frames)
    python_calls = [
        partial(tensor_ms, Processor(workspace.source.info, grid), workspace.frames[:FRAMES_A_TURN])
        for grid in BUILT_IN_GRIDS.values()
    ]
    xwr_ms, *ours_ms = best_in_turns([xwr.fastest_ms, *python_calls])
    print_row(XWR_CUBE, f"{xwr_ms:.0f} ms a frame")
    for (name, grid), time_ms in zip(BUILT_IN_GRIDS.items(), ours_ms, strict=True):
        print_row(f"{name}: ADC to {_describe(grid)}", _beside_xwr(time_ms, xwr_ms))

    commands = [partial(_command_ms, workspace, command) for command in COMMANDS]
    xwr_again_ms, *ours_ms = best_in_turns([xwr.fastest_ms, *commands], COMMAND_ROUNDS)
    print_row("xwr again, in turns with the commands", f"{xwr_again_ms:.0f} ms a frame")
    for command, time_ms in zip(COMMANDS, ours_ms, strict=True):
        what = f"rtpose {command}, {len(workspace.frames)} frames, with start-up and disk"
        print_row(what, _beside_xwr(time_ms, min(xwr_ms, xwr_again_ms)))


def tensor_ms(processor: Processor, frames: Sequence[AdcFrame]) -> float:
    """The mean time from a frame's ADC to its tensor."""
    return mean_ms(lambda frame: processor(frame).tensor, frames)


def _command_ms(workspace: Workspace, command: str) -> float:
    output = workspace.folder / "out"
    run = run_rtpose(*command.split(), workspace.bag(SHORT_S), "--out", output)
    output.unlink()
    return 1e3 * run.seconds / len(workspace.frames)


def _describe(grid: Grid) -> str:
    if isinstance(grid.recipe, SparseRecipe):
        return "a sparse tensor of CFAR points, which is less work"
    voxels = " x ".join(map(str, grid.shape))
    return f"a dense Cartesian tensor of {voxels} voxels"


def _beside_xwr(time_ms: float, xwr_ms: float) -> str:
    return f"{time_ms:.1f} ms a frame, {xwr_ms / time_ms:.1f}x xwr's cube"
