"""Method labels, which state every parameter that differs from its default."""

from collections.abc import Callable
from contextlib import suppress

from lbsn_core.methods.base import Method
from lbsn_core.methods.imported import ImportedMethod
from lbsn_core.methods.registry import get_method_class
from lbsn_core.utils.errors import InputError

# Maps a method's label to its text in a report: `str` or `format_label_title`.
type LabelFormatter = Callable[[str], str]


def format_method_label(method: Method) -> str:
    """Return the name and the non-default parameters, such as "nbi" or "plbsn2vec rho=0.5"."""
    if isinstance(method, ImportedMethod):
        return method.label
    changed = method.model_dump(mode="json", exclude_defaults=True)
    return " ".join([method.name, *(f"{name}={value}" for name, value in changed.items())])


def format_label_title(label: str) -> str:
    """Return `label` for display, such as "NBI" or "PLBSN2vec (rho=0.5)".

    Any other label, such as the name of an imported model, is returned unchanged.
    """
    name, *assignments = label.split(" ")
    with suppress(InputError):
        if all("=" in assignment for assignment in assignments):
            title = get_method_class(name).title
            return f"{title} ({', '.join(assignments)})" if assignments else title
    return label
