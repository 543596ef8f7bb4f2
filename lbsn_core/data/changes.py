"""What a merge added to a dataset, as counts and as sentences."""

from dataclasses import dataclass, field

from lbsn_core.utils.formatting import format_count, join_names


@dataclass(frozen=True)
class Changes:
    """What a merge added.

    Attributes:
        repeated_checkins: The export's check-ins that were stored already.
        updated_users, updated_venues: Those that were stored already, and have other details now.
        withdrawals: Stored users whom their consent allowed before, and forbids now.
        regrants: Users who had refused, and whom the export allows.
        ignored_regrants: Users whom the export allows, and whose refusal stays.
        notes: Sentences on mismatches between the export and the dataset. They name no person.
    """

    checkins: int = 0
    users: int = 0
    venues: int = 0
    ties: int = 0
    repeated_checkins: int = 0
    updated_users: int = 0
    updated_venues: int = 0
    withdrawals: int = 0
    regrants: int = 0
    ignored_regrants: int = 0
    notes: list[str] = field(default_factory=list)

    def describe(self) -> list[str]:
        """Return a sentence for each kind of change, then the notes."""
        added = {"check-in": self.checkins, "user": self.users, "venue": self.venues}
        updated = {"user": self.updated_users, "venue": self.updated_venues}
        sentences = {
            "Added {}.": added | {"tie": self.ties},
            "Already stored, and counted once: {}.": {"check-in": self.repeated_checkins},
            "Updated the details of {}.": updated,
            "No longer to be contacted, for lack of consent: {}.": {"user": self.withdrawals},
            "May be contacted again, having refused before: {}.": {"user": self.regrants},
            "Still not to be contacted, having refused before: {}. To restore consent, append a "
            "users file alone, with the dataset's own header for it.": {
                "user": self.ignored_regrants
            },
        }
        lines = [
            template.format(join_names([format_count(n, noun) for noun, n in counts.items() if n]))
            for template, counts in sentences.items()
            if any(counts.values())
        ]
        return lines + self.notes
