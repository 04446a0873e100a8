"""The players that need no training."""

from replay.env.shard import Policy
from replay.zelda.tasks.guide import guide_actions


def guide(mistakes: float = 0.0) -> Policy:
    return lambda shard: guide_actions(shard.engine.memory, shard.views, shard.luck(), float(mistakes))


random_policy = guide(mistakes=1.0)
