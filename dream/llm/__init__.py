"""Asks models: one client, its costs and prompts, and a back end for each way to reach one."""
