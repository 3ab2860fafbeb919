"""Scenes and fields, up to each field's statistics, against NumPy and GDAL."""

import json

import numpy as np
import pytest
import rasterio.features
import rasterio.warp
import shapely
from rasterio import Affine
from rasterio.windows import Window
from scenes import (
    CORNER,
    UTM,
    Farm,
    assert_statistics,
    on_ground,
    plain_statistics,
    write_raster,
    write_shapes,
)
from scipy import ndimage

from regimix.engines import Threads
from regimix.imagery import Scene, scanlines, segments
from regimix.imagery.fields import Fields
from regimix.imagery.gather import gather
from regimix.imagery.grid import Grid
from regimix.imagery.parcels import Parcels
from regimix.imagery.rasters import quietly
from regimix.imagery.runs import Runs
from regimix.imagery.training import read_labels

POOL = Threads(2)


@pytest.fixture
def farm(tmp_path, monkeypatch):
    monkeypatch.setattr("regimix.imagery.scene._WINDOW_VALUES", 4 * 64 * 13)  # so fields are cut
    monkeypatch.setattr("regimix.imagery.parcels._BATCH", 3)
    with quietly():
        yield Farm(tmp_path)


def parcels_of(path, scene, notes=None, column=None):
    notes = [] if notes is None else notes
    return Fields.from_parcels(Parcels.read(path), column, scene.grid, POOL, notes)


def statistics_of(scene, path, edge=0, threads=POOL):
    return gather(scene, parcels_of(path, scene), edge, threads, lambda share: None).statistics


def filled(shapes, height, width):
    runs = scanlines.fill(shapes, Grid(None, Affine.identity(), height, width))
    return scanlines.settle_overlaps(Runs.join([runs]), shapely.area(shapes))


def painted(fields, grid):
    return fields.runs.paint(Window(0, 0, grid.width, grid.height))


@pytest.mark.parametrize("seed", range(4))
def test_polygons_cover_the_pixels_that_gdal_gives_them(seed):
    rng = np.random.default_rng(seed)
    blobs = [
        shapely.MultiPoint(rng.uniform(-10, 90, 2) + rng.normal(0, 7, (5, 2))) for _ in range(40)
    ]
    shapes = shapely.difference(shapely.buffer(blobs, 4, quad_segs=2), shapely.buffer(blobs, 1.5))
    runs, shared, lost = filled(shapes, 70, 83)

    with quietly():
        masks = np.array([rasterio.features.rasterize([shape], (70, 83)) > 0 for shape in shapes])
    expected = np.full((70, 83), -1)
    for index in np.argsort(shapely.area(shapes), stable=True)[::-1]:
        expected[masks[index]] = index
    np.testing.assert_array_equal(runs.paint(Window(0, 0, 83, 70)), expected)
    np.testing.assert_array_equal(runs.paint(Window(20, 9, 31, 50)), expected[9:59, 20:51])
    np.testing.assert_array_equal(shared, (masks & (masks.sum(axis=0) > 1)).sum(axis=(1, 2)))
    np.testing.assert_array_equal(lost + runs.pixels(40), masks.sum(axis=(1, 2)))


def test_neighbours_that_meet_on_pixel_centres_neither_overlap_nor_leave_gaps():
    corners = shapely.MultiPoint(np.mgrid[-0.5:21:3, -0.5:21:3].reshape(2, -1).T)
    triangles = shapely.get_parts(shapely.delaunay_triangles(corners))
    runs, shared, _ = filled(triangles, 20, 20)
    assert not shared.any()
    assert runs.pixels(len(triangles)).sum() == 400


