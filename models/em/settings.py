"""Settings of the EM."""

from dataclasses import dataclass

from lakeapp.models.setting import setting


@dataclass(frozen=True)
class EmSettings:
    """`lake train em`: names objects from narration."""

    iterations: int = setting(2, "Iterations after the initialisation, which is iteration 0.", low=0, high=100)
    prior: bool = setting(True, "Use the image-text model. Without it, this is the method of the paper.")
    seed: int = setting(0, "The same seed on the same lake gives the same rows.", low=0)
