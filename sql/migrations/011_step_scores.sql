-- The span that a tool's score is about. Null for a score of the whole run.
alter table labels add column step_id varchar;
alter table judgments add column step_id varchar;
alter table outcomes add column step_id varchar;
