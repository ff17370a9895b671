-- What was read off a trace's messages before they expired: the run that it is part of, and whether
-- that run lacks turns.
alter table kept_runs add column joined_to varchar;
alter table kept_runs add column lacks_turns boolean;
