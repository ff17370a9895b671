-- The published build that the last one went on from. Null if it began from nothing.
alter table last_build add column base_id varchar;

-- What the builds since `base_id` have changed in raw rows that belong to no file. A build that goes
-- back to that warehouse derives these again, along with the newer files. A row has one of the two.
create table unpublished (
    run_id varchar, -- a run with a new verdict or remark
    trace_id varchar, -- a trace whose spans have changed
);
