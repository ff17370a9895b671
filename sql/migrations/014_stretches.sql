-- One row per piece of the latest reading of a large file, so that the next can go on from there.
create table stretches (
    file_id bigint not null,
    first_byte bigint not null,
    end_byte bigint not null,
    record_count bigint not null,
    line_count bigint not null,
    content_hash blob not null,
);
