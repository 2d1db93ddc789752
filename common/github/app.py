"""A GitHub App's identity. It stands apart so that reading settings loads no HTTP client."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class AppKey:
    app_id: str
    private_key: str = field(repr=False)
