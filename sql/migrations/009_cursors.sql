-- One row per source that is a server: where its latest fetch, a row of `files`, ended.
create table cursors (
    file_id bigint not null,
    first_at timestamptz not null,
    newest_at timestamptz not null,
    seen blob not null, -- eight bytes of a keyed hash for each record that the fetch met
);
