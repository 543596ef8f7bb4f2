"""The method descriptions of a comparison, whichever version stored it."""

from typing import Any

from lbsn_core.evaluation.experiment import parse_stored_methods
from lbsn_core.methods.labels import format_method_label
from lbsn_core.utils.record import Record


def describe_methods(record: Record) -> dict[str, dict[str, Any]]:
    """Return `about["methods"]`, with the labels and entries that earlier versions omitted."""
    settings, described = record.about["settings"], {}
    stored_methods = parse_stored_methods(settings)
    for label, about in record.about["methods"].items():
        if "fits" in about:
            described[label] = about
            continue
        method = stored_methods.get(label)
        is_random = method.has_random_training() if method else not about["floor"]
        defaults = {"fits": settings["fits"], "random_training": is_random, "notes": []}
        described[format_method_label(method) if method else label] = defaults | about
    return described