@pytest.mark.parametrize("layout", [{}, {"tiled": True, "blockxsize": 16, "blockysize": 16}])
def test_statistics_under_nodata_clouds_scales_and_offsets(farm, layout):
    values, folder = farm.values.copy(), farm.folder
    values[0, 3:29, 5:44], values[3, :, 50:] = 0, 9999
    clouds = np.zeros((2, 64, 64), np.uint8)
    clouds[0, 33:55, 1:31], clouds[1, 40:, :18] = 1, 4
    files = [
        write_raster(folder / f"s_B{b}.tif", band, nodata=9999 * (b == 3), **layout)
        for b, band in enumerate(values)
    ]
    masks = [write_raster(folder / f"cloud{i}.tif", c, nodata=0) for i, c in enumerate(clouds)]
    scale = np.array([1e-4, 2, 1, -3])
    scene = Scene(files, masks=masks, scale=scale, offset=-0.2)
    assert len(scene.windows()) > 4
    assert scene.notes == ["cloud0.tif masks B0, B1.", "cloud1.tif masks B2, B3."]

    valid = (values != 0) & (values != 9999) & (clouds.repeat(2, axis=0) == 0)
    expected = plain_statistics(values * scale[:, None, None] - 0.2, valid, farm.field, 64)
    assert 0 in expected[0]
    assert len(np.unique(np.isnan(expected[1]), axis=0)) > 4
    statistics = statistics_of(scene, farm.parcels)
    assert_statistics(statistics, expected)
    alone = statistics_of(scene, farm.parcels, threads=Threads(1))
    np.testing.assert_array_equal(alone.scatter, statistics.scatter)


def test_a_field_with_no_pixel_clear_on_both_dates_keeps_one_date(farm):
    clouds = np.zeros((2, 64, 64), np.uint8)
    clouds[0, :8, :4] = clouds[1, :8, 4:8] = 1
    scene = Scene(farm.stack, masks=write_raster(farm.folder / "clouds.tif", clouds))
    statistics = statistics_of(scene, farm.parcels)
    assert statistics.count[0] == 32
    np.testing.assert_allclose(statistics.mean[0, :2], farm.values[:2, :8, 4:8].mean(axis=(1, 2)))


def test_the_files_own_scale_nan_mask_and_alpha_are_used(farm):
    floats = farm.values[:2].astype(np.float32)
    floats[0, :5], floats[1, 20, 20], floats[1, 30] = np.nan, np.inf, np.finfo(np.float32).min
    stated = {"scales": (0.5, 2), "offsets": (1, 0)}
    first = write_raster(farm.folder / "a.tif", floats, nodata=floats[1, 30, 0], tags=stated)
    opaque = np.full((1, 64, 64), 255, np.uint8)
    opaque[:, :, 60:] = 0
    small = (farm.values // 5).astype(np.uint8)
    second = write_raster(farm.folder / "b.tif", np.concatenate([small[:3], opaque]))
    third = write_raster(farm.folder / "c.tif", small)  # GDAL calls its fourth band alpha too

    values = np.concatenate([[floats[0] * 0.5 + 1.0, floats[1].clip(0) * 2], small[:3], small])
    valid = np.isfinite(values)
    valid[1, 30] = valid[2:5, :, 60:] = False
    statistics = statistics_of(Scene([first, second, third]), farm.parcels)
    assert_statistics(statistics, plain_statistics(values, valid, farm.field, 64))


@pytest.mark.parametrize(
    ("options", "hidden"), [({"mask_values": [3, 9]}, [3, 9]), ({"mask_bits": [3]}, [8, 9, 10])]
)
def test_quality_bands(farm, options, hidden):
    quality = np.random.default_rng(0).integers(0, 11, (32, 32), np.uint16)
    mask = write_raster(farm.folder / "qa.tif", quality, CORNER @ Affine.scale(2))
    _, valid = Scene(farm.stack, masks=mask, **options).read(Window(0, 0, 64, 64))
    np.testing.assert_array_equal(valid[0], ~np.isin(quality, hidden).repeat(2, 0).repeat(2, 1))


def test_coarser_and_shifted_bands_come_to_the_finest_grid(farm):
    coarse = farm.values[0, ::2, ::2].copy()
    coarse[4:9, 4:9] = 0
    files = [
        write_raster(farm.folder / "coarse.tif", coarse, CORNER @ Affine.scale(2), nodata=0),
        write_raster(farm.folder / "fine.tif", farm.values[1]),
        write_raster(
            farm.folder / "part.tif", farm.values[2, 19:, 6:], CORNER @ Affine.translation(6, 19)
        ),
    ]
    values = np.array([coarse.repeat(2, 0).repeat(2, 1), *farm.values[1:3]])
    valid = values > 0
    valid[2, :19] = valid[2, :, :6] = False
    scene = Scene(files)
    assert [note.split()[1] for note in scene.notes] == ["coarse.tif", "part.tif"]
    assert_statistics(
        statistics_of(scene, farm.parcels), plain_statistics(values, valid, farm.field, 64)
    )


@pytest.mark.parametrize("edge", [1, 2, 4])
def test_edge_pixels_are_left_out_unless_there_are_no_others(farm, edge):
    square = np.ones((2 * edge + 1,) * 2)
    inner = np.any([ndimage.binary_erosion(farm.field == j, square) for j in range(64)], axis=0)
    field = np.where(inner | (edge == 4), farm.field, -1)
    expected = plain_statistics(farm.values, farm.values > 0, field, 64)
    assert_statistics(statistics_of(Scene(farm.stack), farm.parcels, edge), expected)


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "shp"])
def test_parcels_in_another_crs(farm, suffix):
    degrees = shapely.transform(
        on_ground(farm.boxes),
        lambda xy: np.column_stack(rasterio.warp.transform(UTM, "EPSG:4326", *xy.T)),
    )
    path = write_shapes(farm.folder / f"p.{suffix}", degrees, "EPSG:4326", field=range(64))
    scene, notes = Scene(farm.stack), []
    fields = parcels_of(path, scene, notes)
    assert notes == [f"Reprojected p.{suffix} from EPSG:4326 to EPSG:32616."]
    np.testing.assert_array_equal(painted(fields, scene.grid), farm.field)
    np.testing.assert_allclose(fields.hectares, 64 * 0.09)


