"""`regimix image`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from . import cluster, options, output
from .delivery import Delivery
from .progress import working
from .spelling import respelled

_PER_BAND = "Give one for all bands, or repeat for each. By default, what the files state."


def image(
    bands: Annotated[
        list[Path], Argument(metavar="BANDS...", help="A stack, or a file for each band and date.")
    ],
    *,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    fields: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Polygons, or a raster of ids. Without, the scene is segmented."
        ),
    ] = None,
    classes: Annotated[
        int | None, Option(metavar="N", min=1, help="How many classes to find, without labels.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of known classes; blank if unknown.")
    ] = None,
    training: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labels apart from the fields: a table, shapes or a raster."),
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Apply an earlier map's model.json.")
    ] = None,
    family: Annotated[
        str | None, Option(metavar="NAME", help="mvnormal, for the model without a field effect.")
    ] = None,
    layer: Annotated[str | None, Option(metavar="NAME", help="The fields' layer.")] = None,
    id_column: Annotated[
        str | None, Option("--id", metavar="COLUMN", help="The column that names the fields.")
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A label that means unknown. Repeatable.")
    ] = None,
    segment_scale: Annotated[
        float, Option(metavar="X", help="A larger value gives larger segments.")
    ] = 80,
    edge: Annotated[
        int, Option(metavar="N", help="Leave out of the statistics N pixels along each outline.")
    ] = 0,
    band: Annotated[
        list[str] | None, Option(metavar="NAME", help="The bands' names. Repeat for each.")
    ] = None,
    nodata: Annotated[list[float] | None, Option(metavar="X", help=_PER_BAND)] = None,
    scale: Annotated[list[float] | None, Option(metavar="X", help="As for --nodata.")] = None,
    offset: Annotated[list[float] | None, Option(metavar="X", help="As for --nodata.")] = None,
    mask: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="Clouds, where it is not 0. One for all, or one for each date."
        ),
    ] = None,
    mask_value: Annotated[
        list[int] | None, Option(metavar="N", help="Only this value is cloud. Repeatable.")
    ] = None,
    mask_bit: Annotated[
        list[int] | None, Option(metavar="N", help="Only this bit, from 0, is cloud. Repeatable.")
    ] = None,
    pixel_size: Annotated[
        float | None, Option(metavar="METRES", help="For a scene that is not georeferenced.")
    ] = None,
    sample: Annotated[
        int | None, Option(metavar="N", help="Draw N fields at random, into sample.csv.")
    ] = None,
    reference: Annotated[
        Path | None, Option(metavar="FILE", help="That sample filled in, which gives intervals.")
    ] = None,
    design: Annotated[
        str | None, Option(metavar="KIND", help="The sample's: stratified (by class) or simple.")
    ] = None,
    level: options.Level = 0.95,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier results.")] = False,
    save: Annotated[Path | None, Option(metavar="MODEL", help="Copy model.json here.")] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Copy the report here.")
    ] = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    threads: Annotated[
        int | None, Option(metavar="N", min=1, help="One for each core, up to 4.")
    ] = None,
    scheduler: cluster.Scheduler = None,
) -> None:
    """Map the classes of a scene's fields, and measure their areas.

    It writes classes.tif, areas.csv, fields.csv, model.json and report.html, and fields.gpkg for
    polygons. The map's classes count from 1.

    \b
    Examples:
      regimix image B1.tif B2.tif B3.tif --fields parcels.gpkg --label crop --out map
      regimix image scene.tif --classes 6 --sample 80 --out clusters
      regimix image next.tif --fields parcels.gpkg --model map/model.json --out next
    """
    from ..atomic import drafting

    try:
        from ..imagery import Scene, map_fields
        from ..imagery.result import OUTPUTS
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from None

    delivery = Delivery(save, report, as_json, level, "wald")
    delivery.check(*bands, *mask or (), fields, training, reference, model)
    output.check_folder(out, ["classes.tif"])
    for copy, own in ((save, "model.json"), (report, "report.html")):
        others = {*OUTPUTS.split(), "sample.csv"} - {own}
        output.check_distinct(copy, *(out / name for name in others))
        if copy is not None and copy.is_file() and not overwrite:
            raise ValueError(f"{copy} exists. Choose another name, or pass --overwrite.")
    masking: dict[str, Any] = {"masks": mask, "mask_values": mask_value, "mask_bits": mask_bit}
    scene = Scene(
        bands,
        names=band,
        nodata=nodata,
        scale=scale,
        offset=offset,
        pixel_size=pixel_size,
        **{name: given or () for name, given in masking.items()},
    )
    with working() as progress:
        result = map_fields(
            scene,
            fields,
            classes=classes,
            label=label,
            training=training,
            model=model,
            family=family,
            layer=layer,
            id_column=id_column,
            missing=missing or (),
            segment_scale=segment_scale,
            edge=edge,
            sample=sample,
            reference=reference,
            design=design,  # type: ignore[arg-type]
            level=level,
            out=out,
            overwrite=overwrite,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    for name, target in (("model.json", save), ("report.html", report)):
        if target is not None:
            with drafting(target) as draft:
                draft.write_bytes((out / name).read_bytes())
    notes, warnings = list(map(respelled, result.notes)), list(map(respelled, result.warnings))
    if as_json:  # which prints the notes and warnings too
        areas = result.areas.reset_index().to_dict("records")
        delivery.show_json(replace(result.fit, notes=notes, warnings=warnings), {"areas": areas})
        return
    output.say("Note", notes)
    output.say("Warning", warnings)
    print(result.summary())
