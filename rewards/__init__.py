"""Terms, schemes, statistics, findings and audits."""

from rewards.export.tables import score_episodes, score_steps, stream_steps
from rewards.schemes import load_scheme, load_schemes
from rewards.scoring.scheme import Scheme
from rewards.scoring.scores import Scores
from rewards.terms.catalogue import TermFile
from rewards.terms.term import term

__all__ = [
    "Scheme",
    "Scores",
    "TermFile",
    "load_scheme",
    "load_schemes",
    "score_episodes",
    "score_steps",
    "stream_steps",
    "term",
]
