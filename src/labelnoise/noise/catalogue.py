"""The built-in kinds of noise."""

from labelnoise.noise.base import Noise
from labelnoise.noise.intrinsic import Intrinsic
from labelnoise.noise.matrices import Pairflip, Random, Symmetric, Uniform
from labelnoise.noise.teacher import InstanceDependent
from labelnoise.noise.white import White


class Clean(Noise):
    """No noise: the gold labels where the dataset has them, else its own."""

    name = "none"
    version = 1


class Given(Noise):
    """The dataset's own labels, taken as unreliable. Ignores the rate."""

    name = "given"
    version = 1


BUILT_IN: dict[str, Noise] = {
    kind.name: kind()
    for kind in (Clean, Given, Symmetric, Pairflip, Uniform, Random, White, InstanceDependent, Intrinsic)
}
