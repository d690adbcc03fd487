"""Which model, provider and login the user's Codex has."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from dream.base.toml import read_toml
from dream.models.messages import in_brief
from dream.models.program import Login, Program


class _Provider(msgspec.Struct):
    base_url: str = ""
    env_key: str = ""
    requires_openai_auth: bool = False


class Config(msgspec.Struct):
    model: str = ""
    model_provider: str = "openai"
    model_context_window: int = 200_000
    openai_base_url: str = ""
    model_providers: dict[str, _Provider] = {}

    @property
    def own_provider(self) -> _Provider | None:
        return None if self.model_provider == "openai" else self.model_providers.get(self.model_provider, _Provider())


def codex_login() -> Login:
    program = Program.find("codex")
    if not program:
        return Login(False, "is not installed")
    provider = codex_config().own_provider
    if provider and not provider.requires_openai_auth:
        if provider.env_key and not os.environ.get(provider.env_key):
            return Login(False, f"lacks {in_brief(provider.env_key)}")
        return Login(True, "has a model provider of its own", bills_by_token=bool(provider.env_key))
    if os.environ.get("CODEX_API_KEY"):
        return Login(True, "has CODEX_API_KEY", bills_by_token=True)
    output = program.glance("login", "status")
    said = (output.stdout + output.stderr).lower() if output else ""
    if output and output.status == 0:
        return Login(True, "is logged in", bills_by_token="api key" in said)
    return Login(False, "is not logged in" if "not logged in" in said else "did not say whether it is logged in")


def codex_config() -> Config:
    """What is wrong with the file is for Codex to say."""
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    with suppress(OSError, ValueError, msgspec.ValidationError):
        return msgspec.convert(read_toml(path), Config)
    return Config()
