"""What every reader is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from termsieve.corpus.columns import Columns
from termsieve.errors import TermsieveError


@dataclass(frozen=True)
class Request:
    path: Path
    name: str  # for messages
    columns: Columns = field(default_factory=Columns)
    encoding: str | None = None
    sheet: str | None = None

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the faults that libraries find in the input into a message about it."""
        try:
            yield
        except MemoryError:
            raise
        except FileNotFoundError as error:
            name = error.filename or self.name
            remedy = "Only `encode` takes patterns" if "*" in str(name) else "Check the path"
            raise TermsieveError(f"{name} does not exist. {remedy}.") from error
        except (OSError, UnicodeError, pa.ArrowException) as error:
            if isinstance(error, OSError) and error.strerror:
                name = error.filename or self.name
                raise TermsieveError(f"Cannot read {name}: {error.strerror}.") from error
            raise self.damaged(error) from error

    def damaged(self, error: Exception) -> TermsieveError:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        return TermsieveError(
            f"{self.name} is damaged or in another format ({cause}). Export it again."
        )
