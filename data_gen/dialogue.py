"""What the data sets are made of: some series, and independent conversations about them."""

from dataclasses import dataclass, field

import numpy as np

from chatts_mm.attributes import Attributes
from chatts_mm.data_gen.generator import Sample
from chatts_mm.detection.origins import origin
from chatts_mm.detection.routes import route
from chatts_mm.encoders.taxonomy import NOISES
from chatts_mm.measure.profile import profile
from chatts_mm.measure.runtime import Runtime
from chatts_mm.series import Floats, SeriesSet
from chatts_mm.transcript import Turn


@dataclass
class Dialogue:
    data: SeriesSet
    samples: list[Sample]
    """Those of the series that stand as they were drawn, so that their attributes are known."""
    measuring: bool
    threads: list[list[Turn]] = field(default_factory=list)

    def runtime(self) -> Runtime:
        """The product's own operations, with the generator's exact attributes in place of the encoder's."""
        return Runtime(self.data, self._attributes, routes={"detect": route(), "origin": origin})

    def drawn(self, values: Floats) -> Attributes | None:
        same = (sample for sample in self.samples if np.array_equal(sample.values, values, equal_nan=True))
        return next((sample.attributes for sample in same), None)

    def _attributes(self, values: Floats) -> Attributes:
        return self.drawn(values) or profile(values, "steady", "none", NOISES[1], [])
