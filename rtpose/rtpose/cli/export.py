"""The commands `export onnx` and `export images`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from rtpose.cli import options

app = Typer(help="Write what other tools need: ONNX models, or images.", no_args_is_help=True)


@app.command()
def onnx(
    model: Annotated[str, Argument(metavar="MODEL", help="A model file, a run's folder, or demo.")],
    out: Annotated[Path, Option(help="The .onnx file to write.")],
    force: options.Force = False,
) -> None:
    """Write a model as ONNX, once ONNX Runtime has given the same skeletons as torch."""
    from rtpose.install.extras import require

    require("export", "onnx", "onnxscript", "onnxruntime")
    from rtpose_core.files.outputs import check_file_output
    from rtpose_core.progress import note
    from rtpose_inference.models.card import model_path

    check_file_output(out, force=force, inputs=[model_path(model)], suffixes=[".onnx"])
    from rtpose_inference.runtime.export import export  # torch takes seconds to import, so refusals come first

    difference_m = export(model, out)
    note(f"Wrote {out}. On simulated frames its joints were within {1e3 * difference_m:.3f} mm of torch's.")


@app.command()
@options.with_radar
def images(
    bag: options.Bag,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="It gets left/, right/, left.json and right.json.")],
    radar: options.Radar,
    force: options.Force = False,
) -> None:
    """Write each radar frame's images, and their COCO lists, for another keypoint tool."""
    from rtpose.workflows.annotate import open_recording
    from rtpose_dataset.annotation.detection.image_export import check_folder, write_images

    spec = radar.spec(bag)
    check_folder(folder, force=force, inputs=spec.inputs())
    write_images(open_recording(spec), folder)
