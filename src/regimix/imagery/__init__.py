"""From a satellite scene to a map of its fields' classes, and the classes' areas."""

from importlib.util import find_spec

if not all(map(find_spec, ("pyarrow", "pyogrio", "rasterio", "shapely", "skimage"))):
    raise ModuleNotFoundError(
        'Imagery needs the geo extra. Install it with: pip install "regimix[geo]"',
        name="regimix[geo]",
    )

from .mapping import map_fields
from .result import FieldMap
from .scene import Scene

__all__ = ["FieldMap", "Scene", "map_fields"]
