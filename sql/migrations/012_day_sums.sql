-- What each closed day of production showed on its first night, which cannot be derived again.

create table watched_days (
    day date not null,
    basis varchar not null, -- a hash of the code and config that measured its runs
    run_count bigint not null,
    fingerprint ubigint not null, -- changes when a run comes, goes or is corrected
);

-- One row per day, metric and slice or pair of slices. A personal cohort's value is a keyed hash.
create table day_sums (
    day date not null,
    metric varchar not null,
    scorer varchar not null,
    scale varchar not null,
    cohort varchar not null,
    cohort_value varchar not null,
    other_cohort varchar, -- null except for a pair, which has only `runs` and `total`
    other_value varchar,
    runs double not null,
    total double not null,
    squares double,
    size_squares double, -- these three add up products of each conversation's runs and total
    size_totals double,
    total_squares double,
);
