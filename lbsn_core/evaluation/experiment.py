"""The settings that comparisons, link predictions and sweeps share."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, PlainSerializer, PlainValidator

from lbsn_core.evaluation.trials import Trial
from lbsn_core.methods.base import Method
from lbsn_core.methods.labels import LabelFormatter, format_method_label
from lbsn_core.methods.registry import create_method
from lbsn_core.utils.errors import InputError
from lbsn_core.utils.record import Record
from lbsn_core.utils.run import MAX_SEED
from lbsn_core.utils.settings import Parameter, Settings, compute_key

# A field that accepts any `MethodSpec`, and is serialised as the method's description.
MethodField = Annotated[
    Method,
    PlainValidator(lambda spec: create_method(spec), json_schema_input_type=dict),
    PlainSerializer(lambda method: method.describe()),
]


class ExperimentSettings(Settings, ABC):
    """Everything but the dataset that determines an experiment's result."""

    # Both are part of stored keys, so neither may change.
    command: ClassVar[str]
    kind: ClassVar[str]

    seed: int = Field(default=0, ge=0, le=MAX_SEED)

    @property
    @abstractmethod
    def title(self) -> str: ...

    def format_title(self, format_label: LabelFormatter) -> str:
        """Return `title` with each method's label passed through `format_label`."""
        return self.title

    @abstractmethod
    def list_trials(self) -> Sequence[Trial]: ...

    def list_expected_trials(self) -> Sequence[Trial]:
        """Return `list_trials`, and a stand-in for each trial that depends on their outcomes."""
        return self.list_trials()

    @property
    def key(self) -> str:
        """The storage key. It changes with the revision of any method, as the trials' keys do."""
        trial_keys = [trial.key for trial in self.list_trials()]
        return compute_key([self.model_dump(mode="json"), trial_keys])

    def get_seed(self, repeat_index: int) -> int:
        """Return `seed + repeat_index`, wrapped around at `MAX_SEED`."""
        return (self.seed + repeat_index) % (MAX_SEED + 1)

    def describe(self, digest: str) -> dict[str, Any]:
        """Return the `title`, and the `settings` that a settings file holds."""
        settings = {"command": self.command, "dataset": digest, **self.model_dump(mode="json")}
        return {"title": self.title, "settings": settings}

    def describe_changes(self) -> str:
        """Return the non-default settings as text. `format_title` has the methods' own."""
        changed = self.model_dump(mode="json", exclude_defaults=True)
        changed |= changed.pop("protocol", {}) | changed.pop("vary", {})
        changed = {name: changed[name] for name in changed if name not in ("method", "methods")}
        return "; ".join(
            f"{name.replace('_', ' ')} "
            + (", ".join(map(str, value)) if isinstance(value, list) else str(value))
            for name, value in changed.items()
        )

    @classmethod
    def list_options(cls) -> list[Parameter]:
        """Return the scalar fields other than `seed`, which every command and form already has."""
        return [parameter for parameter in cls.parameters() if parameter.name != "seed"]

    @classmethod
    def parse_settings(cls, settings: Any) -> Self:
        """Validate the parsed JSON of a settings file."""
        if not isinstance(settings, dict) or settings.get("command") != cls.command:
            raise InputError(f"That is not a settings file of `lbsn {cls.command}`.")
        return cls(**{key: settings[key] for key in settings.keys() - {"command", "dataset"}})


def format_settings_file(record: Record) -> str:
    """Return the JSON with which the run in `record` can be repeated."""
    return json.dumps(record.about["settings"], indent=1) + "\n"


def label_methods(methods: Sequence[Method]) -> dict[str, Method]:
    """Return each distinct method by its label, which states its non-default parameters.

    Raises `InputError` if an imported model has the label of another method.
    """
    labelled: dict[str, Method] = {}
    for method in methods:
        if labelled.setdefault(label := format_method_label(method), method) != method:
            raise InputError(f"Two different methods are named {label!r}. Rename one.")
    return labelled


def parse_stored_methods(settings: Mapping[str, Any]) -> dict[str, Method]:
    """Return the methods in a run's `settings` that still exist, by the label stored with the run.

    Earlier versions stored the bare name of a tuned method, unless the name recurred.
    """
    methods = []
    for description in settings["methods"]:
        with suppress(InputError):
            methods.append(create_method(description))
    labelled = label_methods(methods)
    name_counts = Counter(method.name for method in labelled.values())
    return labelled | {method.name: method for method in methods if name_counts[method.name] == 1}
