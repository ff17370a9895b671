-- When each of the `tombstones` was erased. A run that starts later is a new one, even under that id.
create table erasures (
    run_hash varchar not null,
    erased_at timestamptz not null,
);

-- One row per reading of a file and raw table: how many of its records named an erased run.
create table withheld (
    file_id bigint not null,
    record_count bigint not null,
);

-- Hashes of the run ids, task ids and versions that a rejected trace record names.
alter table rejections add column mentions varchar[];
-- Whether the file ends within it.
alter table rejections add column is_cut_off boolean;
