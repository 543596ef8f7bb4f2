"""The tokens with which a browser proves that it belongs to the owner of a workspace."""

import hmac
import os
import re
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from lbsn_core.utils.settings import compute_key

TOKEN_FILE_NAME = "launch-token"
SINGLE_USE_TIMEOUT_SECONDS = 120
CLAIM_WINDOW_SECONDS = 30


def get_stored_token(root: Path) -> str:
    """Return the token of the workspace at `root`, replacing a missing or malformed file."""
    path = root / TOKEN_FILE_NAME
    if token := _read_token(path):
        return token
    with FileLock(root / f".{TOKEN_FILE_NAME}.lock"):
        if not (token := _read_token(path)):
            token = secrets.token_hex(24)
            path.unlink(missing_ok=True)
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with os.fdopen(descriptor, "w", encoding="ascii") as file:
                file.write(token + "\n")
    return token


def get_cookie_name(root: Path) -> str:
    """Return a name specific to `root`, because all ports of a host share their cookies."""
    return f"lbsn_owner_{compute_key(str(root))}"


class TokenVerifier:
    """Check tokens for one server process. Thread-safe.

    Three tokens are valid: the stored one; a single-use one, which is exchanged for the stored
    one; and the process token that `claim_ownership` issues, which expires with the process.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process_key = secrets.token_bytes(32)
        self._single_use_token = ""
        self._single_use_deadline = 0.0
        self._claim_cookie = ""
        self._claim_deadline: float | None = None

    def issue_single_use_token(self) -> str:
        """Return a token for a command line, which other accounts can read with `ps`."""
        with self._lock:
            self._single_use_token = secrets.token_hex(24)
            self._single_use_deadline = time.monotonic() + SINGLE_USE_TIMEOUT_SECONDS
            return self._single_use_token

    def verify_tokens(self, root: Path, *candidates: str) -> str | None:
        """Return the token that the browser should keep, or None if no candidate is valid."""
        stored_token = get_stored_token(root)
        with self._lock:
            is_unexpired = time.monotonic() < self._single_use_deadline
            if is_unexpired and _matches_any(self._single_use_token, *candidates):
                self._single_use_token = ""
                return stored_token
        for token in stored_token, self._derive_process_token(stored_token):
            if _matches_any(token, *candidates):
                return token
        return None

    def claim_ownership(self, root: Path, cookie: str) -> str | None:
        """Return the process token to the first caller, and None to later ones.

        After a restart, a browser's tabs reconnect together with the same expired `cookie`.
        For `CLAIM_WINDOW_SECONDS`, they all count as the first caller.
        """
        token = self._derive_process_token(get_stored_token(root))
        with self._lock:
            now = time.monotonic()
            if self._claim_deadline is None:
                self._claim_cookie, self._claim_deadline = cookie, now + CLAIM_WINDOW_SECONDS
                return token
            is_same_browser = _matches_any(self._claim_cookie, cookie)
            return token if is_same_browser and now < self._claim_deadline else None

    def _derive_process_token(self, stored_token: str) -> str:
        """Return an HMAC of `stored_token`, so that a rotation revokes both."""
        return hmac.new(self._process_key, stored_token.encode(), "sha256").hexdigest()


def _read_token(path: Path) -> str | None:
    try:
        content = path.read_bytes().strip()
        if path.stat().st_mode & 0o077:  # A copy from an archive can lose its mode.
            with suppress(PermissionError):  # Some file systems have no modes.
                path.chmod(0o600)
    except FileNotFoundError:
        return None
    return content.decode() if re.fullmatch(rb"[0-9a-f]{48}", content) else None


def _matches_any(expected: str, *candidates: str) -> bool:
    """Compare in constant time. An empty `expected` matches nothing."""
    return bool(expected) and any(
        hmac.compare_digest(expected.encode(), candidate.encode(errors="replace"))
        for candidate in candidates
    )
