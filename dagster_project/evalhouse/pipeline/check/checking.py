"""One check from start to end: the version's name, its rounds, and a watch on its code."""

import sys
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import count
from pathlib import Path

from evalhouse.agents.code_state import CodeState, claim_name
from evalhouse.agents.plan import choose_tasks, sendable
from evalhouse.agents.runner import open_runner
from evalhouse.agents.surroundings import claim_surroundings, edits_after_the_server, fingerprint
from evalhouse.analyse.gates.wording import decision_text
from evalhouse.core.config.agent import Agent
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.text import counted, first_few, one_line
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of
from evalhouse.pipeline.build import build
from evalhouse.pipeline.check.looks import attempt_usd, usual_tools, verdict_on_todays_code
from evalhouse.pipeline.check.pacing import verdict_of
from evalhouse.pipeline.check.rounds import Look, Outcome, Plan, Rounds, play_until_decided
from evalhouse.pipeline.state import reason_to_build
from evalhouse.pipeline.trials import existing_trials, read_tasks
from evalhouse.pipeline.verdict import published_verdict

_NAMED = 3
_SECONDS_OF_SLACK = 1
_IF_WRITTEN = "If the agent writes it, have git ignore it, or write it outside the workspace."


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

    def of(self, chosen: str | None) -> Outcome:
        """Check the version with this name, or else name it after the code.

        A name cannot show every change. So a pass that rests only on earlier checks, or on runs
        from other surroundings, is not given: the agent is run afresh as `NAME+2`.
        """
        workspace, agent = self._workspace, self._agent
        code = CodeState(workspace, agent, self._outputs)
        self._refuse_an_old_server(code)
        first = name = chosen or code.name()
        for number in count(2):
            if not existing_trials(workspace, following := f"{first}+{number}"):
                break
            name = following
        has_runs, found = bool(existing_trials(workspace, name)), fingerprint(agent, code)
        if chosen:
            claim_name(workspace, agent, chosen, has_runs=has_runs)
        is_same = claim_surroundings(workspace, name, found, has_runs=has_runs)
        plan = self._plan if is_same else replace(self._plan, as_baseline=False)
        outcome = self._check(name, code, plan, is_chosen=bool(chosen))
        if verdict_of(outcome.card) == "pass" and not (is_same and outcome.new_runs):
            self._tell(f"{name} passes on earlier runs, but the agent may have changed since.")
            claim_surroundings(workspace, following, found, has_runs=False)
            outcome = self._check(following, code, self._plan, is_chosen=bool(chosen))
        if changed := code.changed_files():
            self._tell(
                f"{self._listed(changed)} changed meanwhile, so the next check starts afresh. "
                + _IF_WRITTEN
            )
        return outcome

    def _check(self, version: str, code: CodeState, plan: Plan, *, is_chosen: bool) -> Outcome:
        workspace, tasks = self._workspace, self._tasks
        stored = redactor_of(workspace).text(version)
        if version == self._baseline:
            raise EvalhouseError(f"The version and its baseline are both '{version}'.")
        with open_runner(workspace, version, self._agent) as runner:

            def look(trials: int) -> Look:
                self._refuse_edits(version, code, runner.last_call)
                runner.amend()
                self._build_if_due()
                while runner.amend():  # Spans came during the build.
                    self._build_if_due()
                if self._baseline is None and not is_chosen:
                    card = verdict_on_todays_code(workspace, stored)
                else:
                    card = published_verdict(workspace, [*filter(None, [self._baseline]), stored])
                self._tell(f"After {counted(trials, 'trial')}: {decision_text(card)}")
                return Look(card, attempt_usd(workspace, stored))

            self._tell(f"Checking {version} on {counted(len(tasks), 'task')}.")
            existing = existing_trials(workspace, version)
            tools = None if self._agent.user else usual_tools(workspace)  # Its calls are not free.
            rounds = Rounds(runner, version, tasks, existing, tools)
            try:
                return play_until_decided(rounds, plan, look)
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

    def _refuse_an_old_server(self, code: CodeState) -> None:
        if edited := edits_after_the_server(self._agent, code):
            raise EvalhouseError(
                f"{self._listed(edited)} changed after the server behind agent.url started, so it "
                "may run the old code. Restart it. If it takes up edits by itself, set "
                "`reloads: true` under `agent`. No task was run."
            )

    def _refuse_edits(self, version: str, code: CodeState, last_call: float) -> None:
        """Rounds before and after an edit may have run different code, so no verdict fits both."""
        if edited := code.edited_files(last_call - _SECONDS_OF_SLACK):
            claim_surroundings(self._workspace, version, "edited", has_runs=True)
            raise EvalhouseError(
                f"{self._listed(edited)} changed while the agent ran. Run `evalhouse check` again. "
                + _IF_WRITTEN
            )

    def _listed(self, paths: list[Path]) -> str:
        return first_few(list(map(self._workspace.name_of, paths)), _NAMED)
