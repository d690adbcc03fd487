"""The forks that call a model preload this, to share one import of the SDK and to sit out no pause."""

import anthropic  # noqa: F401

from dream.llm import client

client.FIRST_PAUSE = client.LONGEST_PAUSE = 0.001
