"""Write the files of the imagery guide, from the Indian Pines scene that tensorly ships.

python examples/indian_pines.py                   writes pines.tif and parcels.gpkg
python examples/indian_pines.py map/sample.csv    plays the field visit, and writes visited.csv

Credit: Baumgardner, Biehl and Landgrebe (2015), 220 Band AVIRIS Hyperspectral Image Data Set:
June 12, 1992 Indian Pine Test Site 3, Purdue University, doi:10.4231/R7RX991C, CC BY 3.0.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import pyogrio
import rasterio.features
import shapely
from tensorly.datasets import load_indian_pines

# Landsat's bands, in nanometres, and the reference map's 16 classes in six groups
BANDS = {
    "blue": (450, 520),
    "green": (520, 600),
    "red": (630, 690),
    "nir": (760, 900),
    "swir1": (1550, 1750),
    "swir2": (2080, 2350),
}
GROUPS = {
    "corn": [2, 3, 4],
    "soy": [10, 11, 12],
    "grass": [1, 5, 6, 7, 8, 9],
    "wheat": [13],
    "woods": [14],
    "built": [15, 16],
}
PLOT = 10  # pixels on a side, into which the reference map's fields are cut
LABELLED = 0.2  # of each crop's parcels, but at least 3

warnings.simplefilter("ignore", UserWarning)  # the scene is not georeferenced
pines = load_indian_pines()
truth, wavelength = map(np.array, pines.ticks)
row, column = np.indices(truth.shape, np.int32) // PLOT
plots = list(rasterio.features.shapes((row * 100 + column) * 100 + truth, truth > 0))
group = {code: name for name, codes in GROUPS.items() for code in codes}
crop = pd.Series([group[code % 100] for _, code in plots], range(1, len(plots) + 1))

if len(sys.argv) > 1:
    sample = pd.read_csv(sys.argv[1])
    sample.assign(reference=sample["field"].map(crop)).to_csv("visited.csv", index=False)
else:
    with rasterio.open(
        "pines.tif", "w", "GTiff", *truth.shape, len(BANDS), dtype="float32"
    ) as file:
        for index, (low, high) in enumerate(BANDS.values(), 1):
            file.write(pines.tensor[..., (low <= wavelength) & (wavelength <= high)].mean(2), index)
        file.descriptions = list(BANDS)
    shuffled = crop.sample(frac=1, random_state=0).groupby(crop)
    known = crop.where(shuffled.cumcount() < (LABELLED * shuffled.transform("size")).clip(3))
    shapes = shapely.to_wkb([shapely.geometry.shape(outline) for outline, _ in plots])
    columns = [crop.index.to_numpy(), known.to_numpy(object, na_value=None)]
    pyogrio.raw.write("parcels.gpkg", shapes, columns, ["field", "crop"], geometry_type="Polygon")
