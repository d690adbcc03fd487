"""The command line in the test's process, pointed at the scripted model."""

import json


class Dreamer:
    def __init__(self, world, api):
        self.world, self.api = world, api

    def __call__(self, *arguments, expect=0, **env):
        return self.world.quickly(*arguments, expect=expect, **self.api.env | env)

    def plan(self, *arguments):
        return json.loads(self("run", "--yes", "--json", *arguments).stdout)

    def stop_at_cap(self, run):
        """Raise the cap until it pays for some calls, whatever the prompts cost. Return it, and what dream said."""
        for cents in range(17, 100):
            said = self("run", "--yes", "--out", run, "--max-cost", cents / 100, expect=2).stderr
            if len(self.api.requests) > 1:
                break
        return cents / 100, said

    def dream_and_apply(self, *arguments):
        plan = self.plan(*arguments)
        self("apply", "--yes")
        return plan
