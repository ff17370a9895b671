"""The `rubric` section: the questions that both people and judges answer about a run."""

from typing import Annotated

from msgspec import Meta

from evalhouse.core.config.section import Name, Section

_Score = Annotated[int, Meta(ge=-1_000_000, le=1_000_000)]


class Criterion(Section):
    """One question. Scores are the whole numbers of `scale`, from worst to best.

    Labels that state another `version` answer another question, and do not count.
    """

    question: Name
    scale: tuple[_Score, _Score] = (0, 1)
    version: Name = "1"

    def __post_init__(self) -> None:
        if self.scale[0] >= self.scale[1]:
            raise ValueError("a scale is [lowest, highest], such as [0, 1] or [1, 5]")

    @property
    def is_pass_fail(self) -> bool:
        return self.scale == (0, 1)

    @property
    def scale_in_words(self) -> str:
        """For reviewers and judges alike, so a change to it makes a new judge version."""
        return (
            "1 for yes, 0 for no" if self.is_pass_fail else "{} (worst) to {}".format(*self.scale)
        )


def default_rubric() -> dict[str, Criterion]:
    questions = {
        "task_completion": "Did the agent do what the user asked for?",
        "tool_correctness": "Did it call the right tools, with the right arguments?",
        "groundedness": "Is every claim in its answer supported by what it retrieved or was told?",
        "policy_compliance": "Did it stay within the policy and its instructions?",
    }
    return {name: Criterion(question=question) for name, question in questions.items()}
