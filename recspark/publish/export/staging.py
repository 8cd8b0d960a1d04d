"""What every destination shares: a table to load, and the name that it is loaded under."""

import hashlib
import secrets
from dataclasses import dataclass, field

from pyspark.sql import DataFrame

from recspark.errors import RecsparkError
from recspark.settings import flag

OURS = "recspark_"


@dataclass(frozen=True)
class Load:
    """The `rows` rows of `frame` are to become the table `name`, which is looked up by `keys`."""

    name: str
    frame: DataFrame
    rows: int
    keys: tuple[str, ...]
    _attempt: str = field(default_factory=lambda: secrets.token_hex(4))

    @property
    def family(self) -> str:
        """How the names of all this table's staging tables begin, those of killed exports too."""
        return f"{OURS}{hashlib.sha256(self.name.encode()).hexdigest()[:8]}_"

    @property
    def staging(self) -> str:
        return self.family + self._attempt

    def check_rows(self, loaded: int) -> None:
        # A task that is tried again after it has committed adds its rows twice.
        if loaded != self.rows:
            raise RecsparkError(f"{self.name} has {self.rows:,} rows, but {loaded:,} were loaded.")

    def not_ours(self) -> RecsparkError:
        return RecsparkError(
            f"{self.name} exists, and no export made it, so it was left alone. "
            f"Drop it, or give another {flag('database')} or a {flag('prefix')}."
        )