def test_odd_parcels_keep_their_rows_and_their_whole_areas(farm):
    bow_tie = shapely.Polygon([(20, 0), (30, 10), (30, 0), (20, 10)])
    shapes = [
        *shapely.box(*np.transpose([(0, 0, 10, 10), (2, 2, 4, 4), (2, 2, 4, 4), (60, 0, 70, 10)])),
        *[
            shapely.GeometryCollection([shapely.box(12.6, 0, 12.9, 1)]),
            bow_tie,
            None,
            shapely.Point(5, 50),
        ],
    ]
    path = write_shapes(farm.folder / "odd.gpkg", on_ground(shapes), ID=list("abcdefgh"))
    notes = []
    fields = parcels_of(path, Scene(farm.stack), notes)
    np.testing.assert_allclose(fields.hectares / 0.09, [96, 4, 0, 100, 0.3, 50, 0, 0])
    assert fields.runs.pixels(8).tolist() == [96, 4, 0, 40, 0, 50, 0, 0]
    assert fields.overlap.tolist() == [4, 4, 4, 0, 0, 0, 0, 0]
    assert "3 parcels overlap (a, b, c)" in notes[-1]


def test_curved_parcels(farm):
    circle = "CURVEPOLYGON(CIRCULARSTRING(500300 4499400,500900 4499400,500300 4499400))"
    (farm.folder / "round.csv").write_text(f'WKT,name\n"{circle}",pivot\n')
    fields = parcels_of(farm.folder / "round.csv", Scene(farm.stack))
    assert fields.hectares[0] == pytest.approx(np.pi * 9, rel=2e-3)


def zone_hectares(south, north, degrees_wide):
    """The exact area between two parallels on WGS 84."""
    e, sines = 0.0818191908426, np.sin(np.radians([south, north]))
    q = sines / (1 - (e * sines) ** 2) + np.arctanh(e * sines) / e
    return 6378137.0**2 * (1 - e**2) / 2 * np.diff(q)[0] * np.radians(degrees_wide) / 1e4


