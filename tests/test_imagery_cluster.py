"""A cluster's workers read the scene, and give the local result."""

import numpy as np
import pandas as pd
import pytest
from scenes import Farm, write_raster

import regimix as rx
from regimix.imagery import Scene, scene

pytestmark = pytest.mark.filterwarnings("ignore::regimix.FitWarning")


@pytest.mark.parametrize("fields", ["parcels.gpkg", "ids.tif", None])
def test_the_map_is_the_local_one(fields, client, tmp_path, monkeypatch):
    farm = Farm(tmp_path)
    write_raster(tmp_path / "ids.tif", farm.field.astype(np.int32) + 1)
    monkeypatch.chdir(tmp_path)  # which the workers are not in
    monkeypatch.setattr(scene, "_WINDOW_VALUES", 4 * 64 * 11)  # windows cut through fields
    options = {"fields": fields, "classes": 3, "edge": 1}
    local = rx.map_fields("stack.tif", **options)

    def read(self, window, original=Scene.read):
        assert window.width == window.height == 1, "only the corners are read here"
        return original(self, window)

    monkeypatch.setattr(Scene, "read", read)
    with client.as_current():
        remote = rx.map_fields("stack.tif", **options)
    pd.testing.assert_frame_equal(remote.fields, local.fields, check_exact=True)
    np.testing.assert_array_equal(remote.statistics.scatter, local.statistics.scatter)
    np.testing.assert_array_equal(remote._preview.values, local._preview.values)


def test_a_workers_error_reaches_the_user(cluster, tmp_path):
    farm = Farm(tmp_path)
    farm.values[:, 8:16, 8:16] = 0
    with pytest.raises(ValueError, match="Field 10 is 0 throughout"):
        rx.map_fields(write_raster(tmp_path / "holed.tif", farm.values), farm.parcels, classes=3)
