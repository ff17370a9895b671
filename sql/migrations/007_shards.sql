-- One row: how many shards hold `spans`, `messages` and the spans' `copies`. With 0, this file does.
create table sharding as select 0 as shard_count;

-- What each reading of a file brought of each record: all that is needed of `spans` to count loads,
-- age text and name the files of an erased run. It stays here when the spans move to shards.
create view deliveries_in_spans as
select
    file_id,
    trace_id,
    if(is_whole, record_id(trace_id, is_whole, file_id, record_number), null) as whole_record_id,
    false as is_copy,
    count_if(position = 0)::bigint as record_count,
    min(nullif(started_ns, 0)) as started_ns,
from spans
group by all
union all
select distinct copies.file_id, trace_id, null, true, 0, null
from copies
inner join spans using (digest);

create table deliveries as from deliveries_in_spans;
