-- Topics. They are durable, so that they outlast a full refresh and the text that they came from.
-- Each row belongs to one `setting` of `topics` in evalhouse.yml.

-- One row per setting without a model: the weight of each hashed run of letters.
create table topic_weights (
    setting varchar not null,
    weights float[] not null,
);

-- One row per setting and topic.
create table topic_centres (
    setting varchar not null,
    topic integer not null, -- from 1
    centre float[], -- null once its requests have been erased or have expired
    floor double not null, -- a request that is less similar to the centre is not of this topic
);

-- One row per setting and run that has a topic.
create table run_topics (
    setting varchar not null,
    run_id varchar not null,
    topic integer not null,
);
