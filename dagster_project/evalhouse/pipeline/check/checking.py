"""One check from start to end: the version's name, its rounds, and a watch on its code."""

import sys
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from itertools import count
from pathlib import Path

from evalhouse.agents.code_state import CodeState, claim_name, is_program
from evalhouse.agents.plan import choose_tasks, sendable
from evalhouse.agents.runner import open_runner
from evalhouse.analyse.gates.wording import decision_text
from evalhouse.core.config.agent import Agent
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.text import counted, first_few, one_line
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.pipeline.build import build
from evalhouse.pipeline.check.looks import attempt_usd, verdict_on_todays_code
from evalhouse.pipeline.check.rounds import Look, Outcome, Plan, Rounds, play_until_decided
from evalhouse.pipeline.state import reason_to_build
from evalhouse.pipeline.trials import existing_trials, read_tasks
from evalhouse.pipeline.verdict import published_verdict

_NAMED = 3


class Check:
    """Checks the agent as it is now. `tell` is given a sentence of progress now and then.

    `outputs` are files that the command writes, and which are therefore no part of the code.
    `run_steps` is as for `build`.
    """

    def __init__(
        self,
        workspace: Workspace,
        agent: Agent,
        plan: Plan,
        *,
        baseline: str | None,
        outputs: Collection[Path],
        run_steps: Callable[[Workspace], None],
        tell: Callable[[str], None],
    ) -> None:
        self._workspace, self._agent, self._plan = workspace, agent, plan
        self._baseline, self._outputs, self._tell = baseline, outputs, tell
        self._run_steps = run_steps
        self._tasks = sendable(choose_tasks(read_tasks(workspace), [], []), tell)
        if workspace.raw_database.exists() and not workspace.published.exists():
            self._build_if_due()  # Only the warehouse shows which trials are stored already.
        if baseline is not None and not existing_trials(workspace, baseline):
            raise EvalhouseError(f"The baseline '{baseline}' has no runs. No task was run.")

    def of_version(self, version: str) -> Outcome:
        has_runs = bool(existing_trials(self._workspace, version))
        claim_name(self._workspace, self._agent, version, has_runs=has_runs)
        return self._check(version, code=None)

    def of_code(self) -> Outcome:
        """The version is named after the code.

        What runs behind a URL cannot be seen, so there an earlier pass is never given again.
        """
        code = CodeState(self._workspace, self._agent, self._outputs)
        first = name = code.name()
        for number in count(2) if self._agent.url else ():
            if not existing_trials(self._workspace, following := f"{first}.{number}"):
                break
            name = following
        outcome = self._check(name, code)
        if self._agent.url and not outcome.new_runs and outcome.card.verdict == "pass":
            outcome = self._check(following, code)
        if changed := code.changed_files():
            self._tell(
                f"{self._listed(changed)} changed meanwhile, so the next check starts afresh. "
                "If the agent writes it, have git ignore it, or write it outside the workspace."
            )
        return outcome

    def _check(self, version: str, code: CodeState | None) -> Outcome:
        workspace, tasks = self._workspace, self._tasks
        stored = redactor_of(workspace).text(version)
        if version == self._baseline:
            raise EvalhouseError(f"The version and its baseline are both '{version}'.")
        with open_runner(workspace, version, self._agent) as runner:

            def look(trials: int) -> Look:
                self._refuse_edits(code)
                runner.file.score_failures()
                self._build_if_due()
                if self._baseline is None and code:
                    card = verdict_on_todays_code(workspace, stored)
                else:
                    card = published_verdict(workspace, [*filter(None, [self._baseline]), stored])
                self._tell(f"After {counted(trials, 'trial')}: {decision_text(card)}")
                return Look(card, attempt_usd(workspace, stored))

            self._tell(f"Checking {version} on {counted(len(tasks), 'task')}.")
            rounds = Rounds(runner, version, tasks, existing_trials(workspace, version))
            try:
                return play_until_decided(rounds, self._plan, look)
            except KeyboardInterrupt:
                self._tell("The runs so far are kept. The same command goes on from them.")
                raise
            finally:
                for error, times in runner.file.errors.most_common(_NAMED):
                    self._tell(f"{counted(times, 'call')} failed: {one_line(error)}")
                for note in runner.notes():
                    self._tell(note)

    def _build_if_due(self) -> None:
        if reason_to_build(self._workspace):
            with redirect_stdout(sys.stderr):  # users' own readers and graders may print
                build(self._workspace, self._run_steps, tells_news=False)  # a look is no verdict

    def _refuse_edits(self, code: CodeState | None) -> None:
        """Rounds before and after an edit may have run different code, so no verdict fits both."""
        if edited := list(filter(is_program, code.changed_files() if code else [])):
            raise EvalhouseError(
                f"{self._listed(edited)} changed while the agent ran. Run `evalhouse check` again."
            )

    def _listed(self, paths: list[Path]) -> str:
        return first_few(list(map(self._workspace.name_of, paths)), _NAMED)