@pytest.mark.parametrize("west", [10, 179.5])
def test_areas_in_degrees(tmp_path, west):
    place = Affine(0.01, 0, west, 0, -0.01, 61), "EPSG:4326"
    ids = write_raster(
        tmp_path / "ids.tif", np.repeat([7, 9], 5000).reshape(100, 100).astype("u1"), *place
    )
    exact = [zone_hectares(60.5, 61, 1), zone_hectares(60, 60.5, 1)]
    np.testing.assert_allclose(Fields.from_raster(ids, Scene(ids), POOL, []).hectares, exact, 1e-8)
    halves = shapely.box(west, [60.5, 60], west + 1, [61, 60.5])
    path = write_shapes(tmp_path / "halves.gpkg", halves, "EPSG:4326")
    np.testing.assert_allclose(parcels_of(path, Scene(ids)).hectares, exact, 1e-5)


def test_areas_in_web_mercator_and_in_feet(tmp_path):
    ones = np.ones((50, 50), np.uint8)
    web = write_raster(tmp_path / "web.tif", ones, Affine(30, 0, 0, 0, -30, 8e6), "EPSG:3857")
    west, south, east, north = rasterio.warp.transform_bounds(
        "EPSG:3857", "EPSG:4326", 0, 8e6 - 1500, 1500, 8e6
    )
    feet = write_raster(tmp_path / "ft.tif", ones, Affine(100, 0, 2e6, 0, -100, 7e5), "EPSG:2264")
    for path, exact in [(web, zone_hectares(south, north, east - west)), (feet, 1524.003**2 / 1e4)]:
        assert Fields.from_raster(path, Scene(path), POOL, []).hectares == pytest.approx([exact])


def test_segments_follow_the_fields_across_tiles_whatever_the_units(farm, monkeypatch):
    monkeypatch.setattr(segments, "_TILE", 28)
    values = farm.values.copy()
    values[:, 60:] = 0
    scenes = [
        Scene(write_raster(farm.folder / f"{unit}.tif", values * unit, nodata=0))
        for unit in (1, 2**-12)
    ]
    fields, rescaled = (segments.segment(scene, 40, POOL, []) for scene in scenes)
    segment = painted(fields, scenes[0].grid)
    np.testing.assert_array_equal(segment, painted(rescaled, scenes[0].grid))
    assert (segment[60:] == -1).all()
    assert fields.void == pytest.approx((256, 256 * 0.09))
    votes = np.zeros((len(fields), 3))
    np.add.at(votes, (segment[:60], farm.crop[farm.field[:60]]), 1)
    assert votes.sum(axis=1).min() > 0
    assert votes.max(axis=1).sum() > 0.95 * votes.sum()
    assert len(fields) < 200


def test_labels_from_a_table_points_polygons_or_a_raster(farm):
    scene, folder = Scene(farm.stack), farm.folder
    fields = parcels_of(farm.parcels, scene)
    rows = "".join(f"{i + 1}.0;{name or ''}\n" for i, name in enumerate(farm.labels))
    (folder / "t.csv").write_text("field;crop\n" + rows)
    points, patches = shapely.centroid(farm.boxes), shapely.buffer(farm.boxes, -2)
    for path in [
        None,
        folder / "t.csv",
        write_shapes(folder / "points.gpkg", on_ground(points), crop=farm.labels),
        write_shapes(folder / "patches.gpkg", on_ground(patches), crop=farm.labels),
    ]:
        assert read_labels("crop", path, scene, fields, [], POOL, []).tolist() == farm.labels
    truth = write_raster(folder / "truth.tif", np.roll(farm.crop[farm.field], 2, 1).astype("u1"))
    labels = read_labels(None, truth, scene, fields, ["2"], POOL, [])
    assert labels.tolist() == [1 if crop == 1 else None for crop in farm.crop]


def test_training_shapes_that_disagree_vote(farm):
    scene, notes = Scene(farm.stack), []
    points = on_ground(shapely.points([1.5, 2.5, 3.5, 9.5, 10.5, 17.5], 1.5))
    path = write_shapes(farm.folder / "points.gpkg", points, label=list("abbabc"))
    labels = read_labels(None, path, scene, parcels_of(farm.parcels, scene), [], POOL, notes)
    assert labels[:4].tolist() == ["b", None, "c", None]
    assert "several labels to 2 field(s): 1, 2." in notes[0]


