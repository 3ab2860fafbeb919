"""From files to a map, through Python and the command."""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio.features
import rasterio.warp
import shapely
from scenes import (
    CORNER,
    CROPS,
    Farm,
    assert_statistics,
    on_ground,
    plain_statistics,
    read_raster,
    write_raster,
    write_shapes,
)

import regimix as rx
from regimix.cli import main
from regimix.imagery import Scene

ROOT = Path(__file__).parents[1]
REAL = ROOT.parent / "shared" / "data" / "fields"
real = pytest.mark.skipif(not REAL.exists(), reason="the real scenes are not beside the repository")
pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    farm = Farm(tmp_path_factory.mktemp("farm"))
    farm.out = farm.folder / "map"
    farm.result = rx.map_fields(farm.stack, farm.parcels, label="crop", sample=20, out=farm.out)
    farm.model = farm.out / "model.json"
    return farm


@pytest.fixture
def run(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["regimix", "image", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return command


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_outputs_agree_with_the_truth_and_each_other(farm):
    fields = pd.read_csv(farm.out / "fields.csv")
    assert fields["class"].tolist() == farm.names.tolist()
    assert (fields["pixels"] == 64).all()
    assert fields["probability"].between(0.5, 1).all()
    np.testing.assert_array_equal(
        read_raster(farm.out / "classes.tif")[0], farm.crop[farm.field] + 1
    )

    areas = pd.read_csv(farm.out / "areas.csv", index_col="class")
    assert list(areas.index) == [*CROPS, "unclassified"]
    np.testing.assert_allclose(areas["hectares"], np.bincount(farm.crop, minlength=4) * 5.76)
    assert "lower" not in areas
    assert "random sample" in farm.result.notes[-1]

    meta, parcels = pyogrio.read_arrow(farm.out / "fields.gpkg")
    assert (meta["crs"], meta["geometry_type"]) == ("EPSG:32616", "Polygon")
    assert parcels["crop"].to_pylist() == farm.labels
    assert parcels["outlier"].to_pylist() == farm.result.fields["outlier"].tolist()
    assert shapely.equals(shapely.from_wkb(parcels["geom"]), on_ground(farm.boxes)).all()
    np.testing.assert_array_equal(farm.result.confusion, np.diag(np.bincount(farm.crop[::2])))
    assert rx.load(farm.model).loglik == farm.result.fit.loglik


def test_the_map_is_cloud_optimised_with_colours_names_and_true_overviews(farm, tmp_path):
    big = write_raster(
        tmp_path / "big.tif",
        farm.values.repeat(17, 1).repeat(9, 2),
        CORNER @ CORNER.scale(1 / 9, 1 / 17),
    )
    rx.map_fields(big, farm.parcels, model=farm.model, out=tmp_path / "map")
    with rasterio.open(tmp_path / "map/classes.tif") as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (file.nodata, file.overviews(1), file.crs) == (0, [2, 4], "EPSG:32616")
        assert len({file.colormap(1)[code] for code in range(4)}) == 4
        assert [file.tags(1)[f"CLASS_{code}"] for code in (1, 2, 3)] == CROPS
        full, overview = file.read(1), file.read(1, out_shape=(272, 144))
    np.testing.assert_array_equal(full[::17, ::9], farm.crop[farm.field] + 1)
    assert (overview == full[::4, ::4]).mean() > 0.9
    rasterio.shutil.copy(tmp_path / "map/classes.tif", tmp_path / "seen.vrt", driver="VRT")
    assert re.findall(r"<Category>(\w+)<", (tmp_path / "seen.vrt").read_text()) == CROPS


def test_clouded_fields_are_classified_and_empty_ones_kept(farm, tmp_path):
    clouds, values = np.zeros((2, 64, 64), np.uint8), farm.values.copy()
    clouds[0, :24], clouds[1, 16:40, :16] = 1, 1
    values[clouds.repeat(2, axis=0) > 0] = 5000
    scene = Scene(
        write_raster(tmp_path / "s.tif", values), masks=write_raster(tmp_path / "m.tif", clouds)
    )
    result = rx.map_fields(scene, farm.parcels, label="crop")
    fields = result.fields
    assert fields["status"].value_counts().to_dict() == {"ok": 36, "partial": 26, "empty": 2}
    assert fields.loc[1, "missing_bands"] == "band 1, band 2"
    assert fields.index[fields["class"] != farm.names].tolist() == [17, 18]
    assert result.areas.loc["unclassified", "hectares"] == pytest.approx(2 * 5.76)


def test_a_band_without_data_or_variation_is_left_out(farm, tmp_path):
    values = np.concatenate([farm.values, np.zeros((1, 64, 64), "u2"), np.ones((1, 64, 64), "u2")])
    stack = write_raster(tmp_path / "s.tif", values, nodata=0)
    result = rx.map_fields(stack, farm.parcels, label="crop")
    assert result.fit.loglik == pytest.approx(farm.result.fit.loglik)
    assert "band 5, band 6" in result.notes[0]
    again = rx.map_fields(stack, farm.parcels, model=result.fit)
    assert again.fields["class"].tolist() == farm.names.tolist()


def test_a_saved_model_maps_another_scene_only_with_the_same_bands(farm, tmp_path):
    other = Farm(tmp_path, seed=1)
    names = [f"band {number}" for number in (4, 3, 2, 1)]
    turned = Scene(write_raster(tmp_path / "turned.tif", other.values[::-1]), names=names)
    result = rx.map_fields(turned, other.parcels, model=farm.model)
    assert result.fields["class"].tolist() == other.names.tolist()
    assert result.warnings == farm.result.warnings
    for values in (other.values[:3], other.values[[0, 1, 2, 3, 0]]):
        with pytest.raises(
            ValueError, match="The model has the bands band 1, band 2, band 3, band 4,"
        ):
            rx.map_fields(write_raster(tmp_path / "x.tif", values), other.parcels, model=farm.model)
    with pytest.raises(ValueError, match="resemble none"):
        rx.map_fields(Scene(other.stack, scale=1e-4), other.parcels, model=farm.model)


@pytest.mark.parametrize("given", [{"label": "crop"}, {"classes": 3}])
def test_a_filled_in_sample_gives_intervals(farm, tmp_path, given):
    sample = pd.read_csv(farm.out / "sample.csv")
    east, north = rasterio.warp.transform(
        "EPSG:4326", "EPSG:32616", sample.longitude, sample.latitude
    )
    assert shapely.contains_xy(on_ground(farm.boxes)[sample["field"] - 1], east, north).all()
    sample["reference"] = farm.names[sample["field"] - 1]
    sample.loc[19, "reference"] = sample.loc[19, "reference"].upper()
    sample.to_csv(tmp_path / "visited.csv", sep=";", index=False)
    result = rx.map_fields(farm.stack, farm.parcels, reference=tmp_path / "visited.csv", **given)
    areas, exact = result.areas.loc[CROPS], np.bincount(farm.crop) * 5.76
    np.testing.assert_allclose(areas["estimate"], exact, rtol=0.1)
    assert ((areas["lower"] < exact) & (exact < areas["upper"])).all()
    assert areas["estimate"].sum() == pytest.approx(exact.sum())
    assert "stratified random sample of 20" in result.notes[-1]


def test_a_saved_model_warns_of_bands_that_are_a_little_off(farm):
    scene = Scene(farm.stack, offset=[75, -75, 75, -75])
    result = rx.map_fields(scene, farm.parcels, model=farm.model)
    assert 2 < result.fields["outlier"].median() < 3
    assert "resemble none" in result.warnings[0]


def test_a_model_without_a_field_effect_accepts_its_own_scene(farm, tmp_path):
    effects = np.random.default_rng(0).normal(0, 40, (4, 64))[:, farm.field]
    stack = write_raster(tmp_path / "uneven.tif", farm.values + effects)
    fit = rx.map_fields(stack, farm.parcels, label="crop", family="mvnormal").fit
    again = rx.map_fields(stack, farm.parcels, model=fit)
    assert (again.fields["class"].tolist(), again.warnings) == (farm.names.tolist(), [])
    with pytest.raises(ValueError, match="resemble none"):
        rx.map_fields(Scene(stack, scale=1e-4), farm.parcels, model=fit)


def test_a_zero_in_place_of_a_blank_label_is_pointed_out(farm, tmp_path):
    crops = np.where(np.arange(64) % 2, 0, farm.crop + 1)
    parcels = write_shapes(tmp_path / "coded.gpkg", on_ground(farm.boxes), crop=crops)
    assert "so 0 is a class" in " ".join(rx.map_fields(farm.stack, parcels, label="crop").notes)
    result = rx.map_fields(farm.stack, parcels, label="crop", missing=["0"])
    assert result.fields["code"].tolist() == (farm.crop + 1).tolist()


def test_numbered_crops_are_not_taken_for_the_clusters(farm, tmp_path):
    pd.DataFrame({"field": range(1, 65), "reference": 1 + (farm.crop > 0)}).to_csv(
        path := tmp_path / "visited.csv", index=False
    )
    areas = rx.map_fields(
        farm.stack, farm.parcels, classes=3, reference=path, design="simple"
    ).areas
    expected = {"reference 1": 22 * 5.76, "reference 2": 42 * 5.76}
    assert areas["estimate"].dropna().to_dict() == pytest.approx(expected)


def test_a_classs_only_label_is_not_counted_wrong(farm, tmp_path):
    chosen = [*np.flatnonzero(farm.crop < 2)[:12], farm.crop.argmax()]
    pd.DataFrame({"field": np.add(chosen, 1), "label": farm.names[chosen]}).to_csv(
        path := tmp_path / "labels.csv", index=False
    )
    result = rx.map_fields(farm.stack, farm.parcels, training=path, out=tmp_path / "map")
    assert "gets 12 of 12 labelled" in result.summary()


def test_a_copy_replaces_no_file_unasked(farm, run, tmp_path):
    (kept := tmp_path / "kept.json").write_text("mine")
    code, _, error = run(farm.stack, "--classes", 2, "--out", tmp_path / "map", "--save", kept)
    assert (code, kept.read_text()) == (2, "mine")
    assert "--overwrite" in error


def test_a_sample_that_gives_no_valid_interval_is_refused(farm, tmp_path):
    sample = farm.result.sample.reset_index().assign(reference="corn")
    for message, table in {
        "no reference class": sample.assign(reference=["corn"] * 19 + [None]),
        "does not say how it was drawn": sample[["field", "reference"]],
        "do not add up": sample.assign(stratum_fields=30),
        "repeats fields": sample.iloc[[0, *range(20)]],
        "does not have": sample.assign(field=sample["field"] + 50),
        "at least 10": sample[:5],
    }.items():
        table.to_csv(tmp_path / "visited.csv", index=False)
        with pytest.raises(ValueError, match=message):
            rx.map_fields(farm.stack, farm.parcels, classes=3, reference=tmp_path / "visited.csv")


def test_nothing_is_overwritten_unasked_or_left_half_written(farm, tmp_path, monkeypatch):
    out = tmp_path / "map"
    farm.result.write(out)
    before = contents(out)
    with pytest.raises(ValueError, match="exists"):
        rx.map_fields(farm.stack, farm.parcels, classes=2, out=out)
    with pytest.raises(ValueError, match="is an input"):
        rx.map_fields(farm.stack, out / "fields.gpkg", classes=2, out=out, overwrite=True)

    def fail(*_):
        raise OSError("disk full")

    with monkeypatch.context() as patch:
        patch.setattr("regimix.imagery.report.write", fail)
        for folder in (out, tmp_path / "new"):
            with pytest.raises(OSError, match="disk full"):
                rx.map_fields(farm.stack, farm.parcels, classes=2, out=folder, overwrite=True)
    assert contents(out) == before
    assert os.listdir(tmp_path) == ["map"]

    rx.map_fields(farm.stack, classes=2, out=out, overwrite=True)
    assert set(contents(out)) ^ set(before) == {"fields.gpkg", "segments.tif"}

    farm.result.sample.assign(reference="soy").to_csv(out / "sample.csv")
    with pytest.raises(ValueError, match="has been filled in"):
        farm.result.write(out, overwrite=True)


def test_users_text_stays_text_and_their_columns_are_kept(farm, tmp_path):
    odd = {"corn": "=1+1", "soy": "<b>$x$</b>", "wheat": "blé & co", None: None}
    shapes = on_ground(farm.boxes)
    shapes[0] = shapely.MultiPolygon([shapes[0]])
    columns = {"Class": [odd[name] for name in farm.labels], "fid": [7] * 63 + [None]}
    parcels = write_shapes(tmp_path / "p.fgb", shapes, **columns)
    rx.map_fields(farm.stack, parcels, label="Class", out=tmp_path / "map")
    assert "'=1+1" in (tmp_path / "map/areas.csv").read_text("utf-8")
    assert "<b>" not in (tmp_path / "map/report.html").read_text("utf-8")
    meta, written = pyogrio.read_arrow(tmp_path / "map/fields.gpkg")
    assert meta["geometry_type"] == "MultiPolygon"
    assert set(written["parcel_Class"].to_pylist()) == set(odd.values())
    assert set(written["parcel_fid"].to_pylist()) == {7, None}


def test_the_command_segments_and_prints_json(farm, run, tmp_path):
    options = "--out", tmp_path / "map", "--save", tmp_path / "fit.json", "--json"
    status, out, err = run(farm.stack, "--training", farm.parcels, "--label", "crop", *options)
    assert status == 0
    printed = json.loads(out)
    assert {"loglik", "converged", "n", "warnings", "params"} < set(printed)
    assert sum(row["hectares"] for row in printed["areas"]) == pytest.approx(64 * 5.76)
    assert "--sample" in err
    assert rx.load(tmp_path / "fit.json").loglik == printed["loglik"]
    classes, segments = (
        read_raster(tmp_path / "map" / f)[0] for f in ("classes.tif", "segments.tif")
    )
    assert (classes == farm.crop[farm.field] + 1).mean() > 0.9
    fields = pd.read_csv(tmp_path / "map/fields.csv")
    np.testing.assert_array_equal(np.bincount(segments.ravel())[1:], fields["pixels"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--classes"),
        ("--classes 300", "at most 255"),
        ("--classes 3 --nodata 1 --nodata 2", "2 nodata values"),
        ("--classes 3 --mask stack.tif", "No field has a pixel with data"),
        ("--classes 3 --edge -1", "--edge"),
        ("--classes 3 --sample 65", "at most all"),
        ("--classes 3 --pixel-size 20", "is georeferenced"),
        ("--label name", 'no column "name"'),
        ("--model absent.json", "No such file"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(farm, run, monkeypatch, options, message):
    monkeypatch.chdir(farm.folder)
    status, _, err = run("stack.tif", "--fields", "parcels.gpkg", "--out", "bad", *options.split())
    assert status == 2
    assert message in err
    assert not Path("bad").exists()


def test_without_the_extra_the_command_says_how_to_install_it(farm, run, monkeypatch):
    monkeypatch.delitem(sys.modules, "regimix.imagery")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    status, _, err = run(farm.stack, "--classes", 3, "--out", farm.folder / "none")
    assert status == 2
    assert 'pip install "regimix[geo]"' in err


def real_pixels(paths, parcels):
    """Values, validity and each pixel's parcel, by rasterio alone."""
    values = np.concatenate(list(map(read_raster, paths)))
    meta, _, wkb, _ = pyogrio.raw.read(parcels)
    with rasterio.open(paths[0]) as file:
        shapes = rasterio.warp.transform_geom(meta["crs"], file.crs, list(shapely.from_wkb(wkb)))
        pairs = zip(shapes, range(1, len(wkb) + 1), strict=True)
        field = rasterio.features.rasterize(pairs, file.shape, transform=file.transform)
        return values, values != file.nodata, field.astype(int) - 1, len(wkb)


@real
def test_amazon_with_parcels_in_another_crs():
    bands, parcels = sorted(REAL.glob("amazon_tm/*.TIF")), REAL / "amazon_tm/parcels.geojson"
    result = rx.map_fields(bands, parcels, label="class")
    assert_statistics(result.statistics, plain_statistics(*real_pixels(bands, parcels)))
    assert result.notes[0] == "Reprojected parcels.geojson from EPSG:4326 to EPSG:32622."
    assert np.trace(result.confusion) >= 33


@real
def test_north_carolina_with_uneven_nodata():
    bands, parcels = sorted(REAL.glob("nc_landsat7/B?.tif")), REAL / "nc_landsat7/parcels.gpkg"
    result = rx.map_fields(bands, parcels, label="label")
    assert_statistics(result.statistics, plain_statistics(*real_pixels(bands, parcels)))
    assert result.fields["status"].value_counts().to_dict() == {"ok": 29, "partial": 3, "empty": 2}
    assert result.fields["missing_bands"].dropna().tolist() == ["B7"] * 3


@real
def test_indian_pines_with_a_raster_of_fields():
    image, ids = REAL / "indian_pines/image.tif", REAL / "indian_pines/fields.tif"
    result = rx.map_fields(image, ids, classes=6)
    values, field = read_raster(image), read_raster(ids)[0].astype(int) - 1
    assert_statistics(result.statistics, plain_statistics(values, values >= 0, field, 43))
    assert result.areas["hectares"].isna().all()
    assert result.areas["share"].sum() == pytest.approx(1)
