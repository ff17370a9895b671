# `make docs` writes this file. Edit the table's Python schema instead.
sources:
- name: python
  description: The published tables that Python computes.
  schema: main
  tables:
  - name: build_info
    description: One row, about the build that wrote this file.
    config:
      meta:
        dagster:
          asset_key: [build_info]
    columns:
    - {name: started_at, description: When the build began to derive the tables.}
    - {name: built_at, description: When the build finished.}
    - {name: valid_until, description: When time alone will change a result. Null if it will not.}
    - {name: expires_at, description: When `retention` next has something to remove. Null if never.}
    - {name: last_file_id, description: How far into the raw tables the build read.}
    - {name: runs_version, description: A hash of the code and config that shape runs.}
    - {name: grades_version, description: 'The same, with the config of graders and judges.'}
    - {name: analysis_version, description: 'The same, with the release policy.'}
    - {name: seed, description: '`release.seed`, with which the intervals were drawn.'}
    - {name: settle_hours, description: '`release.settle_hours`, which kept younger runs out of deltas.'}
    - {name: steps_from, description: The first day whose runs have their steps here. Null if all have.}
    - {name: build_id, description: Ties this file to the state of the raw tables that it came from.}
  - name: compared_tasks
    description: One row per pair of versions and task that both ran, unless it is retired.
    config:
      meta:
        dagster:
          asset_key: [compared_tasks]
    columns:
    - {name: baseline, description: The version compared against.}
    - {name: candidate, description: The version being judged.}
    - {name: task_id, description: The task.}
    - {name: is_regressed, description: Whether worse_metrics names any.}
    - {name: worse_metrics, description: 'The grade roll-ups and outcomes whose mean over the task''s trials got worse, and `crashed` if a greater share of them crashed. A change in a pass rate that the task''s own noise explains is left out, except in grade.policy and grade.instrumentation.'}
    - {name: has_arguments, description: Whether tool arguments are part of its paths. False once a run's have expired.}
  - name: corrected_deltas
    description: One row per judge version, criterion, origin and pair of agent versions with sampled labels.
    config:
      meta:
        dagster:
          asset_key: [corrected_deltas]
    columns:
    - {name: judge_version, description: 'The judge, as in `judge_versions`.'}
    - {name: criterion, description: What was scored.}
    - {name: baseline, description: The agent version compared against.}
    - {name: candidate, description: The newer agent version.}
    - {name: origin, description: '`suite` or `production`.'}
    - {name: baseline_rate, description: 'The corrected rate. For the suite, on the tasks that both ran.'}
    - {name: candidate_rate, description: 'The same, for the candidate.'}
    - {name: delta, description: Candidate minus baseline.}
    - {name: ci_low, description: The low end of its 95% interval.}
    - {name: ci_high, description: The high end of its 95% interval.}
    - {name: sampled_labels, description: 'The labels behind it, on both sides together.'}
  - name: corrected_rates
    description: One row per judge version, criterion, agent version and origin.
    config:
      meta:
        dagster:
          asset_key: [corrected_rates]
    columns:
    - {name: judge_version, description: 'The judge, as in `judge_versions`.'}
    - {name: criterion, description: What was scored.}
    - {name: agent_version, description: The agent version.}
    - {name: origin, description: '`suite` or `production`.'}
    - {name: runs, description: 'Its runs, but for those in `replaced_runs`.'}
    - {name: judged_runs, description: The runs in the judge's sample that have a score.}
    - {name: judge_rate, description: 'Their mean score, uncorrected. Null if there are none.'}
    - {name: is_corrected, description: Whether there are sampled labels to correct it with.}
    - {name: corrected_rate, description: The mean that people would have given. Null if not corrected.}
    - {name: ci_low, description: The low end of its 95% interval.}
    - {name: ci_high, description: The high end of its 95% interval.}
    - {name: covered_runs, description: 'The runs that it describes: those that had a chance of a label.'}
    - {name: sampled_labels, description: Labels on runs that the review queue drew.}
    - {name: other_labels, description: Labels with no known probability. They say nothing about other runs.}
  - name: eval_aggregates
    description: One row per agent version, origin, cohort value and metric.
    config:
      meta:
        dagster:
          asset_key: [eval_aggregates]
    columns:
    - {name: agent_version, description: The agent version.}
    - {name: origin, description: suite or production. The two are never pooled.}
    - {name: cohort, description: 'The attribute that the runs are sliced by, or ''all''.'}
    - {name: cohort_value, description: 'The attribute''s value, or ''all''.'}
    - {name: metric, description: 'A metric of run_metrics, or one derived from it: NAME.p50, NAME.p95, NAME.pass@K (any of K trials passes) or NAME.pass^K (all K pass).'}
    - {name: scorer_version, description: 'The one judge version behind the row. For other metrics, the scorer''s version, or empty when there is none or there are several.'}
    - {name: direction, description: 'Which way is better: higher or lower. Null when unknown.'}
    - {name: runs, description: 'Runs in the cohort, measured or not.'}
    - {name: measured, description: Runs whose value is part of the mean.}
    - {name: crashed, description: Runs in the cohort that crashed. One without a value scores 0 on task success.}
    - {name: mean, description: 'The mean over measured runs, in the metric''s unit; the quantile for p50 and p95; the mean over tasks for pass@K and pass^K. Null when nothing was measured.'}
    - {name: ci_low, description: Lower end of the 95% interval. Null with too little data.}
    - {name: ci_high, description: Upper end of the 95% interval. Null with too little data.}
    - {name: clusters, description: 'Independent units behind the interval: task clusters or tasks in a suite, conversations or runs in production.'}
    - {name: method, description: How the interval was made. Null when nothing was measured.}
  - name: failure_mode_runs
    description: One row per failure mode and failed run in it.
    config:
      meta:
        dagster:
          asset_key: [failure_mode_runs]
    columns:
    - {name: mode_id, description: The row of `failure_modes`.}
    - {name: run_id, description: The run.}
    - {name: span_id, description: The span that shows what the group shares. Null if that is a lack.}
  - name: failure_modes
    description: One row per kind of failure, in production or in one version's suite runs.
    config:
      meta:
        dagster:
          asset_key: [failure_modes]
    columns:
    - {name: mode_id, description: 'A hash of its origin, version, kind and name, so it is the same every night.'}
    - {name: origin, description: '`suite` or `production`.'}
    - {name: agent_version, description: 'The version. Null in production, whose versions are grouped together.'}
    - {name: kind, description: 'What its runs share, such as `tool_error`. `other` has the runs of no group.'}
    - {name: name, description: 'The tool, grader, guardrail, ending or defect. Empty if the kind has none.'}
    - {name: description, description: The same in words.}
    - {name: also, description: Descriptions of other faults that nearly the same runs have.}
    - {name: is_model_labelled, description: Whether it rests on a judge's word about a sample of the runs.}
    - {name: runs, description: The failed runs that have it. A run can be in several groups.}
    - {name: failed_runs, description: All failed runs of its origin and version.}
    - {name: sampled_runs, description: Those of them that the judge read. Null unless it is model-labelled.}
    - {name: successful_runs_with_it, description: The successful runs that have it. Null if not looked for.}
    - {name: successful_runs, description: All successful runs of its origin and version.}
    - {name: last_week_runs, description: Its runs in production's last 7 days. Null in the suite.}
    - {name: former_week_runs, description: Its runs in the 7 days before those. Null in the suite.}
    - {name: trend, description: 'Its share of runs over the two weeks: `rising`, `falling`, `steady` or null.'}
    - {name: first_seen_on, description: 'The day of its first run, in UTC. Null if none has a time.'}
    - {name: last_seen_on, description: The day of its last run.}
    - {name: example_run_ids, description: Its five newest runs.}
  - name: incidents
    description: One row per lasting change for the worse in a metric of production.
    config:
      meta:
        dagster:
          asset_key: [incidents]
    columns:
    - {name: incident_id, description: A hash of its metric and its first day.}
    - {name: metric, description: 'The metric of `run_metrics`, or `crashed`.'}
    - {name: scorer_version, description: The judge's version. Empty for a metric that is not a judge's.}
    - {name: waited_days, description: How long each day waited for an outcome that comes late. Otherwise 0.}
    - {name: cohort, description: 'What explains it best: a cohort, a version''s column, `tool`, or `all`.'}
    - {name: cohort_value, description: 'Its value. After a shift in mix, the one whose share grew.'}
    - {name: other_cohort, description: The second of a pair of slices. Null if one explains it as well.}
    - {name: other_value, description: Its value.}
    - {name: is_mix_shift, description: Whether other traffic explains most of it. The levels are then overall.}
    - {name: status, description: '`open`, `recovered`, `settled` after 28 days, or `unmeasured` if values stopped.'}
    - {name: started_on, description: 'Its first day, in UTC.'}
    - {name: detected_on, description: The day whose test raised it.}
    - {name: ended_on, description: Its last day. Null while it is open.}
    - {name: scale, description: 'What the levels are: a `rate`, a geometric mean (`log`) or a `plain` mean.'}
    - {name: before, description: 'The slice''s level on the reference days, in the metric''s unit.'}
    - {name: after, description: 'Its level during the incident, without the days of a later one.'}
    - {name: delta, description: After less before.}
    - {name: ci_low, description: The lower end of the delta's 95% interval.}
    - {name: ci_high, description: Its upper end.}
    - {name: runs, description: The measured runs behind `after`.}
    - {name: reference_from, description: The first of the reference days.}
    - {name: reference_until, description: The last of them.}
    - {name: also_changed, description: 'What else changed then, in words: tools, releases, metrics.'}
    - {name: example_run_ids, description: 'Up to five of the slice''s worst runs, from its first days.'}
  - name: judge_calibration
    description: One row per judge version, criterion and cohort. The criterion `all` pools the others.
    config:
      meta:
        dagster:
          asset_key: [judge_calibration]
    columns:
    - {name: judge_version, description: 'The judge, as in `judge_versions`.'}
    - {name: criterion, description: What was scored.}
    - {name: cohort, description: 'A cohort of `run_cohorts`, or `agent_version`, or `all`.'}
    - {name: cohort_value, description: 'Its value, or `all`.'}
    - {name: pairs, description: 'The rows of `judge_label_pairs`: a score and a human label for the same run.'}
    - {name: agreement, description: The share of pairs with equal grades.}
    - {name: agreement_low, description: The low end of the 95% interval of `agreement`.}
    - {name: agreement_high, description: The high end of the 95% interval of `agreement`.}
    - {name: kappa, description: Cohen's kappa. Null if both always gave the same one grade.}
    - {name: kappa_low, description: The low end of the 95% interval of `kappa`.}
    - {name: kappa_high, description: The high end of the 95% interval of `kappa`.}
    - {name: false_pass_rate, description: 'Of the runs that people failed, the share that the judge passed.'}
    - {name: false_pass_rate_low, description: The low end of the 95% interval of `false_pass_rate`.}
    - {name: false_pass_rate_high, description: The high end of the 95% interval of `false_pass_rate`.}
    - {name: false_fail_rate, description: 'Of the runs that people passed, the share that the judge failed.'}
    - {name: false_fail_rate_low, description: The low end of the 95% interval of `false_fail_rate`.}
    - {name: false_fail_rate_high, description: The high end of the 95% interval of `false_fail_rate`.}
    - {name: rank_correlation, description: Spearman's. Null if the scores are only 0 and 1.}
    - {name: rank_correlation_low, description: The low end of the 95% interval of `rank_correlation`.}
    - {name: rank_correlation_high, description: The high end of the 95% interval of `rank_correlation`.}
    - {name: too_high_count, description: Pairs in which the judge's grade is the higher.}
    - {name: too_low_count, description: Pairs in which it is the lower.}
    - {name: sampled_pairs, description: 'Pairs whose run the review queue drew, with a known probability.'}
    - {name: is_representative, description: False if any label is on a run that the queue did not draw.}
    - {name: weighted_agreement, description: 'Agreement on the sampled pairs, weighted to undo the queue''s taste for hard runs.'}
  - name: judge_disagreements
    description: One row per judge version, criterion, cohort and direction in which it differs from people.
    config:
      meta:
        dagster:
          asset_key: [judge_disagreements]
    columns:
    - {name: judge_version, description: 'The judge, as in `judge_versions`.'}
    - {name: criterion, description: What was scored.}
    - {name: cohort, description: 'A cohort of `run_cohorts`, or `agent_version`, or `all`.'}
    - {name: cohort_value, description: 'Its value, or `all`.'}
    - {name: direction, description: '`too_high`, as in a false pass, or `too_low`.'}
    - {name: runs, description: How many runs differ in this direction.}
    - {name: pairs, description: How many were compared.}
    - {name: is_systematic, description: 'Whether this direction is clearly more common than the other, or than outside the cohort.'}
    - {name: run_ids, description: Those runs.}
  - name: judge_drift
    description: One row per pair of judge versions, criterion and cohort, over the runs that both scored.
    config:
      meta:
        dagster:
          asset_key: [judge_drift]
    columns:
    - {name: old_judge_version, description: The version that judged first.}
    - {name: new_judge_version, description: The later one.}
    - {name: criterion, description: What was scored.}
    - {name: cohort, description: '`agent_version` or `all`.'}
    - {name: cohort_value, description: 'Its value, or `all`.'}
    - {name: runs, description: How many runs both scored. Those judged only for calibration are left out.}
    - {name: old_mean, description: The old version's mean score on them.}
    - {name: new_mean, description: The new version's.}
    - {name: delta, description: New minus old.}
    - {name: ci_low, description: The low end of its 95% interval.}
    - {name: ci_high, description: The high end of its 95% interval.}
    - {name: runs_up, description: Runs that the new version scores higher.}
    - {name: runs_down, description: Runs that it scores lower.}
    - {name: flip_rate, description: The share of runs whose score changed.}
    - {name: has_drifted, description: Whether the interval excludes 0.}
  - name: judge_samples
    description: One row per version of the configured judge and run that it could have judged.
    config:
      meta:
        dagster:
          asset_key: [judge_samples]
    columns:
    - {name: judge_version, description: 'The judge, as in `judge_versions`.'}
    - {name: run_id, description: 'The run, as in `eval_records`.'}
    - {name: is_sampled, description: 'Whether it counts in the judge''s metrics. If not, its absence is no gap.'}
    - {name: inclusion_probability, description: 'Its chance of that: the same within a version and origin.'}
  - name: label_disagreements
    description: One row per run and criterion on which reviewers differ, until somebody adjudicates.
    config:
      meta:
        dagster:
          asset_key: [label_disagreements]
    columns:
    - {name: run_id, description: 'The run, as in `eval_records`.'}
    - {name: criterion, description: The criterion.}
    - {name: reviewers, description: 'Who scored it, by name.'}
    - {name: scores, description: 'Their scores, in the same order.'}
    - {name: spread, description: The highest score minus the lowest.}
  - name: metric_catalog
    description: One row per metric of `run_metrics`, with what all its values say of it.
    config:
      meta:
        dagster:
          asset_key: [metric_catalog]
    columns:
    - {name: metric, description: Its name.}
    - {name: is_bounded, description: Whether it is taken to lie between 0 and 1.}
    - {name: is_pass_fail, description: 'Whether it is bounded, and every value is 0 or 1.'}
    - {name: has_negative, description: Whether any value is below 0.}
    - {name: scorer_versions, description: 'Who scored it, the most preferred judge first.'}
    - {name: direction, description: 'Which way is better: higher or lower. Null when unknown.'}
  - name: notices
    description: One row per thing that the last build had to say, such as a rejected file or stale input.
    config:
      meta:
        dagster:
          asset_key: [notices]
    columns:
    - {name: message, description: What was found.}
    - {name: remedy, description: What to do about it. Null if nothing.}
    - {name: snippet, description: 'A command to run, or lines for evalhouse.yml. Null if there are none.'}
    - {name: examples, description: 'Some of the cases, such as files and why they were refused.'}
    - {name: level, description: '`warning` fails its check, `note` does not, and `activity` is work done.'}
    - {name: kind, description: The check that found it.}
    - {name: position, description: 'Its place in the list, from 1.'}
  - name: paired_deltas
    description: One row per pair of versions, origin, cohort value and metric.
    config:
      meta:
        dagster:
          asset_key: [paired_deltas]
    columns:
    - {name: baseline, description: The version compared against.}
    - {name: candidate, description: The version being judged.}
    - {name: origin, description: suite or production. The two are never pooled.}
    - {name: cohort, description: 'The attribute that the runs are sliced by, or ''all''.'}
    - {name: cohort_value, description: 'The attribute''s value, or ''all''.'}
    - {name: metric, description: 'A metric of run_metrics, or one derived from it: NAME.p50, NAME.p95, NAME.pass@K (any of K trials passes) or NAME.pass^K (all K pass).'}
    - {name: scorer_version, description: 'The one judge version behind the row. For other metrics, the scorer''s version, or empty when there is none or there are several.'}
    - {name: direction, description: 'Which way is better: higher or lower. Null when unknown.'}
    - {name: is_paired, description: 'True for suite runs, compared task by task. False for production runs, where the difference is observational unless traffic was assigned at random.'}
    - {name: tasks, description: Tasks measured on both sides. Null when unpaired.}
    - {name: baseline_mean, description: 'The baseline''s mean (or quantile) over the paired tasks, or over its measured runs when unpaired. Null when there are none.'}
    - {name: candidate_mean, description: The same for the candidate.}
    - {name: delta, description: Candidate minus baseline. Null when either has no value.}
    - {name: ci_low, description: Lower end of the 95% interval. Null with too little data.}
    - {name: ci_high, description: Upper end of the 95% interval. Null with too little data.}
    - {name: clusters, description: 'Independent units behind the interval: task clusters or tasks in a suite, conversations or runs in production.'}
    - {name: method, description: How the interval was made. Null when nothing was measured.}
    - {name: tasks_better, description: 'Paired tasks that moved the better way; up, when the direction is unknown.'}
    - {name: tasks_worse, description: 'Paired tasks that moved the worse way; down, when the direction is unknown.'}
    - {name: tasks_baseline_only, description: 'Tasks left out: only the baseline has a value.'}
    - {name: tasks_candidate_only, description: 'Tasks left out: only the candidate has a value.'}
    - {name: baseline_runs, description: The baseline's measured runs behind the row.}
    - {name: candidate_runs, description: The candidate's measured runs behind the row.}
    - {name: mix, description: 'The part of delta due to the shares of mix_cohort''s values changing. Set on the ''all'' rows of production means, when the runs have a cohort.'}
    - {name: within, description: 'The rest of delta: change within mix_cohort''s values.'}
    - {name: mix_cohort, description: The cohort whose mix explains the most of delta.}
    - {name: period, description: 'Which production runs are compared: concurrent (while both versions ran), adjacent (periods of equal length around the switch) or untimed (all). Null for suite runs.'}
    - {name: baseline_from, description: When the baseline's period begins. Null for suite or untimed runs.}
    - {name: baseline_until, description: When it ends.}
    - {name: candidate_from, description: When the candidate's period begins.}
    - {name: candidate_until, description: When it ends.}
  - name: pairwise_results
    description: One row per judge version, criterion and pair of agent versions that it set side by side.
    config:
      meta:
        dagster:
          asset_key: [pairwise_results]
    columns:
    - {name: judge_version, description: 'The judge, as in `judge_versions`.'}
    - {name: criterion, description: What was scored.}
    - {name: baseline, description: The agent version compared against.}
    - {name: candidate, description: The newer agent version.}
    - {name: tasks, description: The tasks with a decided pair.}
    - {name: pairs, description: Pairs of runs with a verdict in every order that was asked.}
    - {name: undecided_pairs, description: Pairs that lack one.}
    - {name: wins, description: 'Pairs in which the candidate came out ahead, over both orders.'}
    - {name: losses, description: Pairs in which the baseline did.}
    - {name: ties, description: 'The other pairs, those that flipped included.'}
    - {name: win_rate, description: 'The candidate''s mean score by task, with a tie as a half.'}
    - {name: ci_low, description: The low end of its 95% interval.}
    - {name: ci_high, description: The high end of its 95% interval.}
    - {name: winner, description: The version that is clearly ahead even if it lost every undecided pair.}
    - {name: pairs_in_both_orders, description: The pairs behind the next columns.}
    - {name: position_flip_rate, description: The share whose verdict changed with the order.}
    - {name: position_flip_rate_low, description: The low end of the 95% interval of `position_flip_rate`.}
    - {name: position_flip_rate_high, description: The high end of the 95% interval of `position_flip_rate`.}
    - {name: first_shown_wins, description: Flips towards whichever run was shown first.}
    - {name: second_shown_wins, description: Flips towards whichever was shown second.}
    - {name: order_kappa, description: Cohen's kappa between the two orders.}
    - {name: labelled_pairs, description: Those of them in which people scored both runs on the criterion.}
    - {name: agreement, description: 'How often the judge prefers what people scored higher, over both orders.'}
    - {name: agreement_in_both_orders, description: The share of labelled pairs on which it does so twice.}
    - {name: agreement_baseline_first, description: 'The same, when the baseline is shown first.'}
    - {name: agreement_candidate_first, description: 'The same, when the candidate is.'}
    - {name: kappa_baseline_first, description: 'Cohen''s kappa with people, when the baseline is shown first.'}
    - {name: kappa_candidate_first, description: 'The same, when the candidate is.'}
  - name: production_summaries
    description: What later builds need of a version's settled production runs, to compare it without reading them. One row per version, period, scorer, cohort value and statistic. Query `paired_deltas` instead.
    config:
      meta:
        dagster:
          asset_key: [production_summaries]
    columns:
    - {name: agent_version, description: The agent version.}
    - {name: period_id, description: A hash of the period in which the runs lie.}
    - {name: metric, description: A metric of run_metrics.}
    - {name: scorer_version, description: As in `paired_deltas`.}
    - {name: cohort, description: 'The attribute that the runs are sliced by, or ''all''.'}
    - {name: cohort_value, description: 'The attribute''s value, or ''all''.'}
    - {name: name, description: 'The metric itself for its mean, or one of its quantiles.'}
    - {name: measured, description: Runs that have a value.}
    - {name: clusters, description: The conversations or runs that those form.}
    - {name: estimate, description: The mean or quantile.}
    - {name: limits, description: The lowest and highest that it could be.}
    - {name: terms, description: 'A mean''s residuals, or the values around a quantile. Null if too few.'}
    - {name: sizes, description: 'For a mean, the runs behind each residual.'}
    - {name: counts, description: 'The units that share each residual, or lie above and below the quantile.'}
    - {name: first_rank, description: 'For a quantile, how many values lie below `terms`.'}
  - name: release_decisions
    description: One row per decision, or resolution of one. It only grows.
    config:
      meta:
        dagster:
          asset_key: [release_decisions]
    columns:
    - {name: decision_id, description: The id that `evalhouse replay` and `evalhouse resolve` take.}
    - {name: decided_at, description: When it was recorded.}
    - {name: baseline, description: The version compared against. Null when there is none.}
    - {name: candidate, description: The version being judged.}
    - {name: verdict, description: 'pass, review or block.'}
    - {name: reason, description: 'The gates that decided it, or the person''s reason.'}
    - {name: decided_by, description: The person who resolved a review. Null when the gates decided.}
    - {name: resolves, description: The decision_id of that review.}
    - {name: evidence_id, description: A hash of all that the verdict rests on.}
    - {name: baseline_runs, description: The baseline's runs behind it. `evalhouse replay --runs` lists them.}
    - {name: candidate_runs, description: The candidate's runs behind it.}
    - {name: tasks_version, description: 'A hash of the ids, versions and cohorts of the tasks in tasks/.'}
    - {name: policy_version, description: A hash of the gates and the seed.}
    - {name: policy, description: 'The configured gates, as JSON.'}
    - {name: grader_versions, description: 'Each grader''s version, or a hash of its versions, as JSON.'}
    - {name: judge_versions, description: 'By criterion, as JSON: the version gated on, else all that scored.'}
    - {name: confounders, description: 'What else differs between the two sides, such as the model.'}
    - {name: evalhouse_version, description: The release of evalhouse that recorded it.}
  - name: release_scorecard
    description: One row per pair of versions and gate, and one per cohort or task that holds the release.
    config:
      meta:
        dagster:
          asset_key: [release_scorecard]
    columns:
    - {name: baseline, description: The version compared against. Null when there is none.}
    - {name: candidate, description: The version being judged.}
    - {name: position, description: 'The reading order within the pair, from 1: the most serious comes first.'}
    - {name: gate, description: The gate in words.}
    - {name: verdict, description: 'This row''s verdict: pass, review or block.'}
    - {name: reason, description: 'Why, in words.'}
    - {name: metric, description: The gated metric.}
    - {name: rule, description: 'min, max or margin; or no_drop, which applies when there are no gates.'}
    - {name: threshold, description: 'The min, max or margin, in the metric''s unit unless is_relative.'}
    - {name: is_relative, description: Whether threshold is a share of the baseline's value.}
    - {name: better, description: 'The direction that the row takes as better: higher or lower.'}
    - {name: is_fixed_suite, description: 'Whether a margin asks about these very tasks, and not tasks like them.'}
    - {name: is_default, description: Whether the gate holds without being configured.}
    - {name: is_atomic, description: Whether one failed run is enough to block.}
    - {name: origin, description: suite or production.}
    - {name: cohort, description: '''all'', a cohort, ''set'' or ''task''; or ''each'' on a row that sums up many.'}
    - {name: cohort_value, description: 'The cohort''s value, the set or the task id; or what ''each'' splits by.'}
    - {name: tasks, description: 'Tasks measured, on both sides for a margin. In production, runs.'}
    - {name: baseline_mean, description: The baseline's measured value. Null when it has none.}
    - {name: candidate_mean, description: The candidate's measured value. Null when it has none.}
    - {name: delta, description: 'Candidate minus baseline, on what both measured. Null for min and max.'}
    - {name: ci_low, description: 'Lower end of the 95% interval of delta, or else of candidate_mean.'}
    - {name: ci_high, description: Its upper end.}
    - {name: worst_case, description: That estimate with gaps scored against the candidate. Null if no bound.}
    - {name: best_case, description: The same with gaps scored in its favour.}
    - {name: skipped_tasks, description: Planned tasks that the candidate did not run.}
    - {name: ungraded_runs, description: The candidate's trials that are absent or have no value.}
    - {name: baseline_gaps, description: The baseline's trials that are absent or have no value.}
    - {name: crashed_runs, description: 'The candidate''s crashed runs, which count as failures.'}
    - {name: unpaired_tasks, description: Tasks left out of a comparison because they were not planned.}
    - {name: unreadable_records, description: 'In production: rejected records, each of which is one gap.'}
    - {name: more_tasks_needed, description: 'On a review: how many more tasks would probably decide it.'}
    - {name: more_trials_needed, description: 'The same on a fixed suite, in trials of each task.'}
    - {name: detectable_drop, description: 'With no gates: the drop that this suite catches 4 times in 5.'}
    - {name: judge_version, description: The one judge version behind a judge's metric.}
    - {name: run_id, description: 'On a failed atomic gate: one of the runs that fail it.'}
    - {name: evidence_span_id, description: The span of that run which shows the failure.}
    - {name: confounders, description: 'What else differs between the two sides, such as the model.'}
    - {name: broken_tasks, description: Tasks that the baseline always passed and the candidate never.}
    - {name: attempts_expected, description: The suite attempts that the candidate should have made.}
    - {name: attempts_found, description: Those that the gates judged.}
    - {name: attempts_unreadable, description: 'Rejected trace records, but for other versions''.'}
    - {name: attempts_orphaned, description: Runs that may be the candidate's and lost their task or version.}
    - {name: attempts_superseded, description: Its attempts that a retry under the same id replaced.}
    - {name: attempts_retired, description: Its runs of tasks that have left tasks/.}
    - {name: release_verdict, description: 'The verdict on the pair: its strictest row''s, or a person''s.'}
    - {name: resolved_by, description: The person who resolved a review. Null if nobody did.}
    - {name: evidence_id, description: A hash of all that the verdict rests on.}
  - name: replaced_runs
    description: One row per suite run that is left out of gates, deltas and diffs, because its version ran again with other code or an edited task.
    config:
      meta:
        dagster:
          asset_key: [replaced_runs]
    columns:
    - {name: run_id, description: The run.}
    - {name: agent_version, description: The name that it shares with the newer runs.}
    - {name: kind, description: 'What changed: system_prompt, prompt_version, model, tool_versions or task; passage (of the system prompt) or environment, which need not be new code; worse after a drop.'}
    - {name: reason, description: 'What changed, in words.'}
  - name: review_population
    description: One row per run that could have been queued. Weighted estimates describe these runs only.
    config:
      meta:
        dagster:
          asset_key: [review_population]
    columns:
    - {name: run_id, description: 'The run, as in `eval_records`.'}
    - {name: round, description: The first round that it took part in.}
    - {name: inclusion_probability, description: 'The chance that it had of being queued, over all rounds. Above 0.'}
  - name: review_rounds
    description: One row per draw from the runs.
    config:
      meta:
        dagster:
          asset_key: [review_rounds]
    columns:
    - {name: round, description: 'Its number, from 1.'}
    - {name: seed, description: '`review.seed` at the time.'}
    - {name: budget, description: '`review.budget` at the time.'}
    - {name: offered_count, description: How many runs took part.}
    - {name: drawn_count, description: How many it added to the queue.}
  - name: reviewer_agreement
    description: One row per criterion and month, over the runs that two or more reviewers scored.
    config:
      meta:
        dagster:
          asset_key: [reviewer_agreement]
    columns:
    - {name: criterion, description: The criterion.}
    - {name: month, description: 'The month of a run''s last score in UTC, such as `2026-12`, or `all`.'}
    - {name: runs, description: How many such runs there are.}
    - {name: reviewers, description: How many reviewers scored them.}
    - {name: agreement, description: The share of pairs of scores of one run that are equal.}
    - {name: alpha, description: 'Krippendorff''s alpha, with scores as ranks. Null if every score is the same.'}
    - {name: alpha_nominal, description: 'The same, with scores as categories. Null if every score is the same.'}
    - {name: alpha_interval, description: 'The same, with scores as amounts. Null if every score is the same.'}
  - name: reviewer_pairs
    description: One row per criterion, month and pair of reviewers who scored the same runs.
    config:
      meta:
        dagster:
          asset_key: [reviewer_pairs]
    columns:
    - {name: criterion, description: The criterion.}
    - {name: month, description: 'The month of a run''s last score in UTC, such as `2026-12`, or `all`.'}
    - {name: reviewer, description: The one whose name sorts first.}
    - {name: other_reviewer, description: The other.}
    - {name: runs, description: How many runs both scored.}
    - {name: agreement, description: The share of them with equal scores.}
    - {name: kappa, description: Cohen's kappa. Null if every score is the same.}
  - name: run_defects
    description: One row per defect that the judge found in a failed run. All are model-labelled.
    config:
      meta:
        dagster:
          asset_key: [run_defects]
    columns:
    - {name: run_id, description: The run.}
    - {name: kind, description: 'One of a fixed list, such as `wrong_tool`. `none` if the judge found no defect.'}
    - {name: span_id, description: The step that shows it. Null if the judge named none.}
    - {name: evidence, description: 'What the judge saw there, in its own words.'}
    - {name: judge_version, description: 'The model, and a hash of what it was asked.'}
  - name: stored_scorecards
    description: 'One row per pair of versions: its scorecard in the form that `evalhouse gate` and the next build read. Query release_scorecard instead.'
    config:
      meta:
        dagster:
          asset_key: [stored_scorecards]
    columns:
    - {name: baseline, description: The version compared against. Null when there is none.}
    - {name: candidate, description: The version being judged.}
    - {name: evidence_id, description: A hash of all that the verdict rests on.}
    - {name: verdict, description: 'The gates'' verdict, before any person''s.'}
    - {name: basis_id, description: A hash of what the scorecard rests on besides the pair's runs.}
    - {name: findings, description: 'Its rows, failing runs, confounders and notes, as MessagePack.'}
  - name: topics
    description: One row per topic of users' requests in production.
    config:
      meta:
        dagster:
          asset_key: [topics]
    columns:
    - {name: topic, description: 'Its number, which is the value of the cohort `topic`.'}
    - {name: name, description: The words that set its requests apart. Null once their text has expired.}
    - {name: runs, description: Its production runs.}
    - {name: tasks, description: The suite's current tasks whose input is of this topic.}
    - {name: example_run_id, description: Its first run.}
  - name: trace_diffs
    description: One row per pair of versions and task on which the candidate took a path that none of the baseline's trials accounts for.
    config:
      meta:
        dagster:
          asset_key: [trace_diffs]
    columns:
    - {name: baseline, description: The version compared against.}
    - {name: candidate, description: The version being judged.}
    - {name: task_id, description: The task.}
    - {name: is_regressed, description: Whether worse_metrics names any.}
    - {name: worse_metrics, description: 'The grade roll-ups and outcomes whose mean over the task''s trials got worse, and `crashed` if a greater share of them crashed. A change in a pass rate that the task''s own noise explains is left out, except in grade.policy and grade.instrumentation.'}
    - {name: cause, description: 'The first new difference, in words that tasks with the same cause share.'}
    - {name: change, description: 'Its kind: added, removed, replaced, moved, repeated, retried or changed.'}
    - {name: differences, description: 'The first 20 new differences, with their values.'}
    - {name: difference_count, description: How many new differences there are in all.}
    - {name: baseline_run_id, description: 'Of the baseline''s best trials, the nearest to candidate_run_id.'}
    - {name: baseline_span_id, description: The cause's span in that run. Null if it has no such step.}
    - {name: candidate_run_id, description: The candidate's worst trial among those with a new difference.}
    - {name: candidate_span_id, description: The cause's span in that run. Null if it has no such step.}