@pytest.mark.parametrize("fill", [0, 65535])
def test_an_undeclared_border_that_only_cuts_fields_is_refused(farm, fill):
    farm.values[:, :, -3:] = fill
    path = write_raster(farm.folder / "border.tif", farm.values)
    with pytest.raises(ValueError, match=f"Field 8 is {fill} in part"):
        statistics_of(Scene(path), farm.parcels)
    assert statistics_of(Scene(path, nodata=fill), farm.parcels).count[7] == 40


@pytest.mark.parametrize("west", [179.99, 200])
def test_parcels_meet_a_scene_whose_longitudes_pass_180(farm, west):
    place, zone = Affine(3e-4, 0, west, 0, -3e-4, -17), f"EPSG:{32760 if west < 180 else 32704}"
    scene = Scene(write_raster(farm.folder / "degrees.tif", farm.values, place, "EPSG:4326"))
    shapes = shapely.transform(
        on_ground(np.append(farm.boxes, shapely.box(70, 0, 80, 8)), place),
        lambda xy: np.transpose(rasterio.warp.transform("EPSG:4326", zone, *xy.T)),
    )
    notes = []
    fields = parcels_of(write_shapes(farm.folder / "utm.gpkg", shapes, zone), scene, notes)
    assert fields.runs.pixels(65).tolist() == [64] * 64 + [0]
    assert "1 parcel(s) of utm.gpkg lie wholly beyond the scene" in notes[-1]


def test_band_names_leave_out_the_scenes_id(farm):
    files = [write_raster(farm.folder / f"LC08_2020_B{b}.tif", farm.values[0]) for b in (1, 10)]
    assert Scene(files).names == ["B1", "B10"]
    assert Scene(farm.stack).names == ["band 1", "band 2", "band 3", "band 4"]
    described = write_raster(farm.folder / "d.tif", farm.values[:2], tags={"descriptions": "rn"})
    assert Scene(described).names == ["r", "n"]


def test_faults_in_the_files_are_named(farm):
    folder, scene = farm.folder, Scene(farm.stack)
    far = write_raster(folder / "far.tif", farm.values[0], CORNER @ Affine.translation(99, 0))
    bare = write_raster(folder / "bare.tif", farm.values[0, :9], None, None)
    (folder / "cut.tif").write_bytes(farm.stack.read_bytes()[:9000])
    away = write_shapes(folder / "away.gpkg", farm.boxes)
    ring = shapely.geometry.mapping(on_ground(farm.boxes[0]))  # metres, where degrees are implied
    (folder / "metres.geojson").write_text(json.dumps(ring))
    for layer in "ab":
        write_shapes(folder / "two.gpkg", farm.boxes, layer=layer)
    halves = write_raster(folder / "halves.tif", farm.values[0] / 2)
    border = write_raster(folder / "border.tif", farm.values * (farm.field > 0))
    assert statistics_of(Scene(border, nodata=np.nan), farm.parcels).count[0] == 64
    for message, attempt in {
        "Field 1 is 0 throughout": lambda: statistics_of(Scene(border), farm.parcels),
        "far.tif does not overlap": lambda: Scene([farm.stack, far]),
        "nothing says how they align": lambda: Scene([farm.stack, bare]),
        "given twice": lambda: Scene([farm.stack, farm.stack]),
        "3 scale values for 4 bands": lambda: Scene(farm.stack, scale=[1, 2, 3]),
        "3 masks cannot share 4 bands": lambda: Scene(farm.stack, masks=[halves] * 3),
        "cut.tif cannot be read": lambda: statistics_of(Scene(folder / "cut.tif"), farm.parcels),
        "Nothing in away.gpkg overlaps": lambda: parcels_of(away, scene),
        "true CRS": lambda: parcels_of(folder / "metres.geojson", scene),
        "has the layers a, b": lambda: parcels_of(folder / "two.gpkg", scene),
        "blank or repeated": lambda: parcels_of(farm.parcels, scene, column="crop"),
        "columns are: field, crop": lambda: parcels_of(farm.parcels, scene, column="name"),
        "whole numbers": lambda: Fields.from_raster(halves, scene, POOL, []),
    }.items():
        with pytest.raises(ValueError, match=message):
            attempt()
